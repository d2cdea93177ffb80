//! One measurement: set the threads up, run them under a load, and collect what they measured.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Error, Result};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use sgx_bench_machine::Facts;
use sgx_bench_process::held_signals::HeldSignals;
use sgx_bench_process::streams::tell;
use sgx_bench_process::{cpus, realtime};
use sgx_bench_record::RuntimeKind;
use sgx_bench_series::histogram::{Histogram, Notes, Status, Thread};

use super::console::{self, Console};
use super::events::Events;
use super::load::Stress;
use super::plan::Plan;
use super::settings::{self, Demotion, LatencyTarget, LockedMemory, Placed, Refusals};
use super::stressor::Stressor;
use super::subject::Subject;
use super::threads::Threads;

/// How often the main thread checks the others and the load.
const TICK: Duration = Duration::from_millis(100);

/// What all measurements of a command share.
pub struct Session<'a> {
    pub plan: &'a Plan,
    pub latency_target: LatencyTarget,
    /// The stressors' working folder.
    scratch: &'a Path,
    facts: Facts,
    told: RefCell<HashSet<String>>,
}

pub struct Measured {
    pub histogram: Histogram,
    pub statuses: Vec<Status>,
    pub events: Events,
    pub started: SystemTime,
    pub ended: SystemTime,
    /// What ended the run early. The figures are then marked incomplete.
    pub failure: Option<Error>,
}

impl<'a> Session<'a> {
    pub fn begin(plan: &'a Plan, scratch: &'a Path) -> Self {
        tell(if realtime::is_preempt_rt() {
            "The kernel is PREEMPT_RT."
        } else {
            "The kernel is not PREEMPT_RT, so expect occasional long latencies."
        });
        Self {
            plan,
            latency_target: LatencyTarget::request(plan.latency_target_us),
            scratch,
            facts: Facts::collect(),
            told: RefCell::default(),
        }
    }

    /// Keeps the runs of a matrix from repeating each other's messages.
    fn tell_once(&self, message: String) {
        if self.told.borrow_mut().insert(message.clone()) {
            tell(message);
        }
    }

    fn introduce(&self, subject: &Subject, clock_resolution_ns: Option<u64>) {
        let name = &subject.info.name;
        self.tell_once(match clock_resolution_ns {
            Some(step) => format!("The clock in {name} has a resolution of {step} ns."),
            None => format!("The clock in {name} is too coarse to show any latency."),
        });
        if subject.info.kind == RuntimeKind::Simulated {
            self.tell_once(format!(
                "The figures of {name} are simulated. They are not hardware costs."
            ));
        }
    }

