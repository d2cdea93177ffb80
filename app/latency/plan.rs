//! What is to be measured: the threads, and what the host must learn from them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use sgx_bench_process::cpus;
use sgx_bench_process::streams::warn;
use sgx_bench_runtimes::{Choice, Heap, Needs, Place};
use sgx_bench_series::histogram::Unit;

use super::flags::Flags;
use super::schedule::{ThreadPlan, usable_cpus};

/// How long one call into the runtime lasts, unless a single interval is longer.
pub const CHUNK: Duration = Duration::from_millis(100);
/// The most wake-ups in one call that returns each of them.
const MAX_SAMPLES: u64 = 10_000;
/// The two words of a bucket or a sample, and the copies that an answer makes of them.
const BYTES_PER_ENTRY: u64 = 80;
const MAX_BUCKETS: u64 = 1_000_000;
const MAX_BUCKETS_OF_ALL_THREADS: u64 = 64_000_000;

#[derive(Clone, Debug)]
pub struct Plan {
    /// With `None` for a threshold of 0, which turns its option off.
    pub flags: Flags,
    /// There is at least one, and their intervals do not decrease.
    pub threads: Vec<ThreadPlan>,
    pub buckets: Option<u64>,
    /// [`Duration::MAX`] without a limit.
    pub duration: Duration,
    /// The CPUs of the thread that prints.
    pub main_cpus: Option<Vec<usize>>,
    /// Whether all threads of a worker runtime share one worker. They must then have one interval and
    /// a CPU each.
    pub one_worker: bool,
    /// Whether a refused priority or memory lock is an error instead of a caution.
    pub strict: bool,
}

impl Plan {
    /// A duration of 0 means no limit.
    pub fn new(mut flags: Flags, duration: Duration) -> Result<Self> {
        let reduces_nothing = !flags.verbose && flags.oscope > Some(1);
        ensure!(!reduces_nothing, "-o reduces the output of -v: add -v");
        flags.breaktrace.take_if(|latency| *latency == 0);
        flags.spike.take_if(|latency| *latency == 0);
        let (threads, asked) = (flags.thread_plans()?, flags.histofall.or(flags.histogram));
        if asked > Some(MAX_BUCKETS) {
            warn(format!("the histogram is limited to {MAX_BUCKETS} rows"));
        }
        let buckets = asked.map(|asked| asked.min(MAX_BUCKETS));
        ensure!(
            buckets.unwrap_or(0) * threads.len() as u64 <= MAX_BUCKETS_OF_ALL_THREADS,
            "all threads together can have at most {MAX_BUCKETS_OF_ALL_THREADS} buckets: lower -h or -t"
        );
        let limit = Some(duration).filter(|duration| !duration.is_zero());
        Ok(Self {
            main_cpus: flags.mainaffinity.as_deref().map(usable_cpus).transpose()?,
            flags,
            threads,
            buckets,
            duration: limit.unwrap_or(Duration::MAX),
            one_worker: false,
            strict: true,
        })
    }

    /// The CPUs on which a thread may run.
    pub fn cpus(&self) -> Vec<usize> {
        let pinned: Option<BTreeSet<_>> = self.threads.iter().map(|thread| thread.cpu).collect();
        pinned.map_or(cpus::allowed().into(), Vec::from_iter)
    }

    pub fn unit(&self) -> Unit {
        match self.flags.nsecs {
            true => Unit::Nanoseconds,
            false => Unit::Microseconds,
        }
    }

    pub fn unit_ns(&self) -> u64 {
        if self.flags.nsecs { 1 } else { 1000 }
    }

    /// The most wake-ups in one call, if the threads return single wake-ups instead of statistics.
    pub fn samples_per_call(&self) -> Option<u64> {
        let (flags, first) = (&self.flags, &self.threads[0]);
        let is_needed = flags.verbose
            || flags
                .breaktrace
                .or(flags.spike)
                .or(first.phase_ns)
                .is_some();
        let fitting = CHUNK.div_duration_f64(first.interval) as u64;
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
    pub fn loops_of(&self, thread: &ThreadPlan) -> u64 {
        match u128::from(self.flags.loops) * self.threads[0].interval.as_micros() {
            0 => u64::MAX,
            whole_us => whole_us.div_ceil(thread.interval.as_micros()) as u64,
        }
    }

    pub fn needs(&self, place: Place) -> Needs {
        let threads = match place {
            Place::Worker => 1,
            _ => self.threads.len() as u32,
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
        self.threads[self.threads.len() - 1].interval
    }
}
