//! Starting and stopping the measuring threads, and collecting their figures.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sgx_bench_process::{cpus, process};

use super::events::Events;
use super::plan::{CHUNK, Plan};
use super::reading::Reading;
use super::settings::KernelThreads;
use super::subject::Jobs;
use super::timer::{LONG_INTERVAL, Message, Timer};

/// Small, because locking memory makes all of it resident.
const STACK_BYTES: usize = 512 << 10;
const ENDED_EARLY: &str = "a measuring thread ended early";

struct Running {
    worker: Option<Pid>,
    interval: Duration,
    handle: JoinHandle<()>,
    start: Option<Sender<()>>,
    messages: Receiver<Result<Message>>,
    ended: Option<Instant>,
}

pub struct Threads {
    plan: Arc<Plan>,
    running: Vec<Running>,
    stop: Arc<AtomicBool>,
    started: Option<Instant>,
    /// For each of the plan's threads, the threads that must get its settings.
    pub in_kernel: Vec<KernelThreads>,
    /// For each of the plan's threads, the figures that it sent last.
    pub readings: Vec<Reading>,
    pub events: Events,
    /// The first failure of a thread.
    pub failure: Option<Error>,
}

impl Threads {
    /// Creates the threads, which then wait for [`Threads::start`].
    pub fn spawn(plan: &Plan, jobs: Vec<Jobs>, live: bool) -> Result<Self> {
        let mut threads = Self {
            plan: Arc::new(plan.clone()),
            running: Vec::new(),
            stop: Arc::default(),
            started: None,
            in_kernel: Vec::new(),
            readings: vec![Reading::none(); plan.threads.len()],
            events: Events::new(plan),
            failure: None,
        };
        let (measuring, mut shared_cpus) = (Arc::new(()), HashMap::new());
        // The scheduler keeps unpinned threads apart as long as there are enough CPUs.
        let is_crowded = plan.threads.len() > cpus::allowed().len();
        for jobs in jobs {
            let index = threads.in_kernel.len();
            let thread = &plan.threads[index];
            let cpu = thread.cpu.unwrap_or(if is_crowded { 0 } else { index });
            let ((sender, messages), (start, started)) = (channel(), channel());
            let mut timer = Timer {
                plan: threads.plan.clone(),
                index,
                jobs: jobs.jobs,
                live,
                stop: threads.stop.clone(),
                cpu: Arc::clone(shared_cpus.entry(cpu).or_default()),
                measuring: Arc::downgrade(&measuring),
                messages: sender,
            };
            let measuring = (thread.interval <= LONG_INTERVAL).then(|| measuring.clone());
            let handle = thread::Builder::new()
                .name("latency".into())
                .stack_size(STACK_BYTES)
                .spawn(move || {
                    let outcome = timer.run(started, measuring);
                    let _ = timer.messages.send(outcome.map(Message::Done));
                })
                .context("cannot start a thread")?;
            let Some(Message::Ready(id)) = messages.recv().ok().transpose()? else {
                bail!(ENDED_EARLY);
            };
            threads.in_kernel.push(KernelThreads {
                threads: vec![id],
                worker: jobs.worker,
            });
            threads.in_kernel.extend(jobs.further_threads);
            threads.running.push(Running {
                worker: jobs.worker,
                interval: thread.interval,
                handle,
                start: Some(start),
                messages,
                ended: None,
            });
        }
        Ok(threads)
    }

    pub fn start(&mut self) {
        self.started = Some(Instant::now());
        for start in self.running.iter_mut().filter_map(|one| one.start.take()) {
            let _ = start.send(());
        }
    }

    /// Takes in the messages of one thread: those that have arrived, or all until it has ended.
    fn receive(&mut self, running: usize, until_ended: bool) {
        let one = &mut self.running[running];
        while one.ended.is_none() {
            let message = match until_ended {
                true => one.messages.recv().map_err(TryRecvError::from),
                false => one.messages.try_recv(),
            };
            if matches!(message, Err(TryRecvError::Empty)) {
                break;
            }
            match message.unwrap_or_else(|_| Err(anyhow!(ENDED_EARLY))) {
                Ok(Message::Ready(_)) => {}
                Ok(Message::Reading(index, reading)) => self.readings[index] = reading,
                Ok(Message::Samples(index, samples)) => {
                    let reading = &mut self.readings[index];
                    for sample in samples {
                        self.events.add(index, reading.cycles(), sample);
                        reading.add(sample.latency, self.plan.buckets);
                    }
                }
                Ok(Message::Done(time)) => one.ended = Some(time),
                Err(error) => {
                    one.ended = Some(Instant::now());
                    self.failure.get_or_insert(error);
                }
            }
        }
    }

    /// Whether the run is over. A thread with a long interval does not prolong it.
    pub fn are_done(&mut self) -> bool {
        for running in 0..self.running.len() {
            self.receive(running, false);
        }
        let awaited = self.running[0].interval.max(LONG_INTERVAL);
        let mut awaited = self.running.iter().filter(|one| one.interval <= awaited);
        let duration = self.plan.duration.unwrap_or(Duration::MAX);
        let is_overdue = |start: Instant| start.elapsed().saturating_sub(CHUNK) > duration;
        self.failure.is_some()
            || self.events.first_break.is_some()
            || awaited.all(|one| one.ended.is_some())
            || self.started.is_some_and(is_overdue)
    }

    /// Collects the last figures, and returns the time at which the run ended.
    pub fn stop(&mut self) -> Instant {
        self.stop.store(true, Ordering::Relaxed);
        for running in 0..self.running.len() {
            let one = &mut self.running[running];
            let ends_soon = one.start.take().is_some() || one.interval <= LONG_INTERVAL;
            self.receive(running, ends_soon);
        }
        let ends = self.running.iter().map(|one| one.ended);
        let ends = ends.map(|ended| ended.unwrap_or_else(Instant::now));
        ends.max().unwrap_or_else(Instant::now)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        for mut one in self.running.drain(..) {
            let waiting = one.start.take().is_some();
            if waiting || one.ended.is_some() || one.interval <= LONG_INTERVAL {
                let _ = one.handle.join();
            } else if let Some(worker) = one.worker.filter(|_| !one.handle.is_finished()) {
                // The id is still the worker's: its thread is waiting for it, and has not reaped it.
                for process in process::with_descendants(worker) {
                    let _ = kill(process, Signal::SIGKILL);
                }
                let _ = one.handle.join();
            }
        }
    }
}
