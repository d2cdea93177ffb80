//! The runtime that is measured, and preparing the threads' jobs in it.

use anyhow::{Context, Result, bail};
use nix::unistd::Pid;
use sgx_bench_process::interrupt;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_runtimes::{Instance, Job, Place, Runtime, Work};
use sgx_bench_worker::modifiers::{OWN_THREAD, REALTIME_CLOCK};

use super::plan::Plan;
use super::reading;
use super::schedule::ThreadPlan;
use super::settings::{KernelThreads, worker_threads};

/// A runtime that has been started.
pub struct Subject<'a> {
    runtime: &'a dyn Runtime,
    pub info: RuntimeInfo,
    note: Option<String>,
}

/// What one thread of this process runs.
pub struct Jobs {
    /// One job, or one for each thread of a shared worker.
    pub jobs: Vec<Box<dyn Job>>,
    pub worker: Option<Pid>,
    /// The worker's threads that run the jobs after the first.
    pub further_threads: Vec<KernelThreads>,
}

pub struct Prepared {
    pub jobs: Vec<Jobs>,
    pub instances: Vec<Box<dyn Instance>>,
    pub clock_resolution_ns: Option<u64>,
    /// What a reader of the figures must know about the runtime.
    pub cautions: Vec<String>,
}

impl<'a> Subject<'a> {
    pub fn start(runtime: &'a dyn Runtime, plan: &Plan) -> Result<Self> {
        let context = || format!("cannot run {}", runtime.name());
        let info = runtime.start().with_context(context)?;
        let work = Work::Task(reading::task(plan, &plan.threads[0]));
        let needs = plan.needs(runtime.place());
        if let Some(reason) = runtime.refusal(&work, &needs) {
            let options = "-v, -b, -A, --secaligned and --spike need single wake-ups, but ";
            let options = plan.samples_per_call().map_or("", |_| options);
            bail!("{}: {options}{reason}", context());
        }
        // A later note would describe the round trip to the worker, which is no part of a latency.
        let note = runtime.note(&needs);
        Ok(Self {
            runtime,
            info,
            note,
        })
    }

    pub fn prepare(&self, plan: &Plan) -> Result<Prepared> {
        let needs = plan.needs(self.runtime.place());
        let open = || {
            interrupt::check()?;
            self.runtime.open(&needs)
        };
        let in_worker = self.runtime.place() == Place::Worker;
        if plan.flags.clock == 1 && !in_worker {
            sgx_bench_outside::clock::use_realtime();
        }
        self.runtime.stage(&needs)?;
        let mut instances = vec![open()?];
        let mut all: Vec<Jobs> = Vec::new();
        let mut cautions = self.cautions(plan);
        // The WebAssembly module has no threads.
        let shares_worker = in_worker && plan.one_worker && !self.is_interpreter();
        if in_worker && plan.one_worker && !shares_worker && plan.threads.len() > 1 {
            cautions.push("each thread ran in a process of its own".into());
        }
        for (index, thread) in plan.threads.iter().enumerate() {
            if shares_worker && index > 0 {
                self.add_thread(&*instances[0], plan, thread, &mut all[0])?;
                continue;
            }
            if in_worker && index > 0 {
                instances.push(open()?);
            }
            let instance = &*instances[instances.len() - 1];
            all.push(Jobs {
                jobs: vec![self.job(instance, plan, thread, "")?],
                worker: instance.process_id(),
                further_threads: Vec::new(),
            });
        }
        Ok(Prepared {
            clock_resolution_ns: reading::clock_resolution_ns(&*instances[0])?,
            jobs: all,
            instances,
            cautions,
        })
    }

    fn job(
        &self,
        instance: &dyn Instance,
        plan: &Plan,
        thread: &ThreadPlan,
        modifier: &str,
    ) -> Result<Box<dyn Job>> {
        let mut task = reading::task(plan, thread);
        if plan.flags.clock == 0 || self.runtime.place() != Place::Worker {
            task.name.insert_str(0, modifier);
            return instance.prepare(&Work::Task(task));
        }
        if self.is_interpreter() {
            bail!("the WebAssembly module has only the monotonic clock: leave -c out");
        }
        task.name = format!("{modifier}{REALTIME_CLOCK}{}", task.name);
        let job = instance.prepare(&Work::Task(task));
        job.with_context(|| format!("{} cannot use -c 1", self.info.name))
    }

    /// Starts one more thread in a worker. A library OS hides its threads' real ids, so the host finds
    /// them by comparing the worker's threads before and after.
    fn add_thread(
        &self,
        instance: &dyn Instance,
        plan: &Plan,
        thread: &ThreadPlan,
        shared: &mut Jobs,
    ) -> Result<()> {
        let (name, count) = (&self.info.name, plan.threads.len());
        let problem = format!(
            "cannot run {count} threads in one worker of {name}: measure on fewer CPUs, or raise --libos-threads"
        );
        let before = worker_threads(shared.worker);
        let job = self.job(instance, plan, thread, OWN_THREAD);
        shared.jobs.push(job.context(problem)?);
        let mut threads = worker_threads(shared.worker);
        threads.retain(|thread| !before.contains(thread));
        if threads.is_empty() {
            bail!("the worker's new thread is not visible to the host, so it cannot be pinned");
        }
        shared.further_threads.push(KernelThreads {
            threads,
            worker: None,
        });
        Ok(())
    }

    fn is_interpreter(&self) -> bool {
        self.info.kind == RuntimeKind::Interpreter
    }

    fn cautions(&self, plan: &Plan) -> Vec<String> {
        let evicts = self.info.kind == RuntimeKind::Hardware && plan.flags.mlockall;
        let unpinned = "locking memory does not pin EPC pages: the kernel may still evict them";
        let interprets = "these figures include the cost of interpreting WebAssembly";
        let cautions = [
            evicts.then_some(unpinned),
            self.is_interpreter().then_some(interprets),
            self.note.as_deref(),
        ];
        cautions.into_iter().flatten().map(String::from).collect()
    }
}
