//! cyclictest's flags, and the threads that they stand for.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::value_parser;
use sgx_bench_series::histogram::Unit;
use sgx_bench_workloads::Task;

use sgx_bench_host::cpus;
use sgx_bench_host::realtime::Policy;
use sgx_bench_host::streams::warn;
use sgx_bench_runtimes::{Choice, Heap, Needs, Place};

const MOST_BUCKETS: u64 = 1_000_000;
const MOST_THREADS: usize = 1000;
/// Of all threads together. Each takes [`BYTES_PER_BUCKET`].
const MOST_BUCKETS_IN_ALL: u64 = 64_000_000;
/// Its count and an overflow's cycle, and the copies that an answer makes of both.
const BYTES_PER_BUCKET: u64 = 80;
const MOST_MICROSECONDS: u64 = i32::MAX as u64;
const DEFAULT_DISTANCE_US: u64 = 500;
const HIGHEST_PRIORITY: i32 = 99;

/// The flags that shape the measurement.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// Pin the threads to these CPUs in turn, such as 2, 4-7 or !0; alone, to all
    #[arg(short, long, value_name = "CPUS", num_args = 0..=1, default_missing_value = "all")]
    pub affinity: Option<String>,

    /// How many threads; alone or 0, one for each CPU [default: 1]
    #[arg(short, long, value_name = "NUM", num_args = 0..=1, default_missing_value = "0")]
    pub threads: Option<usize>,

    /// The same as -a -t
    #[arg(short = 'S', long)]
    pub smp: bool,

    /// Lock all memory
    #[arg(short, long)]
    pub mlockall: bool,

    /// The threads' real-time priority
    #[arg(short, long, visible_alias = "prio", value_name = "PRIO", default_value_t = 0, value_parser = value_parser!(i32).range(0..=99))]
    pub priority: i32,

    /// Give each further thread a priority that is lower by one
    #[arg(long)]
    pub priospread: bool,

    /// The scheduling policy [default: fifo with a priority, else other]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub policy: Option<Policy>,

    /// The first thread's period, in microseconds
    #[arg(short, long, value_name = "US", default_value_t = 1000, value_parser = value_parser!(u64).range(1..=MOST_MICROSECONDS))]
    pub interval: u64,

    /// How much longer each further thread's period is [default: 500; with a histogram always 0]
    #[arg(short, long, value_name = "US", value_parser = value_parser!(u64).range(..=MOST_MICROSECONDS))]
    pub distance: Option<u64>,

    /// Print a histogram of the latencies below this
    #[arg(short, long, value_name = "US", value_parser = value_parser!(u64).range(1..))]
    pub histogram: Option<u64>,

    /// The same as -h, with a column for the sum of all threads
    #[arg(short = 'H', long, value_name = "US", value_parser = value_parser!(u64).range(1..))]
    pub histofall: Option<u64>,

    /// End after this many wake-ups; 0 is never
    #[arg(short, long, value_name = "LOOPS", default_value_t = 0)]
    pub loops: u64,

    /// Sleep for the period, and not until a time
    #[arg(short, long)]
    pub relative: bool,

    /// Measure in nanoseconds, the histogram too
    #[arg(short = 'N', long)]
    pub nsecs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadPlan {
    pub interval: Duration,
    pub cpu: Option<usize>,
    pub policy: Policy,
    pub priority: i32,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// At least one, and none with a shorter interval than the first.
    pub threads: Vec<ThreadPlan>,
    pub buckets: Option<u64>,
    pub unit: Unit,
    pub relative: bool,
    pub lock_memory: bool,
    pub loops: Option<u64>,
    pub duration: Option<Duration>,
    /// Whether a priority or a lock that is refused is an error, and not a caution.
    pub insists: bool,
}

impl Flags {
    /// A duration of 0 is none.
    pub fn plan(&self, duration: Duration) -> Result<Plan> {
        let list = self.affinity.as_deref().or(self.smp.then_some("all"));
        let pinned = list.map(existing_cpus).transpose()?;
        let count = match self.threads.unwrap_or(usize::from(!self.smp)) {
            0 => pinned.as_ref().map_or(cpus::allowed().len(), Vec::len),
            count => count,
        };
        ensure!(
            count <= MOST_THREADS,
            "there can be at most {MOST_THREADS} threads"
        );
        let buckets = self.buckets();
        ensure!(
            buckets.unwrap_or(0) * count as u64 <= MOST_BUCKETS_IN_ALL,
            "the threads can have at most {MOST_BUCKETS_IN_ALL} buckets in all: lower -h or -t"
        );
        if buckets.is_some() && self.distance.is_some_and(|distance| distance > 0) {
            warn("the distance is ignored and set to 0, as there is a histogram");
        }
        let distance = match buckets {
            Some(_) => 0,
            None => self.distance.unwrap_or(DEFAULT_DISTANCE_US),
        };
        let (policy, highest) = self.scheduling(count);
        let thread = |index: usize| {
            let priority = (highest - if self.priospread { index as i32 } else { 0 }).max(0);
            ThreadPlan {
                interval: Duration::from_micros(self.interval + distance * index as u64),
                cpu: pinned.as_ref().map(|cpus| cpus[index % cpus.len()]),
                policy: match priority {
                    0 if policy.is_real_time() => Policy::Other,
                    _ => policy,
                },
                priority,
            }
        };
        Ok(Plan {
            threads: (0..count).map(thread).collect(),
            buckets,
            unit: match self.nsecs {
                true => Unit::Nanoseconds,
                false => Unit::Microseconds,
            },
            relative: self.relative,
            lock_memory: self.mlockall,
            loops: Some(self.loops).filter(|&loops| loops > 0),
            duration: Some(duration).filter(|duration| !duration.is_zero()),
            insists: true,
        })
    }

