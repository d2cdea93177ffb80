//! The run's side of a round's process: starting it, asking it, and ending it.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use humantime::format_duration;
use sgx_bench_process::process::Owned;
use sgx_bench_process::{cpus, interrupt, myself};

use super::protocol::{Reply, Request};
use crate::selection::{ROUND_CPU, ROUND_FOLDER};

/// How often a waiting run looks for an interruption.
const TICK: Duration = Duration::from_millis(100);
/// How long the reaper of a killed process may take to end that process's workers.
const REAPING: Duration = Duration::from_secs(2);
/// How much of the end of a process's output is shown when it fails.
const SHOWN_BYTES: u64 = 400;

/// Carries out the requests of a round.
pub trait Executor {
    /// An error ends the run. The failure of a benchmark is a reply.
    fn ask(&mut self, request: &Request) -> Result<Reply>;

    /// The next request goes to a fresh process.
    fn end_round(&mut self);
}

struct Running {
    process: Owned,
    socket: BufReader<UnixStream>,
    /// Its standard output and error.
    output: File,
}

/// Starts a process when it needs one, and leaves none behind.
pub struct RoundProcess<'a> {
    scratch: &'a Path,
    /// How long a request may take, beyond its measuring time.
    timeout: Duration,
    running: Option<Running>,
}

impl<'a> RoundProcess<'a> {
    pub fn new(scratch: &'a Path, timeout: Duration) -> Self {
        Self {
            scratch,
            timeout,
            running: None,
        }
    }

    fn start(&self) -> Result<Running> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(TICK))?;
        let output = tempfile::Builder::new()
            .append(true)
            .tempfile_in(self.scratch)?
            .into_file();
        let process = Owned::spawn(
            myself::again()?
                .env(ROUND_FOLDER, self.scratch)
                .env(ROUND_CPU, cpus::home().to_string())
                .stdin(OwnedFd::from(theirs))
                .stdout(output.try_clone()?)
                .stderr(output.try_clone()?),
        )?;
        Ok(Running {
            process,
            socket: BufReader::new(ours),
            output,
        })
    }
}

impl Running {
    /// The next line. It is empty or cut short if the process has ended, and `None` after the limit.
    fn line_within(&mut self, limit: Duration) -> Result<Option<Vec<u8>>> {
        let (mut line, start) = (Vec::new(), Instant::now());
        loop {
            let read = self.socket.read_until(b'\n', &mut line);
            interrupt::check()?;
            // A process that it has forked may keep the socket open after it has ended.
            if !read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
                || self.process.has_exited()
            {
                return Ok(Some(line));
            } else if start.elapsed() > limit {
                return Ok(None);
            }
        }
    }

    fn wait_for_exit(&self, limit: Duration) {
        let start = Instant::now();
        while !self.process.has_exited() && start.elapsed() < limit && interrupt::check().is_ok() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Ends the process, which has failed, and says how it ended.
    fn cause_of_death(&mut self) -> String {
        // The socket closes a moment before the exit status exists.
        self.wait_for_exit(REAPING);
        match self.process.end_patiently(REAPING) {
            Some(status) if status.signal() == Some(libc::SIGKILL) => {
                "its process was killed (SIGKILL), as happens when the machine runs out of memory"
                    .into()
            }
            Some(status) => format!("its process ended ({status})"),
            None => "its process ended".into(),
        }
    }

    fn last_output(&mut self) -> std::io::Result<String> {
        let (length, mut bytes) = (self.output.metadata()?.len(), Vec::new());
        self.output
            .seek(SeekFrom::Start(length.saturating_sub(SHOWN_BYTES)))?;
        (&self.output).take(SHOWN_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.process.has_exited() {
            self.process.end_patiently(REAPING);
        }
    }
}

impl Executor for RoundProcess<'_> {
    fn ask(&mut self, request: &Request) -> Result<Reply> {
        interrupt::check()?;
        let mut running = match self.running.take() {
            Some(running) => running,
            None => self
                .start()
                .context("cannot start the process of a round")?,
        };
        // A process that has ended is noticed below.
        let _ = running
            .socket
            .get_mut()
            .write_all((serde_json::to_string(request)? + "\n").as_bytes());
        let limit = self
            .timeout
            .saturating_add(request.warm_up + 4 * request.measuring);
        let cause = match running
            .line_within(limit)?
            .map(|line| serde_json::from_slice(&line))
        {
            // A failure may have left the process in any state, so the next request gets a new one.
            Some(Ok(failed @ Reply::Failed(_))) => {
                self.running = Some(running);
                self.end_round();
                return Ok(failed);
            }
            Some(Ok(reply)) => {
                // What this benchmark printed must not be shown with the failure of another.
                running.output.set_len(0)?;
                self.running = Some(running);
                return Ok(reply);
            }
            Some(Err(_)) => running.cause_of_death(),
            None => format!(
                "it did not finish within {}: if it is only slow, raise --timeout",
                format_duration(self.timeout)
            ),
        };
        Ok(Reply::Failed(
            match running.last_output().unwrap_or_default() {
                output if output.is_empty() => cause,
                output => format!("{cause}; its last output: {output}"),
            },
        ))
    }

    /// Lets the process close its workers and enclaves in good order.
    fn end_round(&mut self) {
        if let Some(running) = self.running.take() {
            let _ = running.socket.get_ref().shutdown(std::net::Shutdown::Write);
            running.wait_for_exit(self.timeout);
        }
    }
}
