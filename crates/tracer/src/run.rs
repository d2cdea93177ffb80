//! One run of a command, traced or not. Nothing of it is left when the value is dropped.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use sgx_bench_process::child::Owned;
use sgx_bench_process::interrupt;
use sgx_bench_record::program::NativeTimes;
use sgx_bench_text::units;

use crate::family::Family;
use crate::observer::{Observer, Phase};
use crate::system;

pub const TICK: Duration = Duration::from_millis(20);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);
const TAIL_BYTES: usize = 4096;
const TAIL_LINES: usize = 10;

const FORBIDDEN: &str = "tracing is not allowed here. Counting system calls needs ptrace on a child process. \
    In a container, add `--cap-add SYS_PTRACE` or a seccomp profile that allows ptrace. With Yama, set \
    `sysctl kernel.yama.ptrace_scope=1`. A debugger or `strace -f` must not be following sgx-bench";

/// How the first process of a run ended.
#[derive(Clone, Copy)]
pub struct End {
    pub status: ExitStatus,
    /// Its own, and those of the children that it waited for.
    pub times: NativeTimes,
}

/// Where a run's streams go.
#[derive(Clone, Copy, Default)]
pub struct Streams {
    /// Whether its standard output is kept with its standard error, for a message.
    pub keeps_output: bool,
    /// Whether what is kept is also shown.
    pub is_shown: bool,
}

pub struct Run {
    /// What messages call it.
    name: String,
    pub family: Family,
    observer: Option<Arc<Mutex<Observer>>>,
    ended: Receiver<io::Result<End>>,
    pub end: Option<End>,
    sampled: Instant,
    waiter: Option<JoinHandle<()>>,
    reader: Option<JoinHandle<Vec<u8>>>,
}

impl Run {
    /// It is traced if it has a `phase` to begin in.
    pub fn start(
        name: &str,
        mut command: Command,
        streams: Streams,
        phase: Option<Phase>,
    ) -> Result<Self> {
        let family = Family::new().context("cannot adopt the program's orphans")?;
        let (errors, writer) = io::pipe()?;
        if streams.keeps_output {
            command.stdout(writer.try_clone()?);
        }
        command.stderr(writer);
        let observer = phase.map(|phase| Arc::new(Mutex::new(Observer::new(phase))));
        let (sender, ended) = channel();
        let reader = thread::Builder::new().spawn(move || tail(errors, streams.is_shown))?;
        let tracer = observer.clone();
        // A thread of its own waits for these children alone, and sees the end at once.
        let waiter = thread::Builder::new().spawn(move || {
            if let Err(error) = follow(command, tracer.as_deref(), |end| drop(sender.send(Ok(end))))
            {
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Self {
            name: name.to_owned(),
            family,
            observer,
            ended,
            end: None,
            sampled: Instant::now(),
            waiter: Some(waiter),
            reader: Some(reader),
        })
    }

    pub fn observer(&self) -> Option<MutexGuard<'_, Observer>> {
        self.observer.as_ref()?.lock().ok()
    }

    /// Waits at most that long for the first process to end. Fails if it has failed.
    pub fn tick(&mut self, wait: Duration) -> Result<()> {
        interrupt::check()?;
        match self.end {
            Some(_) => thread::sleep(wait),
            None => {
                let end = self.ended.recv_timeout(wait).ok().transpose();
                self.end = end.map_err(|error| match error.raw_os_error() {
                    Some(libc::EPERM | libc::EACCES | libc::ENOSYS) if self.observer.is_some() => {
                        anyhow!(FORBIDDEN)
                    }
                    Some(libc::ENOENT) => anyhow!(
                        "cannot start {}: its interpreter or loader is missing",
                        self.name
                    ),
                    _ => anyhow!("cannot start {}: {error}", self.name),
                })?;
            }
        }
        let is_due = self.sampled.elapsed() >= SAMPLE_INTERVAL;
        if let Some(mut observer) = self.observer() {
            if let Some(reason) = &observer.refusal {
                bail!("{} cannot be estimated: {reason}", self.name);
            }
            if is_due && self.end.is_none_or(|_| !self.family.living().is_empty()) {
                observer.sample();
            }
        }
        if is_due {
            self.sampled = Instant::now();
        }
        match self.end.map(|end| end.status) {
            Some(status) if status.signal().is_some() => {
                Err(self.failure(&format!("was killed ({status})")))
            }
            Some(status) if !status.success() => Err(self.failure(&format!("failed ({status})"))),
            _ => Ok(()),
        }
    }

    /// Waits until the first process has succeeded. `meanwhile` is called on every tick.
    pub fn finish(
        &mut self,
        limit: Duration,
        mut meanwhile: impl FnMut(&Self) -> Result<()>,
    ) -> Result<NativeTimes> {
        let start = Instant::now();
        loop {
            self.tick(TICK)?;
            if let Some(end) = self.end {
                return Ok(end.times);
            }
            if start.elapsed() > limit {
                let limit = units::span(limit.as_secs_f64());
                return Err(self.failure(&format!(
                    "ran past its time limit of {limit} (see --timeout)"
                )));
            }
            meanwhile(self)?;
        }
    }

    /// Ends the run, and says what happened to it, with the end of its standard error.
    pub fn failure(&mut self, what: &str) -> anyhow::Error {
        let tail = self.stop();
        let text = String::from_utf8_lossy(&tail);
        let lines: Vec<&str> = text.trim_end().lines().collect();
        let traced = if self.observer.is_some() {
            " while it was traced"
        } else {
            ""
        };
        match lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n    ") {
            lines if lines.is_empty() => {
                anyhow!("{} {what}{traced}, and wrote no message", self.name)
            }
            lines => anyhow!(
                "{} {what}{traced}. Its last messages were:\n    {lines}",
                self.name
            ),
        }
    }