    /// Once a wake-up has been measured, no failure or interruption makes this return an error.
    pub fn measure(
        &self,
        subject: &Subject,
        stress: &Stress,
        console: &mut Console,
    ) -> Result<Measured> {
        let plan = self.plan;
        let prepared = subject.prepare(plan)?;
        let (signals, status_requests) = (HeldSignals::new()?, status_requests()?);
        let mut threads = Threads::spawn(plan, prepared.jobs, console.is_live())?;
        let mut refusals = Refusals::new(plan.strict);
        let _demotion = Demotion(threads.in_kernel.clone());
        let placed = settings::place(plan, &threads.in_kernel, &mut refusals)?;
        let _locked = LockedMemory::new(plan, &prepared.instances, &mut refusals)?;
        if let Some(cpus) = &plan.main_cpus {
            cpus::set_affinity(cpus::THIS_THREAD, cpus)?;
        }
        let mut cautions = refusals.into_cautions();
        cautions.extend(self.latency_target.caution());
        cautions.extend(prepared.cautions);
        cautions.extend(stress.cautions.clone());
        for caution in &cautions {
            self.tell_once(format!("warning: {caution}"));
        }
        self.introduce(subject, prepared.clock_resolution_ns);
        let stressor = Stressor::start(stress, self.scratch)?;

        let (started, start) = (SystemTime::now(), Instant::now());
        let is_interrupted = |within| signals.came_within(within).unwrap_or(true);
        let mut stopped = is_interrupted(Duration::ZERO);
        if !stopped {
            threads.start();
        }
        while !stopped && !threads.are_done() && stressor.check().is_ok() {
            let statuses = statuses(plan, &threads, &placed);
            if let Ok(Some(_)) = status_requests.read_signal() {
                console::tell_status(plan, &statuses);
            }
            stopped = !console.update(&statuses, &mut threads.events) || is_interrupted(TICK);
        }
        let ran_for = threads.stop().saturating_duration_since(start);
        let mut failure = threads.failure.take().or(stressor.check().err());
        drop(stressor);
        let is_empty = threads.readings.iter().all(|one| one.cycles() == 0);
        if let Some(error) = failure.take_if(|_| is_empty) {
            return Err(error);
        }

        let has_end = plan.duration.is_some() || plan.loops.is_some();
        let incomplete = match (&failure, threads.events.first_break) {
            (Some(error), _) => Some(format!("the run failed: {error:#}")),
            (None, Some(event)) => Some(format!(
                "-b stopped the run at a latency of {} {} in thread {}",
                event.latency, plan.unit, event.thread
            )),
            (None, None) => (stopped && has_end).then(|| "the run was interrupted".into()),
        };
        let kind = subject.info.kind;
        let notes = Notes {
            runtime: Some(subject.info.name.clone()),
            load: Some(stress.load.name().into()),
            load_command: stress.description(),
            preset: stress.preset.map(|preset| preset.name().into()),
            // Whether a wrapper simulates is unknown.
            simulated: (kind != RuntimeKind::Wrapper).then_some(kind == RuntimeKind::Simulated),
            cpu: Some(self.facts.cpu.clone()),
            kernel: self.facts.kernel.clone(),
            preempt_rt: Some(realtime::is_preempt_rt()),
            duration_seconds: Some(ran_for.as_secs_f64()),
            clock_resolution_ns: prepared.clock_resolution_ns,
            incomplete,
            cautions,
        };
        let each = threads.readings.iter().zip(&plan.threads);
        Ok(Measured {
            histogram: Histogram {
                unit: plan.unit,
                limit: plan.buckets,
                threads: each
                    .map(|(reading, thread)| on_cpu(reading.thread(), thread.cpu))
                    .collect(),
                notes,
                ..Histogram::default()
            },
            statuses: statuses(plan, &threads, &placed),
            events: threads.events.clone(),
            started,
            ended: started + ran_for,
            failure,
        })
    }
}

/// cyclictest's users send SIGUSR1 to see its status. That must not end the process, nor must SIGUSR2.
fn status_requests() -> Result<SignalFd> {
    let signals = SigSet::from_iter([Signal::SIGUSR1, Signal::SIGUSR2]);
    signals.thread_block()?;
    let flags = SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK;
    Ok(SignalFd::with_flags(&signals, flags)?)
}

fn statuses(plan: &Plan, threads: &Threads, placed: &[Placed]) -> Vec<Status> {
    let status = |(index, placed): (usize, &Placed)| Status {
        index,
        tid: placed.id.as_raw(),
        priority: placed.priority,
        interval_us: plan.threads[index].interval.as_micros() as u64,
        ..threads.readings[index].status()
    };
    placed.iter().enumerate().map(status).collect()
}

fn on_cpu(thread: Thread, cpu: Option<usize>) -> Thread {
    let node = |cpu| {
        let entries = std::fs::read_dir(format!("/sys/devices/system/cpu/cpu{cpu}")).ok()?;
        let mut names = entries.flatten().map(|entry| entry.file_name());
        names.find_map(|name| name.to_str()?.strip_prefix("node")?.parse().ok())
    };
    Thread {
        cpu: cpu.map(|cpu| cpu as u32),
        node: cpu.and_then(node),
        ..thread
    }
}