    fn buckets(&self) -> Option<u64> {
        let asked = self.histofall.or(self.histogram)?;
        if asked > MOST_BUCKETS {
            warn(format_args!("the histogram is cut to {MOST_BUCKETS} rows"));
        }
        Some(asked.min(MOST_BUCKETS))
    }

    /// The policy and the highest priority, made to agree as cyclictest does it.
    fn scheduling(&self, threads: usize) -> (Policy, i32) {
        let wants_priority = self.priority > 0 || self.priospread;
        let policy = match self.policy {
            Some(policy) if policy.is_real_time() => policy,
            Some(policy) if !wants_priority => return (policy, 0),
            None if !wants_priority => return (Policy::Other, 0),
            Some(policy) => {
                let name = policy.name();
                warn(format_args!(
                    "the policy {name} has no priorities: using fifo"
                ));
                Policy::Fifo
            }
            None => Policy::Fifo,
        };
        if self.priority > 0 {
            return (policy, self.priority);
        }
        let priority = (threads as i32 + 1).min(HIGHEST_PRIORITY);
        warn(format_args!("no priority was given: using {priority}"));
        (policy, priority)
    }
}

/// Reads `all`, `0,2-3` or `!0`, and tries each CPU out.
fn existing_cpus(list: &str) -> Result<Vec<usize>> {
    let mut chosen = cpus::allowed().to_vec();
    if let Some(others) = list.strip_prefix('!') {
        let others = cpus::parse_list(others)?;
        chosen.retain(|cpu| !others.contains(cpu));
    } else if list != "all" {
        chosen = cpus::parse_list(list)?;
    }
    ensure!(!chosen.is_empty(), "{list:?} leaves no CPU");
    let tried = cpus::set_affinity(cpus::THIS_THREAD, &chosen);
    cpus::set_affinity(cpus::THIS_THREAD, cpus::allowed())?;
    tried.map(|()| chosen)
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

    /// The same runtimes, whose workers may take a whole period longer over a request.
    pub fn patient(&self, choice: &Choice) -> Choice {
        let longest = self.threads.iter().map(|thread| thread.interval).max();
        let mut choice = choice.clone();
        let limit = &mut choice.workers.worker_timeout;
        *limit = limit.saturating_add(longest.unwrap_or_default().max(super::threads::CHUNK));
        choice
    }

    /// As in cyclictest, `-l` counts the first thread's wake-ups, and slower threads end with it.
    pub(super) fn loops_of(&self, thread: &ThreadPlan) -> Option<u64> {
        let whole_us = u128::from(self.loops?) * self.threads[0].interval.as_micros();
        Some(whole_us.div_ceil(thread.interval.as_micros()) as u64)
    }

    pub(super) fn task(&self, thread: &ThreadPlan) -> Task {
        let unit_ns = match self.unit {
            Unit::Microseconds => 1000,
            Unit::Nanoseconds => 1,
        };
        let buckets = self.buckets.unwrap_or(0);
        super::reading::task(thread.interval, self.relative, buckets, unit_ns)
    }

    pub(super) fn needs(&self, place: Place) -> Needs {
        let threads = match place {
            Place::InProcess => self.threads.len() as u32,
            Place::Worker => 1,
        };
        Needs {
            heap: Heap::Holding(self.buckets.unwrap_or(0) * BYTES_PER_BUCKET * u64::from(threads)),
            threads,
            own_process: true,
            sleep: self
                .threads
                .iter()
                .map(|thread| thread.interval)
                .max()
                .unwrap_or_default(),
            ..Needs::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    #[command(disable_help_flag = true)]
    struct Line {
        #[command(flatten)]
        flags: Flags,
    }

    /// Each thread's interval in microseconds, policy and priority.
    fn threads(line: &str) -> Vec<(u128, Policy, i32)> {
        let flags = Line::parse_from(["latency"].into_iter().chain(line.split(' '))).flags;
        let threads = flags.plan(Duration::ZERO).unwrap().threads.into_iter();
        threads
            .map(|thread| (thread.interval.as_micros(), thread.policy, thread.priority))
            .collect()
    }

    #[test]
    fn intervals_and_priorities_are_those_of_cyclictest() {
        use Policy::{Batch, Fifo, Other, Rr};
        assert_eq!(threads("-t2 -p5"), [(1000, Fifo, 5), (1500, Fifo, 5)]);
        assert_eq!(threads("-t 2 -i100 -d 7 -h 9"), [(100, Other, 0); 2]);
        assert_eq!(
            threads("--threads=3 -d0 -p 2 --priospread"),
            [(1000, Fifo, 2), (1000, Fifo, 1), (1000, Other, 0)]
        );
        assert_eq!(threads("--policy RR"), [(1000, Rr, 2)]);
        assert_eq!(threads("--policy=batch"), [(1000, Batch, 0)]);
        assert_eq!(threads("--policy normal -p 5"), [(1000, Fifo, 5)]);
        assert_eq!(threads("-a").len(), 1);
        assert_eq!(threads("-a -t").len(), cpus::allowed().len());
        assert_eq!(threads(&format!("-t -a{}", cpus::allowed()[0])).len(), 1);
    }
}
