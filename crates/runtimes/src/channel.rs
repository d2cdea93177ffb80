//! A process that answers requests, and its three pipes: a worker, or the process of a round. No exchange
//! outlasts the time limit.

mod output;

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use humantime::format_duration;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;
use sgx_bench_process::child::Owned;
use sgx_bench_process::interrupt;
pub use sgx_bench_worker::protocol::MARKER;

use crate::reaper::{Reaper, Registration};
use output::Output;

/// How often a waiting host looks for an interruption, and for a process that has gone.
const GLANCE: Duration = Duration::from_millis(200);
/// How long a process that has closed its output gets to exit, so that its status can be shown.
const GRACE: Duration = Duration::from_millis(500);
/// How long the reaper of a killed process may take to end that process's workers.
const REAPING: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 4096;
/// As many as empty a full pipe.
const LAST_READS: usize = 16;

/// How messages speak of the process.
#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    /// The option that raises its time limit.
    pub limit_option: &'static str,
}

pub struct Channel {
    peer: Peer,
    process: Owned,
    registration: Option<Registration>,
    input: Option<ChildStdin>,
    output: Option<ChildStdout>,
    errors: Option<ChildStderr>,
    received: Output,
    time_limit: Duration,
    /// Why the process was ended, if it was.
    failure: Option<String>,
}

