//! Priority, affinity, memory locking and idle states. The host sets them and reads them back, because
//! a library OS may accept such a call and do nothing.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::unistd::{Pid, getpid};

use super::{Member, Plan};
use sgx_bench_host::realtime::{self, Policy};
use sgx_bench_host::{cpus, process, status};
use sgx_bench_runtimes::Instance;

const DMA_LATENCY: &str = "/dev/cpu_dma_latency";

/// The settings that were asked for and refused.
pub struct Refusals {
    are_errors: bool,
    cautions: Vec<String>,
}

impl Refusals {
    pub fn new(are_errors: bool) -> Self {
        Self {
            are_errors,
            cautions: Vec::new(),
        }
    }

    fn add(&mut self, setting: &str, flag: &str, cause: &str, remedy: Option<&str>) -> Result<()> {
        match remedy {
            _ if !self.are_errors => {}
            Some(remedy) => bail!("{setting} was refused ({cause}): {remedy}, or leave {flag} out"),
            None => bail!("{setting} was refused ({cause}): leave {flag} out"),
        }
        let remedy = remedy.map_or(String::new(), |remedy| format!(": {remedy}"));
        let caution = format!("measured without {setting} ({cause}){remedy}");
        if !self.cautions.contains(&caution) {
            self.cautions.push(caution);
        }
        Ok(())
    }

    pub fn into_cautions(self) -> Vec<String> {
        self.cautions
    }
}

/// What a thread was granted.
pub struct Placed {
    /// Of the thread, or of its worker.
    pub id: Pid,
    pub priority: i32,
}

/// Gives the workers the ordinary policy back on drop. Gramine's threads spin for each other as it exits,
/// which never ends when they have one CPU and one real-time priority.
pub struct Demotion(pub Vec<Member>);

impl Drop for Demotion {
    fn drop(&mut self) {
        for thread in self.0.iter().flat_map(worker_threads) {
            let _ = realtime::schedule(thread, Policy::Other, 0);
        }
    }
}

fn worker_threads(member: &Member) -> Vec<Pid> {
    let family = member
        .worker
        .map(process::with_descendants)
        .unwrap_or_default();
    family.into_iter().flat_map(process::threads).collect()
}

/// A worker's own thread in the host is placed too, so that the pause between two chunks stays short.
pub fn place(plan: &Plan, members: &[Member], refusals: &mut Refusals) -> Result<Vec<Placed>> {
    let mut placed = Vec::new();
    for (member, wanted) in members.iter().zip(&plan.threads) {
        let mut threads = worker_threads(member);
        threads.push(member.thread);
        let schedule = |policy, priority| {
            let mut outcomes = threads
                .iter()
                .map(|&thread| realtime::schedule(thread, policy, priority));
            // A runtime's helper thread may have ended meanwhile.
            outcomes.find_map(|outcome| outcome.err().filter(|&error| error != Errno::ESRCH))
        };
        for &thread in &threads {
            if let Some(cpu) = wanted.cpu
                && let Err(error) = cpus::set_affinity(thread, &[cpu])
                && cpus::affinity(thread).is_ok()
            {
                return Err(error);
            }
        }
        let mut priority = wanted.priority;
        if let Some(error) = schedule(wanted.policy, priority) {
            let name = wanted.policy.name();
            if !wanted.policy.is_real_time() {
                bail!("the policy {name} was refused ({})", error.desc());
            }
            refusals.add(
                &format!("real-time priority {priority}"),
                "-p",
                error.desc(),
                Some(&format!(
                    "run as root or with CAP_SYS_NICE, or raise `ulimit -r` to {priority}"
                )),
            )?;
            schedule(Policy::Other, 0);
            priority = 0;
        }
        if member.worker.is_some() && priority > 0 {
            // Where that is allowed, so that it can enforce the time limit on a worker that spins.
            let _ = realtime::schedule(member.thread, wanted.policy, priority + 1);
        }
        placed.push(Placed {
            id: member.worker.unwrap_or(member.thread),
            priority,
        });
    }
    Ok(placed)
}

/// Unlocks this process's memory on drop. A worker's lock ends with the worker.
pub struct LockedMemory;

impl LockedMemory {
    pub fn new(
        plan: &Plan,
        instances: &[Box<dyn Instance>],
        refusals: &mut Refusals,
    ) -> Result<Self> {
        const SETTING: &str = "memory locking";
        let locked = Self;
        for instance in instances.iter().filter(|_| plan.lock_memory) {
            let outcome = instance.lock_memory();
            // A wrapper that only waits for the worker locks nothing.
            let processes = instance
                .process_id()
                .map_or(vec![getpid()], process::with_descendants);
            let holds = |&process: &Pid| status::bytes(process, "VmLck").unwrap_or(0) > 0;
            match outcome {
                Err(error) => {
                    let remedy = "run as root or with CAP_IPC_LOCK, or set `ulimit -l unlimited`";
                    // No privilege helps a runtime that lacks the call.
                    let cause = format!("{error:#}");
                    let remedy = cause.contains("mlockall").then_some(remedy);
                    refusals.add(SETTING, "-m", &cause, remedy)?;
                }
                Ok(()) if !processes.iter().any(holds) => {
                    let cause = "the runtime accepts mlockall and locks nothing";
                    refusals.add(SETTING, "-m", cause, None)?;
                }
                Ok(()) => {}
            }
        }
        Ok(locked)
    }
}

impl Drop for LockedMemory {
    fn drop(&mut self) {
        realtime::unlock_memory();
    }
}

/// Keeps the CPUs out of deep idle states until it is dropped, if this user may.
pub struct Wakefulness(io::Result<File>);

impl Wakefulness {
    pub fn request() -> Self {
        let opened = File::options().write(true).open(DMA_LATENCY);
        Self(opened.and_then(|mut file| file.write_all(&0i32.to_ne_bytes()).map(|()| file)))
    }

    /// cyclictest's line about it.
    pub fn line(&self) -> Option<String> {
        let held = self.0.is_ok();
        held.then(|| format!("# {DMA_LATENCY} set to 0us\n"))
    }

    pub(super) fn caution(&self) -> Option<String> {
        let cause = self.0.as_ref().err()?.kind();
        Some(format!(
            "measured without holding {DMA_LATENCY} ({cause}), so deep idle states may add to the latency"
        ))
    }
}
