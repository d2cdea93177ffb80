//! Priority, affinity, memory locking and idle states. The host sets them and reads them back, because
//! a library OS may accept such a call and do nothing.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::unistd::{Pid, getpid};

use sgx_bench_process::realtime::{self, Policy};
use sgx_bench_process::{cpus, process, status};
use sgx_bench_runtimes::Instance;

use super::plan::Plan;

const DMA_LATENCY: &str = "/dev/cpu_dma_latency";

/// The kernel's threads behind one measuring thread.
#[derive(Clone)]
pub struct KernelThreads {
    /// There is at least one.
    pub threads: Vec<Pid>,
    /// The worker that does the sleeping. All its threads get the same settings.
    pub worker: Option<Pid>,
}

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

/// Returns the workers to the ordinary policy on drop. When Gramine exits, its threads spin until the
/// others have finished, which never happens if they share a CPU and a real-time priority.
pub struct Demotion(pub Vec<KernelThreads>);

impl Drop for Demotion {
    fn drop(&mut self) {
        for thread in self.0.iter().flat_map(|one| worker_threads(one.worker)) {
            let _ = realtime::schedule(thread, Policy::Other, 0);
        }
    }
}

/// The threads of a worker and of its descendants.
pub fn worker_threads(worker: Option<Pid>) -> Vec<Pid> {
    let family = worker.map(process::with_descendants).unwrap_or_default();
    family.into_iter().flat_map(process::threads).collect()
}

/// Applies each thread's CPU, policy and priority. The host thread that drives a worker gets them too,
/// so that the pause between two calls stays short.
pub fn place(plan: &Plan, all: &[KernelThreads], refusals: &mut Refusals) -> Result<Vec<Placed>> {
    let mut placed = Vec::new();
    for (one, wanted) in all.iter().zip(&plan.threads) {
        let mut threads = worker_threads(one.worker);
        threads.extend(&one.threads);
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
        if one.worker.is_some() && priority > 0 {
            // A higher priority, if allowed, lets the host enforce the time limit on a spinning worker.
            let _ = realtime::schedule(one.threads[0], wanted.policy, priority + 1);
        }
        placed.push(Placed {
            id: one.worker.unwrap_or(one.threads[0]),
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

/// Keeps the CPUs out of deep idle states until it is dropped, if this user is allowed to.
pub enum LatencyTarget {
    Held { target_us: i32, _file: File },
    Refused(io::Error),
    NotRequested,
}

impl LatencyTarget {
    pub fn request(target_us: Option<i32>) -> Self {
        let hold = |target_us: i32| {
            let mut file = File::options().write(true).open(DMA_LATENCY)?;
            file.write_all(&target_us.to_ne_bytes())?;
            Ok(Self::Held {
                target_us,
                _file: file,
            })
        };
        target_us.map_or(Self::NotRequested, |us| {
            hold(us).unwrap_or_else(Self::Refused)
        })
    }

    /// cyclictest's line about it, or nothing.
    pub fn line(&self) -> String {
        match self {
            Self::Held { target_us, .. } => format!("# {DMA_LATENCY} set to {target_us}us\n"),
            _ => String::new(),
        }
    }

    pub fn caution(&self) -> Option<String> {
        let how = match self {
            Self::Held { target_us: 0, .. } => return None,
            Self::Held { target_us, .. } => format!("with {DMA_LATENCY} at {target_us} us"),
            Self::Refused(error) => format!("without holding {DMA_LATENCY} ({})", error.kind()),
            Self::NotRequested => format!("without holding {DMA_LATENCY}"),
        };
        Some(format!(
            "measured {how}, so idle states may add to the latency"
        ))
    }
}
