//! Keeping a load running for as long as a measurement.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use sgx_bench_process::myself;
use sgx_bench_process::streams::tell;
use sgx_bench_text::plain;

use super::guard;
use super::load::{Stress, cpu_list};

/// How long a stressor gets to start its processes.
const WARM_UP: Duration = Duration::from_millis(300);
const LOG_LINES_SHOWN: usize = 5;

/// A running load. It ends on drop, and when this process ends for any reason.
pub struct Stressor {
    name: String,
    copies: Vec<Guarded>,
}

/// One copy of the program, under its guard process.
struct Guarded {
    guard: Child,
    log: File,
}

impl Stressor {
    pub fn start(stress: &Stress, folder: &Path) -> Result<Self> {
        let mut stressor = Self {
            name: String::new(),
            copies: Vec::new(),
        };
        let Some((program, description)) = stress.program.as_ref().zip(stress.description()) else {
            return Ok(stressor);
        };
        tell(format_args!("The load is {description}."));
        stressor.name = plain(&program.to_string_lossy());
        for cpus in &stress.cpu_sets {
            let log = tempfile::tempfile_in(folder)?;
            let guard = myself::subcommand(guard::COMMAND)
                .args([&cpu_list(cpus), "--"])
                .arg(program)
                .args(stress.arguments.split(' '))
                .current_dir(folder)
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(log.try_clone()?)
                .stderr(log.try_clone()?)
                .spawn()
                .context("cannot start the stressor")?;
            stressor.copies.push(Guarded { guard, log });
        }
        std::thread::sleep(WARM_UP);
        stressor.check().map(|()| stressor)
    }

    /// An error if any copy has ended.
    pub fn check(&self) -> Result<()> {
        let has_ended =
            |copy: &&Guarded| copy.peek(WaitPidFlag::WNOHANG) != Ok(WaitStatus::StillAlive);
        let Some(Guarded { log, .. }) = self.copies.iter().find(has_ended) else {
            return Ok(());
        };
        let (mut file, mut log) = (log, Vec::new());
        let _ = file.rewind().and_then(|()| file.read_to_end(&mut log));
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let last = &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..];
        bail!(
            "the stressor {} ended early: {}",
            self.name,
            plain(&last.join("; "))
        )
    }
}

impl Drop for Stressor {
    fn drop(&mut self) {
        for copy in &mut self.copies {
            // Freezes the load first. Among hundreds of busy processes, the guard would get so little
            // CPU time that it would need many seconds to find and kill them.
            if copy.peek(WaitPidFlag::WNOHANG).is_ok() {
                let _ = killpg(copy.id(), Signal::SIGSTOP);
                let _ = kill(copy.id(), Signal::SIGCONT);
            }
            drop(copy.guard.stdin.take());
        }
        for copy in &mut self.copies {
            if copy.peek(WaitPidFlag::empty()).is_ok() {
                // In case the guard itself was killed.
                let _ = killpg(copy.id(), Signal::SIGKILL);
            }
            let _ = copy.guard.wait();
        }
    }
}

impl Guarded {
    fn id(&self) -> Pid {
        Pid::from_raw(self.guard.id() as i32)
    }

    /// Does not reap the guard, so that no other process can get the id of its group.
    fn peek(&self, flags: WaitPidFlag) -> nix::Result<WaitStatus> {
        let flags = flags | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
        waitid(Id::Pid(self.id()), flags)
    }
}
