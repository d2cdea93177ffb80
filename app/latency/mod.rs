//! Wake-up latency: periodic threads in one runtime and under one load, as cyclictest measures it.

pub mod guard;
pub mod matrix;
pub mod output;
mod plan;
mod reading;
mod settings;
mod stress;
mod threads;

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use nix::unistd::Pid;
use sgx_bench_record::{RuntimeInfo, RuntimeKind};
use sgx_bench_series::histogram::{Histogram, Notes, Status, Thread};

pub use plan::{Flags, Plan};
use reading::Reading;
pub use settings::Wakefulness;
use settings::{Demotion, LockedMemory, Refusals};
use sgx_bench_host::held_signals::HeldSignals;
use sgx_bench_host::streams::{tell, warn};
use sgx_bench_host::{interrupt, realtime};
use sgx_bench_runtimes::{Instance, Place, Runtime, Work};
pub use stress::Load;
use stress::Stressor;
use threads::Threads;

/// How often the main thread looks at the others and the stressor.
const TICK: Duration = Duration::from_millis(100);

/// A runtime that has been started.
pub struct Subject<'a> {
    runtime: &'a dyn Runtime,
    info: RuntimeInfo,
    note: Option<String>,
}

pub struct Measured {
    pub histogram: Histogram,
    pub statuses: Vec<Status>,
    pub started: SystemTime,
    pub ended: SystemTime,
}

/// Is shown the threads' states while they run.
pub type Watcher<'a> = &'a mut dyn FnMut(&[Status]) -> Result<()>;

pub fn tell_kernel() {
    tell(if realtime::is_preempt_rt() {
        "The kernel is PREEMPT_RT."
    } else {
        "The kernel is not PREEMPT_RT, so expect a long tail."
    });
}

impl<'a> Subject<'a> {
    pub fn start(runtime: &'a dyn Runtime, plan: &Plan) -> Result<Self> {
        let context = || format!("cannot run {}", runtime.name());
        let info = runtime.start().with_context(context)?;
        let work = Work::Task(plan.task(&plan.threads[0]));
        if let Some(reason) = runtime.refusal(&work, &plan.needs(runtime.place())) {
            bail!("{}: {reason}", context());
        }
        // Now, as a later one would tell of the channel, which is no part of a latency.
        let note = runtime.note(&plan.needs(runtime.place()));
        Ok(Self {
            runtime,
            info,
            note,
        })
    }

    /// After an interruption it returns what was measured until then.
    pub fn measure(
        &self,
        plan: &Plan,
        load: Load,
        wakefulness: &Wakefulness,
        mut watcher: Option<Watcher>,
    ) -> Result<Measured> {
        let instances = self.open(plan)?;
        let clock_resolution_ns = reading::clock_resolution_ns(&*instances[0])?;
        let mut jobs = Vec::new();
        for (thread, instance) in plan.threads.iter().zip(instances.iter().cycle()) {
            let job = instance.prepare(&Work::Task(plan.task(thread)))?;
            jobs.push((job, instance.process_id()));
        }

        let signals = HeldSignals::new()?;
        let mut threads = Threads::spawn(plan, jobs, watcher.is_some())?;
        let mut refusals = Refusals::new(plan.insists);
        let _demotion = Demotion(threads.members());
        let placed = settings::place(plan, &threads.members(), &mut refusals)?;
        let _locked = LockedMemory::new(plan, &instances, &mut refusals)?;
        let mut cautions = refusals.into_cautions();
        cautions.extend(wakefulness.caution());
        cautions.extend(self.caution(plan));
        cautions.extend(self.note.clone());
        cautions.iter().for_each(warn);
        self.introduce(clock_resolution_ns);
        let mut stressor = Stressor::start(load, &plan.cpus())?;

        let (started, start) = (SystemTime::now(), Instant::now());
        let statuses = |threads: &Threads| -> Vec<Status> {
            let each = threads.readings().zip(&placed).zip(&plan.threads);
            each.enumerate()
                .map(|(index, ((reading, placed), thread))| Status {
                    index,
                    tid: placed.id.as_raw(),
                    priority: placed.priority,
                    interval_us: thread.interval.as_micros() as u64,
                    ..reading.status()
                })
                .collect()
        };
        if !signals.came_within(Duration::ZERO)? {
            threads.release();
        }
        while !threads.are_done()? && !signals.came_within(TICK)? {
            stressor.as_mut().map_or(Ok(()), Stressor::check)?;
            if let Some(watcher) = &mut watcher {
                watcher(&statuses(&threads))?;
            }
        }
        let ran_for = threads.stop()?.unwrap_or_else(Instant::now) - start;
        stressor.as_mut().map_or(Ok(()), Stressor::check)?;

        let each = threads.readings().zip(&plan.threads);
        let histogram = Histogram {
            unit: plan.unit,
            limit: plan.buckets,
            threads: each
                .map(|(reading, thread)| on_cpu(reading, thread.cpu))
                .collect(),
            notes: Notes {
                runtime: Some(self.info.name.clone()),
                load: Some(load.name().into()),
                // Of a wrapper the suite cannot tell.
                simulated: (self.info.kind != RuntimeKind::Wrapper)
                    .then_some(self.info.kind == RuntimeKind::Simulated),
                duration_seconds: Some(ran_for.as_secs_f64()),
                clock_resolution_ns,
                cautions,
            },
            ..Histogram::default()
        };
        Ok(Measured {
            histogram,
            statuses: statuses(&threads),
            started,
            ended: started + ran_for,
        })
    }

    /// One instance for all threads, or for each a worker, which has only one.
    fn open(&self, plan: &Plan) -> Result<Vec<Box<dyn Instance>>> {
        let place = self.runtime.place();
        let count = match place {
            Place::InProcess => 1,
            Place::Worker => plan.threads.len(),
        };
        let needs = plan.needs(place);
        self.runtime.stage(&needs)?;
        (0..count)
            .map(|_| {
                interrupt::check()?;
                self.runtime.open(&needs)
            })
            .collect()
    }

    fn caution(&self, plan: &Plan) -> Option<String> {
        match self.info.kind {
            RuntimeKind::Hardware if plan.lock_memory => Some(
                "locking memory does not pin EPC pages: the kernel may still evict them".into(),
            ),
            RuntimeKind::Interpreter => {
                Some("these are an interpreter's figures, and hold the cost of interpreting".into())
            }
            _ => None,
        }
    }

    fn introduce(&self, clock_resolution_ns: Option<u64>) {
        let name = &self.info.name;
        tell(match clock_resolution_ns {
            Some(step) => format!("The clock in {name} has a resolution of {step} ns."),
            None => format!("The clock in {name} is too coarse to show any lateness."),
        });
        if self.info.kind == RuntimeKind::Simulated {
            tell(format_args!(
                "Figures of {name} are simulated. They are not hardware costs."
            ));
        }
    }
}

fn on_cpu(reading: &Reading, cpu: Option<usize>) -> Thread {
    let node = |cpu| {
        let entries = std::fs::read_dir(format!("/sys/devices/system/cpu/cpu{cpu}")).ok()?;
        entries.flatten().find_map(|entry| {
            entry
                .file_name()
                .to_str()?
                .strip_prefix("node")?
                .parse()
                .ok()
        })
    };
    Thread {
        cpu: cpu.map(|cpu| cpu as u32),
        node: cpu.and_then(node),
        ..reading.thread.clone()
    }
}

/// A measuring thread as the kernel knows it.
#[derive(Clone, Copy)]
struct Member {
    thread: Pid,
    /// The process that sleeps in its stead.
    worker: Option<Pid>,
}