impl Channel {
    pub fn open(
        command: &mut Command,
        peer: Peer,
        time_limit: Duration,
        reaper: Option<&Arc<Reaper>>,
    ) -> Result<Self> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let spawned = match reaper {
            Some(reaper) => reaper
                .spawn(command)
                .map(|(process, registration)| (process, Some(registration))),
            None => Owned::spawn(command).map(|process| (process, None)),
        };
        let (mut process, registration) =
            spawned.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let child = process.child();
        let input = child.stdin.take().context("the process has no input")?;
        // A process that answers without reading would otherwise block the host when the pipe is full.
        fcntl(&input, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self {
            peer,
            input: Some(input),
            output: child.stdout.take(),
            errors: child.stderr.take(),
            process,
            registration,
            received: Output::default(),
            time_limit,
            failure: None,
        })
    }

    pub fn process_id(&self) -> Pid {
        self.process.id()
    }

    /// False once an exchange has broken down.
    pub fn is_open(&self) -> bool {
        self.input.is_some()
    }

    /// Sends a line, and decodes what follows [`MARKER`] in the reply. The request may take `allowance`
    /// longer than the time limit. An error ends the process.
    pub fn ask<T>(
        &mut self,
        line: &str,
        allowance: Duration,
        decode: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<T> {
        if let Some(failure) = &self.failure {
            interrupt::check()?;
            bail!("{failure}");
        }
        let name = self.peer.name;
        self.exchange(line, self.time_limit.saturating_add(allowance))
            .and_then(|reply| {
                decode(&reply).with_context(|| format!("{name}'s reply is malformed"))
            })
            .map_err(|error| self.give_up(error))
    }

    /// The message, and what the process wrote last.
    pub(crate) fn explain(&mut self, message: String) -> String {
        self.received.explain(message)
    }

    pub fn forget_output(&mut self) {
        self.received = Output::default();
    }

    /// Ends the process, and adds to the error how it ended and what it wrote last.
    pub(crate) fn give_up(&mut self, error: anyhow::Error) -> anyhow::Error {
        let exited = self.process.has_exited();
        let status = match self.registration {
            Some(_) => self.process.end(),
            None => self.process.end_patiently(REAPING),
        };
        self.input = None;
        if let Some(registration) = self.registration.take() {
            registration.kill_strays();
        }
        for _ in 0..LAST_READS {
            let _ = self.take_in(Duration::ZERO);
        }
        let status = status
            .filter(|_| exited)
            .map(|status| match status.signal() {
                Some(libc::SIGKILL) => {
                    " by SIGKILL, as happens when the machine runs out of memory".into()
                }
                _ => format!(" ({status})"),
            });
        let message = format!("{error:#}{}", status.unwrap_or_default());
        let message = self.failure.insert(self.received.explain(message));
        if error.is::<interrupt::Interrupted>() {
            error
        } else {
            anyhow!(message.clone())
        }
    }

    /// Ends the process's input, which lets it tidy up, and waits for it to exit. This may be
    /// timed, so it does nothing slow unless the process stays.
    pub fn close(&mut self) -> Result<()> {
        if self.input.take().is_none() {
            return Ok(());
        }
        if !self.exits_within(self.time_limit) {
            let (name, limit) = (self.peer.name, format_duration(self.time_limit));
            let error = anyhow!("{name} did not exit within {limit} of its input's end");
            return Err(self.give_up(error));
        }
        self.process.end_group();
        self.registration = None;
        Ok(())
    }

    fn exchange(&mut self, line: &str, limit: Duration) -> Result<Vec<u8>> {
        let Peer { name, limit_option } = self.peer;
        ensure!(
            !self.received.has_reply(),
            "{name} replied without being asked"
        );
        let input = self
            .input
            .as_mut()
            .with_context(|| format!("{name} has ended"))?;
        // Any other failure means that the process is gone, which the loop reports.
        if let Err(error) = input.write_all(line.as_bytes())
            && error.kind() == io::ErrorKind::WouldBlock
        {
            bail!("{name} does not read its input");
        }
        let (start, mut exited) = (Instant::now(), false);
        loop {
            let left = limit.saturating_sub(start.elapsed());
            ensure!(
                !left.is_zero(),
                "{name} did not answer within {}: if it is only slow, raise {limit_option}",
                format_duration(limit)
            );
            let heard = self.take_in(left.min(GLANCE))?;
            if let Some(reply) = self.received.reply()? {
                return Ok(reply);
            }
            interrupt::check()?;
            if self.output.is_none() || (exited && !heard) {
                self.exits_within(GRACE);
                bail!("{name} ended");
            }
            // Something that the process started may keep the pipe open after it has gone.
            exited = !heard && self.process.has_exited();
        }
    }

    /// Waits for either stream and takes what there is. False when nothing came.
    fn take_in(&mut self, patience: Duration) -> Result<bool> {
        let output = self.output.as_ref().map(AsFd::as_fd);
        let errors = self.errors.as_ref().map(AsFd::as_fd);
        let Some(either) = output.or(errors) else {
            std::thread::sleep(patience.min(Duration::from_micros(20)));
            return Ok(false);
        };
        let mut watched =
            [output, errors].map(|pipe| PollFd::new(pipe.unwrap_or(either), PollFlags::POLLIN));
        match poll(&mut watched, PollTimeout::try_from(patience)?) {
            Ok(0) | Err(nix::Error::EINTR) => return Ok(false),
            Ok(_) => {}
            Err(error) => return Err(io::Error::from(error).into()),
        }
        let [has_output, has_errors] = watched.map(|pipe| pipe.any() == Some(true));
        let mut buffer = [0; READ_BYTES];
        if has_output {
            self.received
                .add_output(read(&mut self.output, &mut buffer)?);
        }
        if has_errors {
            self.received
                .add_errors(read(&mut self.errors, &mut buffer)?);
        }
        Ok(true)
    }

    fn exits_within(&mut self, limit: Duration) -> bool {
        let start = Instant::now();
        while !self.process.has_exited() {
            if start.elapsed() >= limit || interrupt::check().is_err() {
                return false;
            }
            // An exit closes the pipes, which ends this wait at once.
            let _ = self.take_in(Duration::from_millis(1));
            self.received.has_reply();
        }
        true
    }
}

/// Reads once, and closes the pipe at its end.
fn read<'a>(pipe: &mut Option<impl Read>, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    let count = pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer))?;
    if count == 0 {
        *pipe = None;
    }
    Ok(&buffer[..count])
}