    fn stop(&mut self) -> Vec<u8> {
        let Some(waiter) = self.waiter.take() else {
            return Vec::new();
        };
        // The first process may not have been started yet.
        while self.family.kill() {
            if waiter.is_finished() {
                return self.reader.take().and_then(last_words).unwrap_or_default();
            }
            thread::sleep(Duration::from_millis(1));
        }
        Vec::new()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Starts the command, and returns when it and all its tracees have ended.
fn follow(
    mut command: Command,
    observer: Option<&Mutex<Observer>>,
    report: impl Fn(End),
) -> io::Result<()> {
    if observer.is_some() {
        system::trace(&mut command);
    }
    let start = Instant::now();
    let first = Owned::spawn(&mut command)?;
    // It holds the writing end of the pipe.
    drop(command);
    while let Some((id, status, usage)) = system::wait() {
        if let Some(mut observer) = observer.and_then(|observer| observer.lock().ok()) {
            observer.handle(id, status);
        }
        if id == first.id() && status.stopped_signal().is_none() {
            report(End {
                status,
                times: times(start.elapsed(), &usage),
            });
        }
    }
    Ok(())
}

pub fn times(elapsed: Duration, usage: &libc::rusage) -> NativeTimes {
    let ns = |time: libc::timeval| time.tv_sec as f64 * 1e9 + time.tv_usec as f64 * 1e3;
    let (elapsed_ns, user_ns, kernel_ns) = (
        elapsed.as_nanos().max(1) as f64,
        ns(usage.ru_utime),
        ns(usage.ru_stime),
    );
    NativeTimes {
        elapsed_ns,
        user_ns,
        kernel_ns,
        idle_ns: None,
        parallelism: ((user_ns + kernel_ns) / elapsed_ns).max(1.0),
        page_faults: usage.ru_minflt as u64,
    }
}

/// A process outside the run may have been handed the pipe, and may never close it.
fn last_words(reader: JoinHandle<Vec<u8>>) -> Option<Vec<u8>> {
    let start = Instant::now();
    while !reader.is_finished() && start.elapsed() < Duration::from_secs(2) {
        thread::sleep(Duration::from_millis(1));
    }
    reader.is_finished().then(|| reader.join().ok())?
}

/// Reads a stream to its end, and returns the last of it.
fn tail(mut stream: PipeReader, is_shown: bool) -> Vec<u8> {
    let (mut kept, mut buffer) = (VecDeque::new(), vec![0; 1 << 16]);
    while let Ok(count @ 1..) = stream.read(&mut buffer) {
        if is_shown {
            let _ = io::stderr().write_all(&buffer[..count]);
        }
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
    }
    kept.into()
}
