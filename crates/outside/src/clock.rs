//! Which clock the workloads of this process read and sleep on.

use std::sync::atomic::{AtomicI32, Ordering};

static CLOCK: AtomicI32 = AtomicI32::new(libc::CLOCK_MONOTONIC);

/// Switches the process from `CLOCK_MONOTONIC` to `CLOCK_REALTIME`. Call it before any workload runs.
pub fn use_realtime() {
    CLOCK.store(libc::CLOCK_REALTIME, Ordering::Relaxed);
}

pub(crate) fn id() -> libc::clockid_t {
    CLOCK.load(Ordering::Relaxed)
}
