//! The process that supervises a stressor. When its input ends, sgx-bench has finished or was killed,
//! and the guard kills the stressor and all its descendants.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::prctl::set_child_subreaper;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::getpid;

use sgx_bench_process::realtime::{self, Policy};
use sgx_bench_process::streams::tell;
use sgx_bench_process::{cpus, interrupt, process};

pub const COMMAND: &str = "stress-guard";
const TICK_MS: u8 = 20;

pub fn run(cpus: &[usize], program: &OsString, arguments: &[OsString]) -> Result<()> {
    interrupt::catch()?;
    // The stressor inherits the mask, the policy and the CPUs.
    SigSet::empty().thread_set_mask()?;
    realtime::schedule(cpus::THIS_THREAD, Policy::Other, 0)?;
    cpus::set_affinity(cpus::THIS_THREAD, cpus)?;
    // Orphans become children of this process, even if they move to another group or session.
    set_child_subreaper(true)?;
    let mut stressor = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    let input = io::stdin();
    while interrupt::check().is_ok() {
        if let Ok(Some(status)) = stressor.try_wait() {
            tell(status);
            break;
        }
        if poll(
            &mut [PollFd::new(input.as_fd(), PollFlags::POLLIN)],
            TICK_MS,
        ) == Ok(1)
        {
            break;
        }
    }
    end_descendants();
    Ok(())
}

/// Repeats until none is left, because one may fork while the others are being killed.
fn end_descendants() {
    loop {
        for process in process::with_descendants(getpid()).into_iter().skip(1) {
            let _ = kill(process, Signal::SIGKILL);
        }
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::StillAlive) => break,
                Ok(_) => {}
                Err(_) => return,
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
