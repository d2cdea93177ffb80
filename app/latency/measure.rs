//! One measurement: set the threads up, run them under a load, and collect what they measured.

use std::collections::HashSet;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use sgx_bench_machine::{Facts, numa_node};
use sgx_bench_process::held_signals::HeldSignals;
use sgx_bench_process::realtime;
use sgx_bench_process::streams::tell;
use sgx_bench_record::RuntimeKind;
use sgx_bench_runtimes::Scratch;
use sgx_bench_series::histogram::Notes;

use super::console::Console;
use super::load::Stress;
use super::plan::Plan;
use super::settings::{LatencyTarget, Settings};
use super::stressor::Stressor;
use super::subject::Subject;
use super::threads::{Figures, Threads};

/// How often the main thread checks the others and the load.
const TICK: Duration = Duration::from_millis(100);

/// What all measurements of a command share.
pub struct Session<'a> {
    plan: &'a Plan,
    scratch: &'a Scratch,
    facts: Facts,
    told: HashSet<String>,
    pub latency_target: LatencyTarget,
    pub console: Console,
}

impl<'a> Session<'a> {
    pub fn begin(plan: &'a Plan, scratch: &'a Scratch) -> Self {
        tell(match realtime::is_preempt_rt() {
            true => "The kernel is PREEMPT_RT.",
            false => "The kernel is not PREEMPT_RT, so expect occasional long latencies.",
        });
        Self {
            plan,
            scratch,
            facts: Facts::collect(),
            told: HashSet::new(),
            latency_target: LatencyTarget::request(&plan.flags),
            console: Console::default(),
        }
    }

    /// Returns the figures, and when the run started. Once a wake-up has been measured, no failure or
    /// interruption makes this return an error.
    pub fn measure(&mut self, subject: &Subject, stress: &Stress) -> Result<(Figures, SystemTime)> {
        let (plan, kind) = (self.plan, subject.info.kind);
        let prepared = subject.prepare(plan)?;
        let (signals, status_requests) = (HeldSignals::new()?, status_requests()?);
        let mut threads = Threads::spawn(plan, prepared.jobs, self.console.is_live)?;
        let settings = Settings::apply(plan, &threads.in_kernel, &prepared.instances)?;
        threads.figures.statuses = settings.statuses.clone();
        let mut cautions = settings.cautions.clone();
        cautions.extend(self.latency_target.caution.clone());
        cautions.extend([prepared.cautions, stress.cautions.clone()].concat());
        let mut notes = Notes {
            runtime: Some(subject.info.name.clone()),
            load: Some(stress.load.name().into()),
            load_command: stress.description(),
            preset: stress.preset.map(String::from),
            // Whether a wrapper simulates is unknown.
            simulated: (kind != RuntimeKind::Wrapper).then_some(kind == RuntimeKind::Simulated),
            cpu: Some(self.facts.cpu.clone()),
            kernel: self.facts.kernel.clone(),
            preempt_rt: Some(realtime::is_preempt_rt()),
            clock_resolution_ns: prepared.clock_resolution_ns,
            cautions,
            ..Notes::default()
        };
        self.introduce(&subject.info.name, &notes);
        let stressor = Stressor::start(stress, self.scratch)?;

        let (started, start) = (SystemTime::now(), Instant::now());
        let is_interrupted = |within| signals.came_within(within).unwrap_or(true);
        let mut stopped = is_interrupted(Duration::ZERO) || !stressor.is_running();
        if !stopped {
            threads.start();
        }
        while !stopped && !threads.are_done(start) && stressor.is_running() {
            if let Ok(Some(_)) = status_requests.read_signal() {
                let text = "# Status at the last checkpoint:\n".to_owned();
                tell((text + &threads.figures.status_lines()).trim_end());
            }
            stopped = !self.console.update(plan, &mut threads.figures) || is_interrupted(TICK);
        }
        let (mut figures, end) = threads.stop();
        figures.failure = figures.failure.or(stressor.end().err());
        if figures.is_empty()
            && let Some(error) = figures.failure
        {
            return Err(error);
        }

        let has_end = plan.duration < Duration::MAX || plan.flags.loops > 0;
        notes.incomplete = match (&figures.failure, figures.events.first_break) {
            (Some(error), _) => Some(format!("the run failed: {error:#}")),
            (None, Some(event)) => Some(format!(
                "-b stopped the run at a latency of {} {} in thread {}",
                event.latency, figures.histogram.unit, event.thread
            )),
            (None, None) => (stopped && has_end).then(|| "the run was interrupted".into()),
        };
        notes.duration_seconds = Some((end - start).as_millis() as f64 / 1000.0);
        figures.histogram.notes = notes;
        for (thread, wanted) in figures.histogram.threads.iter_mut().zip(&plan.threads) {
            // So that all outputs start from the same value.
            thread.avg = thread.rounded_avg();
            thread.cycles.get_or_insert(0);
            thread.cpu = wanted.cpu.map(|cpu| cpu as u32);
            thread.node = wanted.cpu.and_then(numa_node);
        }
        Ok((figures, started))
    }

    /// The runs of a matrix do not repeat each other's messages.
    fn introduce(&mut self, name: &str, notes: &Notes) {
        let mut messages = Vec::from_iter(notes.cautions.iter().map(|c| format!("warning: {c}")));
        messages.push(match notes.clock_resolution_ns {
            Some(step) => format!("The clock in {name} has a resolution of {step} ns."),
            None => format!("The clock in {name} is too coarse to show any latency."),
        });
        let simulated =
            format!("The figures of {name} are simulated. They are not hardware costs.");
        messages.extend((notes.simulated == Some(true)).then_some(simulated));
        messages.retain(|message| self.told.insert(message.clone()));
        messages.iter().for_each(tell);
    }
}

/// cyclictest's users send SIGUSR1 to see its status. That must not end the process, nor must SIGUSR2.
fn status_requests() -> Result<SignalFd> {
    let signals = SigSet::from_iter([Signal::SIGUSR1, Signal::SIGUSR2]);
    signals.thread_block()?;
    let flags = SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK;
    Ok(SignalFd::with_flags(&signals, flags)?)
}
