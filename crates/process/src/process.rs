//! Child processes that do not outlive the run.

use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{SigHandler, Signal, kill, killpg, signal};
use nix::unistd::{Pid, getpid, getppid};

use crate::status;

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

    /// Kills whatever is left of it, and says how the child ended.
    pub fn end(&mut self) -> Option<ExitStatus> {
        // Until the child is waited for, its id and its group's stay reserved.
        if !self.is_reaped() {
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
        self.peek() != Ok(nix::sys::wait::WaitStatus::StillAlive)
    }

    fn is_reaped(&self) -> bool {
        self.peek() == Err(nix::Error::ECHILD)
    }

    fn peek(&self) -> nix::Result<nix::sys::wait::WaitStatus> {
        use nix::sys::wait::{Id, WaitPidFlag, waitid};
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

fn numbered(folder: &str) -> Vec<Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .map(Pid::from_raw)
        .collect()
}

/// The ids of a process's threads.
pub fn threads(process: Pid) -> Vec<Pid> {
    numbered(&format!("/proc/{process}/task"))
}

/// A process and its descendants.
pub fn with_descendants(root: Pid) -> Vec<Pid> {
    let parent_of = |process: Pid| {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        Some((
            process,
            Pid::from_raw(stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?),
        ))
    };
    let parents: Vec<_> = numbered("/proc")
        .into_iter()
        .filter_map(parent_of)
        .collect();
    let (mut family, mut next) = (vec![root], 0);
    while let Some(&member) = family.get(next) {
        family.extend(
            parents
                .iter()
                .filter(|pair| pair.1 == member && pair.0 != root)
                .map(|pair| pair.0),
        );
        next += 1;
    }
    family
}

/// A process that inherits an ignored SIGCHLD cannot wait for its children.
pub fn keep_exit_statuses() {
    // SAFETY: the default action runs no code of this process.
    let _ = unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) };
}
