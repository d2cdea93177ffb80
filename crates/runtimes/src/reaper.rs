//! Starting workers so that nothing of theirs outlives the run, at no cost to their start-up time.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result};
use nix::unistd::Pid;
use sgx_bench_outside::programs::HELPER;
use sgx_bench_worker::reaper::{MARK, kill_marked};

use crate::scratch::Scratch;
use sgx_bench_process::child::Owned;

/// The host's end of [`sgx_bench_worker::reaper`]. Dropping it waits until nothing is left.
pub struct Reaper {
    process: Child,
    mark: String,
}

impl Reaper {
    pub fn start(scratch: &Scratch) -> Result<Arc<Self>> {
        let mark = format!("{}-{:016x}", std::process::id(), fastrand::u64(..));
        let process = Command::new(scratch.path().join(HELPER))
            .args(["reaper", &mark])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of the reach of what is sent to the host's group.
            .process_group(0)
            .spawn()
            .context("cannot start the helper")?;
        Ok(Arc::new(Self { process, mark }))
    }

    pub fn spawn(self: &Arc<Self>, command: &mut Command) -> io::Result<(Owned, Registration)> {
        let mark = format!("{}-{:016x}", self.mark, fastrand::u64(..));
        let process = Owned::spawn_untied(command.env(MARK, &mark))?;
        self.tell('+', process.id());
        let registration = Registration {
            reaper: self.clone(),
            group: process.id(),
            mark,
        };
        Ok((process, registration))
    }

    fn tell(&self, sign: char, group: Pid) {
        if let Some(mut input) = self.process.stdin.as_ref() {
            let _ = input.write_all(format!("{sign}{group}\n").as_bytes());
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.process.wait();
    }
}

/// A worker that the reaper knows of. Drop it as soon as the worker has been waited for.
pub struct Registration {
    reaper: Arc<Reaper>,
    group: Pid,
    mark: String,
}

impl Registration {
    /// Kills what has escaped from the worker now, and not only at the end of the run.
    pub fn kill_strays(self) {
        kill_marked(&self.mark);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.reaper.tell('-', self.group);
    }
}
