//! What is to be measured: the threads, their schedules, and what the host must learn from them.

use std::time::Duration;

use sgx_bench_process::cpus;
use sgx_bench_process::realtime::Policy;
use sgx_bench_runtimes::{Choice, Heap, Needs, Place};
use sgx_bench_series::histogram::Unit;

/// How long one call into the runtime lasts, unless a single interval is longer.
pub const CHUNK: Duration = Duration::from_millis(100);
/// The most wake-ups in one call that returns each of them.
const MAX_SAMPLES: u64 = 10_000;
/// The two words of a bucket or a sample, and the copies that an answer makes of them.
const BYTES_PER_ENTRY: u64 = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadPlan {
    pub interval: Duration,
    /// Wake-ups are due when the clock, modulo the interval, has this value.
    pub phase_ns: Option<u64>,
    pub cpu: Option<usize>,
    pub policy: Policy,
    pub priority: i32,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// There is at least one, and none has a shorter interval than the first.
    pub threads: Vec<ThreadPlan>,
    pub buckets: Option<u64>,
    pub unit: Unit,
    pub relative: bool,
    pub realtime_clock: bool,
    pub lock_memory: bool,
    pub loops: Option<u64>,
    pub duration: Option<Duration>,
    /// The CPUs of the thread that prints.
    pub main_cpus: Option<Vec<usize>>,
    /// What `/dev/cpu_dma_latency` is held at. `None` leaves power management alone.
    pub latency_target_us: Option<i32>,
    /// Print the largest latency of every so many wake-ups.
    pub print_every: Option<u64>,
    /// The run ends at a latency above this.
    pub break_above: Option<u64>,
    /// Latencies above this are listed, up to `max_spikes` of them.
    pub spikes_above: Option<u64>,
    pub max_spikes: usize,
    /// Whether all threads of a worker runtime share one worker. They must then have one interval and
    /// a CPU each.
    pub one_worker: bool,
    /// Whether a refused priority or memory lock is an error instead of a caution.
    pub strict: bool,
}

impl Plan {
    /// The CPUs on which a thread may run.
    pub fn cpus(&self) -> Vec<usize> {
        let pinned: Option<Vec<_>> = self.threads.iter().map(|thread| thread.cpu).collect();
        let mut cpus = pinned.unwrap_or_else(|| cpus::allowed().into());
        cpus.sort_unstable();
        cpus.dedup();
        cpus
    }

    pub fn unit_ns(&self) -> u64 {
        match self.unit {
            Unit::Microseconds => 1000,
            Unit::Nanoseconds => 1,
        }
    }

    /// The most wake-ups in one call, if the threads return single wake-ups instead of statistics.
    pub fn samples_per_call(&self) -> Option<u64> {
        let first = &self.threads[0];
        let reasons = [
            self.print_every,
            self.break_above,
            self.spikes_above,
            first.phase_ns,
        ];
        let fitting = CHUNK.div_duration_f64(first.interval) as u64;
        let is_needed = reasons.iter().any(Option::is_some);
        is_needed.then_some(fitting.clamp(1, MAX_SAMPLES))
    }

    /// The same runtimes, with a time limit that allows a worker one more interval for each request.
    pub fn with_longer_timeout(&self, choice: &Choice) -> Choice {
        let mut choice = choice.clone();
        let limit = &mut choice.workers.worker_timeout;
        *limit = limit.saturating_add(self.longest_interval().max(CHUNK));
        choice
    }

    /// `-l` counts the first thread's wake-ups, and slower threads end with it.
    pub fn loops_of(&self, thread: &ThreadPlan) -> Option<u64> {
        let whole_us = u128::from(self.loops?) * self.threads[0].interval.as_micros();
        Some(whole_us.div_ceil(thread.interval.as_micros()) as u64)
    }

    pub fn needs(&self, place: Place) -> Needs {
        let threads = match place {
            Place::Native | Place::Enclave => self.threads.len() as u32,
            Place::Worker => 1,
        };
        let entries = self.samples_per_call().or(self.buckets).unwrap_or(0);
        Needs {
            heap: Heap::Holding(entries * BYTES_PER_ENTRY * u64::from(threads)),
            threads,
            own_process: true,
            sleep: self.longest_interval(),
            ..Needs::default()
        }
    }

    fn longest_interval(&self) -> Duration {
        let intervals = self.threads.iter().map(|thread| thread.interval);
        intervals.max().unwrap_or_default()
    }
}
