//! Priority, affinity, memory locking and idle states. The host sets them and reads them back, because
//! a library OS may accept such a call and do nothing.

use std::fs::File;
use std::io::Write;

use anyhow::{Result, bail, ensure};
use nix::errno::Errno;
use nix::unistd::{Pid, getpid};
use sgx_bench_process::realtime::{self, Policy};
use sgx_bench_process::{cpus, process, status};
use sgx_bench_runtimes::Instance;
use sgx_bench_series::histogram::Status;

use super::flags::Flags;
use super::plan::Plan;
use super::schedule::ThreadPlan;

const DMA_LATENCY: &str = "/dev/cpu_dma_latency";
const PRETENDS: &str = "the runtime accepts mlockall and locks nothing";

/// The kernel's threads behind one measuring thread.
pub struct KernelThreads {
    /// There is at least one.
    pub threads: Vec<Pid>,
    /// The worker that does the sleeping. All its threads get the same settings.
    pub worker: Option<Pid>,
}

/// The threads of a worker and of its descendants.
pub fn worker_threads(worker: Option<Pid>) -> Vec<Pid> {
    let family = worker.map(process::with_descendants).unwrap_or_default();
    family.into_iter().flat_map(process::threads).collect()
}

/// The settings of one measurement, which last until it is dropped.
#[derive(Default)]
pub struct Settings {
    strict: bool,
    workers: Vec<Pid>,
    /// What each thread was granted.
    pub statuses: Vec<Status>,
    /// What was refused.
    pub cautions: Vec<String>,
}

impl Settings {
    pub fn apply(
        plan: &Plan,
        all: &[KernelThreads],
        instances: &[Box<dyn Instance>],
    ) -> Result<Self> {
        let mut settings = Self::default();
        settings.strict = plan.strict;
        settings.workers = all.iter().filter_map(|one| one.worker).collect();
        for (one, wanted) in all.iter().zip(&plan.threads) {
            settings.place(one, wanted)?;
        }
        for instance in instances.iter().filter(|_| plan.flags.mlockall) {
            settings.lock_memory(&**instance)?;
        }
        if let Some(cpus) = &plan.main_cpus {
            cpus::set_affinity(cpus::THIS_THREAD, cpus)?;
        }
        Ok(settings)
    }

    /// `remedy` is empty if there is none.
    fn refused(&mut self, setting: &str, flag: &str, cause: &str, remedy: &str) -> Result<()> {
        let [colon, or] = if remedy.is_empty() {
            ["", ""]
        } else {
            [": ", ", or "]
        };
        ensure!(
            !self.strict,
            "{setting} was refused ({cause}): {remedy}{or}leave {flag} out"
        );
        let caution = format!("measured without {setting} ({cause}){colon}{remedy}");
        if !self.cautions.contains(&caution) {
            self.cautions.push(caution);
        }
        Ok(())
    }

    /// Applies a thread's CPU, policy and priority. The host thread that drives a worker gets them too,
    /// so that the pause between two calls stays short.
    fn place(&mut self, one: &KernelThreads, wanted: &ThreadPlan) -> Result<()> {
        let threads = [worker_threads(one.worker), one.threads.clone()].concat();
        // A runtime's helper thread may have ended meanwhile.
        let schedule = |policy, priority| {
            let error = |&thread: &Pid| realtime::schedule(thread, policy, priority).err();
            threads
                .iter()
                .filter_map(error)
                .find(|&e| e != Errno::ESRCH)
        };
        for &thread in &threads {
            if let Some(cpu) = wanted.cpu
                && let Err(error) = cpus::set_affinity(thread, &[cpu])
                && cpus::affinity(thread).is_ok()
            {
                return Err(error);
            }
        }
        let (policy, mut priority) = (wanted.policy, wanted.priority);
        if let Some(cause) = schedule(policy, priority).map(Errno::desc) {
            if !policy.is_real_time() {
                bail!("the policy {} was refused ({cause})", policy.name());
            }
            let remedy =
                format!("run as root or with CAP_SYS_NICE, or raise `ulimit -r` to {priority}");
            let setting = format!("real-time priority {priority}");
            self.refused(&setting, "-p", cause, &remedy)?;
            schedule(Policy::Other, 0);
            priority = 0;
        }
        if one.worker.is_some() && priority > 0 {
            // A higher priority, if allowed, lets the host enforce the time limit on a spinning worker.
            let _ = realtime::schedule(one.threads[0], policy, priority + 1);
        }
        self.statuses.push(Status {
            index: self.statuses.len(),
            tid: one.worker.unwrap_or(one.threads[0]).as_raw(),
            priority,
            interval_us: wanted.interval.as_micros() as u64,
        });
        Ok(())
    }

    fn lock_memory(&mut self, instance: &dyn Instance) -> Result<()> {
        // A wrapper that only waits for the worker locks nothing.
        let family = instance.process_id().map(process::with_descendants);
        let holds = |&process: &Pid| status::bytes(process, "VmLck") > Some(0);
        let cause = match instance.lock_memory() {
            Ok(()) if family.unwrap_or(vec![getpid()]).iter().any(holds) => return Ok(()),
            Ok(()) => return self.refused("memory locking", "-m", PRETENDS, ""),
            Err(error) => format!("{error:#}"),
        };
        // No privilege helps a runtime that lacks the call.
        let remedy = match cause.contains("mlockall") {
            true => "run as root or with CAP_IPC_LOCK, or set `ulimit -l unlimited`",
            false => "",
        };
        self.refused("memory locking", "-m", &cause, remedy)
    }
}

impl Drop for Settings {
    fn drop(&mut self) {
        // A worker's lock ends with the worker.
        realtime::unlock_memory();
        // When Gramine exits, its threads spin until the others have finished, which never happens if
        // they share a CPU and a real-time priority.
        for thread in self.workers.iter().flat_map(|&id| worker_threads(Some(id))) {
            let _ = realtime::schedule(thread, Policy::Other, 0);
        }
    }
}

/// Keeps the CPUs out of deep idle states until it is dropped, if this user is allowed to.
#[derive(Default)]
pub struct LatencyTarget {
    _file: Option<File>,
    /// cyclictest's line about it, or nothing.
    pub line: String,
    pub caution: Option<String>,
}

impl LatencyTarget {
    pub fn request(flags: &Flags) -> Self {
        let (mut target, us) = (Self::default(), flags.latency.max(0));
        let hold = || {
            let mut file = File::options().write(true).open(DMA_LATENCY)?;
            file.write_all(&us.to_ne_bytes()).map(|()| file)
        };
        let how = match (!flags.default_system).then(hold) {
            None => Some(format!("without holding {DMA_LATENCY}")),
            Some(Err(error)) => Some(format!("without holding {DMA_LATENCY} ({})", error.kind())),
            Some(Ok(file)) => {
                target._file = Some(file);
                target.line = format!("# {DMA_LATENCY} set to {us}us\n");
                (us > 0).then(|| format!("with {DMA_LATENCY} at {us} us"))
            }
        };
        target.caution =
            how.map(|how| format!("measured {how}, so idle states may add to the latency"));
        target
    }
}
