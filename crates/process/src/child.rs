//! Child processes that do not outlive the run.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{SigHandler, Signal, kill, killpg, signal};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, getpid, getppid};
use sgx_bench_text::units;

use crate::interrupt::{self, Interrupted};
use crate::process::with_descendants;
use crate::status;

const SHORTEST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// How much of a failed program's output is shown.
const SHOWN_LINES: usize = 8;

/// Runs a program to its end. Returns how it ended, and what it wrote to both streams.
pub fn output(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    let program = command.get_program().display().to_string();
    let mut log = File::from(memfd_create("output", MFdFlags::MFD_CLOEXEC)?);
    command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    let child = Owned::spawn(command).with_context(|| format!("cannot start {program}"))?;
    let status = child.wait(limit)?.with_context(|| {
        let limit = units::span(limit.as_secs_f64());
        format!("{program} did not finish within {limit}")
    })?;
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
}

/// The output of a program that must succeed. The error holds the end of it.
pub fn run(command: &mut Command, limit: Duration) -> Result<String> {
    let (status, text) = output(command, limit)?;
    let lines: Vec<_> = text.trim().lines().map(str::trim).collect();
    ensure!(
        status.success(),
        "{} failed ({status}): {}",
        command.get_program().display(),
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" ")
    );
    Ok(text)
}

/// A child in a process group of its own. It and all its descendants are killed on drop, and the child
/// itself also when the thread that started it ends, by whatever means.
pub struct Owned(Child);

impl Owned {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let parent = getpid();
        // SAFETY: the closure makes only system calls and allocates nothing.
        unsafe {
            command.process_group(0).pre_exec(move || {
                set_pdeathsig(Signal::SIGKILL)?;
                if getppid() == parent {
                    Ok(())
                } else {
                    Err(io::ErrorKind::Interrupted.into())
                }
            });
        }
        command.spawn().map(Self)
    }

    /// For a child whose start is timed. It does not copy this process as [`Owned::spawn`] must, and so
    /// cannot tie the child to its thread: something else must end it when this process is killed.
    pub fn spawn_untied(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    pub fn id(&self) -> Pid {
        Pid::from_raw(self.0.id() as i32)
    }

    /// For its pipes. Waiting for it would free its id for another process.
    pub fn child(&mut self) -> &mut Child {
        &mut self.0
    }

    /// Whether the child exits within that time. It is not waited for.
    pub fn exits_within(&self, limit: Duration) -> Result<bool, Interrupted> {
        let start = Instant::now();
        while !self.has_exited() {
            interrupt::check()?;
            if start.elapsed() > limit {
                return Ok(false);
            }
            // A short child is noticed soon, and one that measures for long is seldom disturbed.
            std::thread::sleep((start.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        }
        Ok(true)
    }

    /// How the child ended, or `None` if it ran past the limit. Nothing of it is left afterwards.
    pub fn wait(mut self, limit: Duration) -> Result<Option<ExitStatus>> {
        let exited = self.exits_within(limit)?;
        Ok(self.end().filter(|_| exited))
    }

    /// Kills whatever is left of it, and says how the child ended.
    pub fn end(&mut self) -> Option<ExitStatus> {
        // Until the child is waited for, its id and its group's stay reserved.
        if !self.is_reaped() {
            // Among hundreds of busy processes, the search would get no turn.
            let _ = killpg(self.id(), Signal::SIGSTOP);
            let family = with_descendants(self.id());
            let _ = killpg(self.id(), Signal::SIGKILL);
            for process in family {
                let _ = kill(process, Signal::SIGKILL);
            }
        }
        self.0.wait().ok()
    }

    /// As [`Owned::end`] for a child that has exited, and so has no descendants to search for.
    pub fn end_group(&mut self) {
        if !self.is_reaped() {
            let _ = killpg(self.id(), Signal::SIGKILL);
        }
        let _ = self.0.wait();
    }

    /// As [`Owned::end`], but first gives the descendants outside its group this long to end by
    /// themselves. One of them may be a reaper, which ends processes that are nobody's descendants.
    pub fn end_patiently(&mut self, patience: Duration) -> Option<ExitStatus> {
        let (mut left, start) = (with_descendants(self.id()), Instant::now());
        self.end_group();
        let is_alive = |process: &Pid| {
            status::field(*process, "State").is_some_and(|state| !state.starts_with('Z'))
        };
        left.remove(0);
        while !left.is_empty() {
            if start.elapsed() > patience {
                for process in left.drain(..) {
                    let _ = kill(process, Signal::SIGKILL);
                }
            }
            std::thread::sleep(Duration::from_millis(2));
            left.retain(is_alive);
        }
        self.0.wait().ok()
    }

    /// Whether the child has exited. It is not waited for.
    pub fn has_exited(&self) -> bool {
        self.peek() != Ok(WaitStatus::StillAlive)
    }

    fn is_reaped(&self) -> bool {
        self.peek() == Err(nix::Error::ECHILD)
    }

    fn peek(&self) -> nix::Result<WaitStatus> {
        waitid(
            Id::Pid(self.id()),
            WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT,
        )
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.end();
    }
}

/// A process that inherits an ignored SIGCHLD cannot wait for its children.
pub fn keep_exit_statuses() {
    // SAFETY: the default action runs no code of this process.
    let _ = unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, limit: Duration) -> Result<String> {
        run(Command::new("sh").args(["-c", script]), limit)
    }

    #[test]
    fn both_streams_are_collected_and_a_failure_shows_their_end() {
        assert_eq!(
            shell("echo a; echo b >&2", Duration::MAX).unwrap(),
            "a\nb\n"
        );
        let error = shell("seq 20; exit 3", Duration::MAX).unwrap_err();
        assert_eq!(
            error.to_string(),
            "sh failed (exit status: 3): 13 14 15 16 17 18 19 20"
        );
    }

    #[test]
    fn a_program_that_runs_past_its_limit_is_ended() {
        let error = shell("sleep 600", Duration::from_millis(20)).unwrap_err();
        assert!(error.to_string().starts_with("sh did not finish within"));
    }
}
