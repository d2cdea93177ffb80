//! Scheduling policies and memory locking, each read back from the kernel.

use std::fs;

use nix::errno::Errno;
use nix::unistd::Pid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Policy {
    #[value(alias = "normal")]
    Other,
    Batch,
    Idle,
    Fifo,
    Rr,
}

impl Policy {
    pub fn is_real_time(self) -> bool {
        matches!(self, Self::Fifo | Self::Rr)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Other => "other",
            Self::Batch => "batch",
            Self::Idle => "idle",
            Self::Fifo => "fifo",
            Self::Rr => "rr",
        }
    }

    fn number(self) -> libc::c_int {
        match self {
            Self::Other => libc::SCHED_OTHER,
            Self::Batch => libc::SCHED_BATCH,
            Self::Idle => libc::SCHED_IDLE,
            Self::Fifo => libc::SCHED_FIFO,
            Self::Rr => libc::SCHED_RR,
        }
    }
}

/// Sets a thread's policy and priority. One that reads back as another is `ENOTSUP`.
pub fn schedule(thread: Pid, policy: Policy, priority: i32) -> nix::Result<()> {
    let thread = thread.as_raw();
    let mut parameters = libc::sched_param {
        sched_priority: priority,
    };
    // SAFETY: it reads one `sched_param` through the reference.
    Errno::result(unsafe { libc::sched_setscheduler(thread, policy.number(), &parameters) })?;
    // SAFETY: it takes only a number.
    let granted = Errno::result(unsafe { libc::sched_getscheduler(thread) })?;
    // SAFETY: it writes one `sched_param` through the reference.
    Errno::result(unsafe { libc::sched_getparam(thread, &mut parameters) })?;
    if (granted, parameters.sched_priority) == (policy.number(), priority) {
        Ok(())
    } else {
        Err(Errno::ENOTSUP)
    }
}

/// Sets a thread's nice value to 19.
pub fn lower_to_nicest(thread: Pid) -> nix::Result<()> {
    // SAFETY: it takes only numbers.
    Errno::result(unsafe {
        libc::setpriority(libc::PRIO_PROCESS, thread.as_raw() as libc::id_t, 19)
    })
    .map(drop)
}

/// Undoes `mlockall` in this process.
pub fn unlock_memory() {
    // SAFETY: it takes no argument, and changes no memory's content.
    unsafe { libc::munlockall() };
}

/// Whether the kernel is PREEMPT_RT.
pub fn is_preempt_rt() -> bool {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    read("/sys/kernel/realtime").trim() == "1"
        || read("/proc/sys/kernel/version").contains("PREEMPT_RT")
}
