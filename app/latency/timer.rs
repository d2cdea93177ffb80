//! The loop of one measuring thread. It calls into the runtime in chunks of about 100 ms. Between two
//! chunks it checks whether to stop, and from time to time sends its figures to the main thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::unistd::{Pid, gettid};
use sgx_bench_runtimes::Job;
use sgx_bench_series::histogram::Thread;

use super::plan::{CHUNK, Plan};
use super::reading::{self, Sample};
use super::shared_cpu::SharedCpu;

/// A thread with a longer interval is not waited for at the end.
pub const LONG_INTERVAL: Duration = Duration::from_millis(500);
/// The shortest that a cycle is assumed to last before one has been timed.
const FIRST_GUESS: Duration = Duration::from_millis(1);
/// Long enough for the other threads that are due at the same time to have woken.
const YIELD_TIME: Duration = Duration::from_millis(10);
/// For a live table, a thread measures this many times as long as it takes to send its figures.
const LIVE_FACTOR: u32 = 200;
/// The same without a live table, when the figures are sent only in case the runtime fails.
const CHECKPOINT_FACTOR: u32 = 1000;
/// The time between such checkpoints doubles until it reaches this.
const CHECKPOINT_GAP: Duration = Duration::from_secs(10);

/// What a measuring thread tells the main thread. The number is an index into the plan's threads.
pub enum Message {
    Ready(Pid),
    Statistics(usize, Thread),
    Samples(usize, Vec<Sample>),
    Done(Instant),
}

pub struct Timer {
    pub plan: Arc<Plan>,
    /// The index of the first job's thread in the plan.
    pub index: usize,
    /// The first job runs during a call. Any others run on further threads of the same worker.
    pub jobs: Vec<Box<dyn Job>>,
    pub live: bool,
    pub stop: Arc<AtomicBool>,
    pub cpu: Arc<SharedCpu>,
    /// Has no strong reference left once all threads with a short interval have finished.
    pub measuring: Weak<()>,
    pub messages: Sender<Result<Message>>,
}

impl Timer {
    /// Measures once `start` receives, and returns the time at which it finished.
    pub fn run(&mut self, start: Receiver<()>, measuring: Option<Arc<()>>) -> Result<Instant> {
        // A new thread's first call binds it to the enclave.
        self.call(0)?;
        self.send(Message::Ready(gettid()));
        if start.recv().is_err() {
            return Ok(Instant::now());
        }
        let (plan, cpu) = (self.plan.clone(), self.cpu.clone());
        let thread = &plan.threads[self.index];
        let (interval, samples_per_call) = (thread.interval, plan.samples_per_call());
        let loops = plan.loops_of(thread);

        let (start, mut cycles) = (Instant::now(), 0);
        let (mut cycle_time, mut next_reading) = (interval.max(FIRST_GUESS), start);
        loop {
            let left = plan.duration.saturating_sub(start.elapsed());
            if left.is_zero() || cycles == loops || self.stop.load(Ordering::Relaxed) {
                break;
            }
            let fitting = left.min(CHUNK).div_duration_f64(cycle_time) as u64;
            let most = (loops - cycles).min(samples_per_call.unwrap_or(u64::MAX));
            let count = fitting.clamp(1, most);
            // A longer sleep would keep the other threads waiting for too long.
            let elapsed = match interval <= CHUNK {
                true => cpu.measure(|| self.call(count))?,
                false => self.call(count)?,
            };
            cycles += count;
            cycle_time = elapsed.div_f64(count as f64).max(interval);
            // The first interval may have begun before the start, and a runtime's clock may run fast.
            ensure!(
                start.elapsed() >= interval.mul_f64((cycles - 1) as f64 * 0.9),
                "wrong answer: {cycles} intervals cannot have passed yet, so the runtime does not sleep"
            );

            let is_long = interval > LONG_INTERVAL;
            if is_long {
                thread::sleep(YIELD_TIME);
            }
            if samples_per_call.is_some() {
                cpu.send(|| self.send_figures(cycles, count))?;
            } else if is_long || Instant::now() >= next_reading {
                let (now, sent) = cpu.send(|| (Instant::now(), self.send_figures(cycles, 0)));
                sent?;
                let cost = now.elapsed();
                next_reading = now
                    + match self.live {
                        true => cost * LIVE_FACTOR,
                        false => (cost * CHECKPOINT_FACTOR).max(CHECKPOINT_GAP.min(now - start)),
                    };
            }
        }
        let end = Instant::now();
        // Finishing takes long enough to become the maximum of another thread on the same CPU.
        drop(measuring);
        while self.measuring.strong_count() > 0 {
            thread::sleep(YIELD_TIME);
        }
        if samples_per_call.is_none() {
            self.send_figures(cycles, 0)?;
        }
        Ok(end)
    }

    /// Has every job sleep `count` times, and returns how long the first one took.
    fn call(&mut self, count: u64) -> Result<Duration> {
        let mut jobs = self.jobs.iter_mut().rev();
        jobs.try_fold(Duration::ZERO, |_, job| Ok(job.run(1, count)?.elapsed))
    }

    /// Sends the last `count` wake-ups if single ones are needed, or else the statistics of all `cycles`.
    fn send_figures(&mut self, cycles: u64, count: u64) -> Result<()> {
        for job in 0..self.jobs.len() {
            let (plan, answer) = (&self.plan, self.jobs[job].answer()?);
            if plan.samples_per_call().is_none() {
                let all = reading::statistics(&answer, cycles, plan.buckets.unwrap_or(0))?;
                self.send(Message::Statistics(self.index + job, all));
                continue;
            }
            let mut samples = reading::samples(&answer, cycles, count, plan.unit_ns())?;
            let limit = plan.flags.breaktrace.unwrap_or(u64::MAX);
            if let Some(late) = samples.iter().position(|&(_, latency)| latency > limit) {
                samples.truncate(late + 1);
                self.stop.store(true, Ordering::Relaxed);
            }
            self.send(Message::Samples(self.index + job, samples));
        }
        Ok(())
    }

    fn send(&self, message: Message) {
        let _ = self.messages.send(Ok(message));
    }
}
