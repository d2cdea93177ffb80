//! Every process that descends from a run, even a daemon that has left its parent.

use std::time::{Duration, Instant};

use nix::sys::prctl::{get_child_subreaper, set_child_subreaper};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid, waitpid};
use nix::unistd::{Pid, getpid};
use sgx_bench_process::process::{threads, with_descendants};
use sgx_bench_process::status;

const PAUSE: Duration = Duration::from_millis(2);
/// A process that outlives SIGKILL for this long is stuck in the kernel, or is not ours to kill.
const KILL_LIMIT: Duration = Duration::from_secs(10);

/// The descendants that this process gains while the value lives. Orphans become its children.
pub struct Family {
    /// The descendants that it had before.
    strangers: Vec<Pid>,
    was_subreaper: bool,
}

impl Family {
    pub fn new() -> nix::Result<Self> {
        let was_subreaper = get_child_subreaper()?;
        set_child_subreaper(true)?;
        let mut strangers = with_descendants(getpid()).split_off(1);
        strangers.retain(|process| status::field(*process, "PPid") == Some(getpid().to_string()));
        Ok(Self {
            strangers,
            was_subreaper,
        })
    }

    /// It includes those that have ended and have not been waited for.
    pub fn members(&self) -> Vec<Pid> {
        let mut members = with_descendants(getpid()).split_off(1);
        for stranger in &self.strangers {
            let theirs = with_descendants(*stranger);
            members.retain(|process| !theirs.contains(process));
        }
        members
    }

    pub fn living(&self) -> Vec<Pid> {
        let mut members = self.members();
        members.retain(|&process| {
            let state = status::field(process, "State");
            state.is_some_and(|state| !state.starts_with('Z')) || threads(process).len() > 1
        });
        members
    }

    /// What has killed a daemon, if none of them is left.
    pub fn fatal_signal(&self) -> Option<Signal> {
        let peek = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        let mut ends = self
            .members()
            .into_iter()
            .map(|orphan| waitid(Id::Pid(orphan), peek));
        ends.find_map(|end| match end {
            Ok(WaitStatus::Signaled(_, signal, _)) if self.living().is_empty() => Some(signal),
            _ => None,
        })
    }

    /// Asks them to end, so that a server removes its socket and its lock file, and waits a while.
    pub fn terminate(&self, patience: Duration) {
        let start = Instant::now();
        for process in self.living() {
            let _ = kill(process, Signal::SIGTERM);
        }
        while !self.living().is_empty() && start.elapsed() < patience {
            std::thread::sleep(5 * PAUSE);
        }
    }

    /// Returns whether all are dead. One may start another while it is being killed.
    pub fn kill(&self) -> bool {
        let start = Instant::now();
        while start.elapsed() < KILL_LIMIT {
            let living = self.living();
            if living.is_empty() {
                return true;
            }
            for process in living {
                let _ = kill(process, Signal::SIGKILL);
            }
            std::thread::sleep(PAUSE);
        }
        false
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        for orphan in self.members() {
            let _ = waitpid(orphan, Some(WaitPidFlag::WNOHANG));
        }
        let _ = set_child_subreaper(self.was_subreaper);
    }
}
