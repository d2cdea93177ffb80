//! Keeping a load running for as long as a measurement.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::SigSet;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGTERM};
use sgx_bench_process::child::Owned;
use sgx_bench_process::cpus::{self, THIS_THREAD};
use sgx_bench_process::realtime::{self, Policy};
use sgx_bench_process::streams::tell;
use sgx_bench_runtimes::Scratch;
use sgx_bench_runtimes::worker::{Reaper, Registration};

use super::load::Stress;

/// How long a stressor gets to start its processes.
const WARM_UP: Duration = Duration::from_millis(300);
const LOG_LINES_SHOWN: usize = 5;

/// A running load. It and all that it started end on drop, and when this process ends for any reason.
pub struct Stressor {
    /// All processes end before the reaper looks for strays.
    copies: Vec<Owned>,
    _registrations: Vec<Registration>,
    log: PathBuf,
}

impl Stressor {
    pub fn start(stress: &Stress, scratch: &Scratch) -> Result<Self> {
        let log = scratch.path().join("stressor.log");
        let mut started = Vec::new();
        if let Some((program, description)) = stress.program.as_ref().zip(stress.description()) {
            tell(format_args!("The load is {description}."));
            let (reaper, output) = (Reaper::start(scratch)?, File::create(&log)?);
            let mut command = Command::new(program);
            command.args(stress.arguments.split(' '));
            command.current_dir(scratch.path()).stdin(Stdio::null());
            command.stdout(output.try_clone()?).stderr(output);
            // A child inherits the signal mask, the policy and the CPUs of the thread that starts it.
            let start_all = || {
                SigSet::from_iter([SIGHUP, SIGINT, SIGTERM]).thread_unblock()?;
                realtime::schedule(THIS_THREAD, Policy::Other, 0)?;
                for cpus in &stress.cpu_sets {
                    cpus::set_affinity(THIS_THREAD, cpus)?;
                    started.push(reaper.spawn(&mut command)?);
                }
                anyhow::Ok(())
            };
            thread::scope(|scope| {
                let starter = thread::Builder::new().spawn_scoped(scope, start_all)?;
                starter.join().unwrap_or(Err(anyhow!("its thread failed")))
            })
            .context("cannot start the stressor")?;
            thread::sleep(WARM_UP);
        }
        let (copies, _registrations) = started.into_iter().unzip();
        Ok(Self {
            copies,
            _registrations,
            log,
        })
    }

    pub fn is_running(&self) -> bool {
        !self.copies.iter().any(Owned::has_exited)
    }

    /// An error if any copy had ended by itself.
    pub fn end(self) -> Result<()> {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let last = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("; ");
        ensure!(self.is_running(), "the stressor ended early: {last}");
        Ok(())
    }
}
