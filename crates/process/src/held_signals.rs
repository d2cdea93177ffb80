//! Holding SIGINT, SIGTERM and SIGHUP back, so that a command can collect its results first.
//!
//! Once [`super::interrupt`] has seen one, every exchange with a worker fails. And no handler runs on a
//! thread that is started meanwhile, where it would disturb a measurement.

use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::Result;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::getpid;

use super::{interrupt, status};

/// A signal that came meanwhile is delivered when this is dropped.
pub struct HeldSignals {
    signals: SigSet,
    pending: SignalFd,
}

impl HeldSignals {
    pub fn new() -> Result<Self> {
        // An ignored signal, such as SIGHUP under `nohup`, would become pending if it were blocked.
        let ignored = status::field(getpid(), "SigIgn")
            .and_then(|mask| u64::from_str_radix(&mask, 16).ok())
            .unwrap_or(0);
        let signals: SigSet = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]
            .into_iter()
            .filter(|&signal| ignored & (1 << (signal as i32 - 1)) == 0)
            .collect();
        let pending = SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC)?;
        signals.thread_block()?;
        Ok(Self { signals, pending })
    }

    /// Whether one has come, or comes within that time.
    pub fn came_within(&self, time: Duration) -> Result<bool> {
        let mut watched = [PollFd::new(self.pending.as_fd(), PollFlags::POLLIN)];
        let ready = poll(&mut watched, PollTimeout::try_from(time)?) == Ok(1);
        Ok(ready || interrupt::check().is_err())
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        let _ = self.signals.thread_unblock();
    }
}
