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
use sgx_bench_series::histogram::{Histogram, Status, Thread};

use super::events::Events;
use super::plan::{CHUNK, Plan};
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

/// What the threads have reported so far.
#[derive(Default)]
pub struct Figures {
    pub histogram: Histogram,
    pub statuses: Vec<Status>,
    pub events: Events,
    /// What ended the run early. The histogram is then marked incomplete.
    pub failure: Option<Error>,
}

impl Figures {
    /// The `T:` lines.
    pub fn status_lines(&self) -> String {
        let each = self.statuses.iter().zip(&self.histogram.threads);
        let line = |(status, thread): (&Status, _)| status.line(thread, self.histogram.unit);
        each.map(line).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.histogram.threads.iter().all(|one| one.max.is_none())
    }
}

pub struct Threads {
    plan: Arc<Plan>,
    running: Vec<Running>,
    stop: Arc<AtomicBool>,
    /// For each of the plan's threads, the threads that must get its settings.
    pub in_kernel: Vec<KernelThreads>,
    pub figures: Figures,
}

impl Threads {
    /// Creates the threads, which then wait for [`Threads::start`].
    pub fn spawn(plan: &Plan, jobs: Vec<Jobs>, live: bool) -> Result<Self> {
        let mut threads = Self {
            plan: Arc::new(plan.clone()),
            running: Vec::new(),
            stop: Arc::default(),
            in_kernel: Vec::new(),
            figures: Figures::default(),
        };
        let histogram = &mut threads.figures.histogram;
        (histogram.unit, histogram.limit) = (plan.unit(), plan.buckets);
        histogram.threads = vec![Thread::default(); plan.threads.len()];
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
        for start in self.running.iter_mut().filter_map(|one| one.start.take()) {
            let _ = start.send(());
        }
    }

    /// Takes in the messages that have arrived, or all until a thread has ended if it `is_awaited`.
    fn receive(&mut self, is_awaited: fn(&mut Running) -> bool) {
        let (plan, figures) = (&self.plan, &mut self.figures);
        for one in &mut self.running {
            let waits = is_awaited(one);
            while one.ended.is_none() {
                let message = match one.messages.try_recv() {
                    Err(TryRecvError::Empty) if waits => one.messages.recv().ok(),
                    Err(TryRecvError::Empty) => break,
                    other => other.ok(),
                };
                match message.unwrap_or_else(|| Err(anyhow!(ENDED_EARLY))) {
                    Ok(Message::Ready(_)) => {}
                    Ok(Message::Statistics(index, all)) => figures.histogram.threads[index] = all,
                    Ok(Message::Samples(index, samples)) => {
                        let thread = &mut figures.histogram.threads[index];
                        for sample in samples {
                            let cycle = thread.cycles.unwrap_or(0);
                            figures.events.add(&plan.flags, index, cycle, sample);
                            thread.count(sample.1, plan.buckets);
                        }
                    }
                    Ok(Message::Done(time)) => one.ended = Some(time),
                    Err(error) => {
                        one.ended = Some(Instant::now());
                        figures.failure.get_or_insert(error);
                    }
                }
            }
        }
    }

    /// Whether the run that began at `start` is over. A thread with a long interval does not prolong it.
    pub fn are_done(&mut self, start: Instant) -> bool {
        self.receive(|_| false);
        let awaited = self.running[0].interval.max(LONG_INTERVAL);
        let mut awaited = self.running.iter().filter(|one| one.interval <= awaited);
        self.figures.failure.is_some()
            || self.figures.events.first_break.is_some()
            || awaited.all(|one| one.ended.is_some())
            || start.elapsed().saturating_sub(CHUNK) > self.plan.duration
    }

    /// Returns the last figures, and the time at which the run ended.
    pub fn stop(&mut self) -> (Figures, Instant) {
        self.stop.store(true, Ordering::Relaxed);
        self.receive(|one| one.start.take().is_some() || one.interval <= LONG_INTERVAL);
        let now = Instant::now();
        let end = self
            .running
            .iter()
            .map(|one| one.ended.unwrap_or(now))
            .max();
        (std::mem::take(&mut self.figures), end.unwrap_or(now))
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
