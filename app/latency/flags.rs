//! cyclictest's options, and the plan that they describe.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use nix::time::ClockId;
use sgx_bench_process::cpus;
use sgx_bench_process::realtime::Policy;
use sgx_bench_process::streams::warn;
use sgx_bench_series::histogram::Unit;

use super::plan::{Plan, ThreadPlan};

const MAX_BUCKETS: u64 = 1_000_000;
const MAX_THREADS: usize = 1000;
const MAX_BUCKETS_OF_ALL_THREADS: u64 = 64_000_000;
const MAX_MICROSECONDS: u64 = i32::MAX as u64;
const MAX_SPIKES: i64 = 10_000_000;
const DEFAULT_DISTANCE_US: u64 = 500;
const HIGHEST_PRIORITY: i32 = 99;

/// The options that shape the measurement.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// Pin the threads to these CPUs in turn, such as 2, 4-7 or !0. Without a list, use all CPUs
    #[arg(short, long, value_name = "CPUS", num_args = 0..=1, default_missing_value = "all")]
    pub affinity: Option<String>,

    /// Run the main thread, which prints, on these CPUs
    #[arg(long, value_name = "CPUS")]
    pub mainaffinity: Option<String>,

    /// The number of threads. Without a number, or with 0, one for each CPU [default: 1]
    #[arg(short, long, value_name = "NUM", num_args = 0..=1, default_missing_value = "0")]
    pub threads: Option<usize>,

    /// The same as -a -t
    #[arg(short = 'S', long)]
    pub smp: bool,

    /// Lock all memory
    #[arg(short, long)]
    pub mlockall: bool,

    /// The real-time priority of the threads
    #[arg(
        short,
        long,
        visible_alias = "prio",
        value_name = "PRIO",
        default_value_t = 0
    )]
    #[arg(value_parser = value_parser!(i32).range(0..=99))]
    pub priority: i32,

    /// Lower the priority by one for each further thread
    #[arg(long)]
    pub priospread: bool,

    /// The scheduling policy [default: fifo with a priority, otherwise other]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub policy: Option<Policy>,

    /// The time between wake-ups of the first thread, in microseconds
    #[arg(short, long, value_name = "US", default_value_t = 1000)]
    #[arg(value_parser = value_parser!(u64).range(1..=MAX_MICROSECONDS))]
    pub interval: u64,

    /// Add this to the interval for each further thread [default: 500; always 0 with a histogram]
    #[arg(short, long, value_name = "US", value_parser = value_parser!(u64).range(..=MAX_MICROSECONDS))]
    pub distance: Option<u64>,

    /// Wake the threads together, or each this much later than the one before
    #[arg(short = 'A', long, value_name = "US", num_args = 0..=1, default_missing_value = "0")]
    #[arg(value_parser = value_parser!(u64).range(..=MAX_MICROSECONDS))]
    pub aligned: Option<u64>,

    /// Align all wake-ups to a full second of the clock, plus this offset
    #[arg(long, value_name = "US", num_args = 0..=1, default_missing_value = "0")]
    #[arg(conflicts_with = "aligned", value_parser = value_parser!(u64).range(..=MAX_MICROSECONDS))]
    pub secaligned: Option<u64>,

    /// Sleep for the interval instead of until a point in time
    #[arg(short, long)]
    pub relative: bool,

    /// The clock: 0 is CLOCK_MONOTONIC, and 1 is CLOCK_REALTIME
    #[arg(short, long, default_value_t = 0, value_parser = value_parser!(u8).range(..=1))]
    pub clock: u8,

    /// Hold /dev/cpu_dma_latency at this value, which limits the CPUs' idle states
    #[arg(
        long,
        value_name = "US",
        default_value_t = 0,
        allow_negative_numbers = true
    )]
    pub latency: i32,

    /// Leave power management alone: do not write to /dev/cpu_dma_latency
    #[arg(long, visible_alias = "laptop")]
    pub default_system: bool,

    /// Stop after this many wake-ups. 0 means no limit
    #[arg(short, long, value_name = "LOOPS", default_value_t = 0)]
    pub loops: u64,

    /// Stop at the first latency above this, and name its thread
    #[arg(short, long, value_name = "US")]
    pub breaktrace: Option<u64>,

    /// Print a histogram of the latencies below this
    #[arg(short, long, value_name = "US", value_parser = value_parser!(u64).range(1..))]
    pub histogram: Option<u64>,

    /// The same as -h, with a column for the sum of all threads
    #[arg(short = 'H', long, value_name = "US", value_parser = value_parser!(u64).range(1..))]
    pub histofall: Option<u64>,

    /// Use nanoseconds for latencies, also in -h, -H, -b and --spike
    #[arg(short = 'N', long)]
    pub nsecs: bool,

    /// Print every wake-up as THREAD:CYCLE:LATENCY
    #[arg(short, long)]
    pub verbose: bool,

    /// With -v, print only the largest latency of every NUM wake-ups
    #[arg(short, long, value_name = "NUM", value_parser = value_parser!(u64).range(1..))]
    pub oscope: Option<u64>,

    /// At the end, list the latencies above this with their times
    #[arg(long, value_name = "US")]
    pub spike: Option<u64>,

    /// List at most this many spikes
    #[arg(long, value_name = "NUM", default_value_t = 1024)]
    #[arg(value_parser = value_parser!(u32).range(..=MAX_SPIKES))]
    pub spike_nodes: u32,
}

impl Flags {
    /// A duration of 0 means no limit.
    pub fn plan(&self, duration: Duration) -> Result<Plan> {
        let above_zero = |value: Option<u64>| value.filter(|&value| value > 0);
        let print_every = self.oscope.unwrap_or(1);
        ensure!(
            self.verbose || print_every == 1,
            "-o reduces the output of -v: add -v"
        );
        let buckets = self.buckets();
        Ok(Plan {
            threads: self.threads(buckets)?,
            buckets,
            unit: match self.nsecs {
                true => Unit::Nanoseconds,
                false => Unit::Microseconds,
            },
            relative: self.relative,
            realtime_clock: self.clock == 1,
            lock_memory: self.mlockall,
            loops: above_zero(Some(self.loops)),
            duration: Some(duration).filter(|duration| !duration.is_zero()),
            main_cpus: self.mainaffinity.as_deref().map(usable_cpus).transpose()?,
            latency_target_us: (!self.default_system).then_some(self.latency.max(0)),
            print_every: self.verbose.then_some(print_every),
            break_above: above_zero(self.breaktrace),
            spikes_above: above_zero(self.spike),
            max_spikes: self.spike_nodes as usize,
            one_worker: false,
            strict: true,
        })
    }

    fn threads(&self, buckets: Option<u64>) -> Result<Vec<ThreadPlan>> {
        let list = self.affinity.as_deref().or(self.smp.then_some("all"));
        let pinned = list.map(usable_cpus).transpose()?;
        let count = match self.threads.unwrap_or(usize::from(!self.smp)) {
            0 => pinned.as_ref().map_or(cpus::allowed().len(), Vec::len),
            count => count,
        };
        ensure!(
            count <= MAX_THREADS,
            "there can be at most {MAX_THREADS} threads"
        );
        ensure!(
            buckets.unwrap_or(0) * count as u64 <= MAX_BUCKETS_OF_ALL_THREADS,
            "all threads together can have at most {MAX_BUCKETS_OF_ALL_THREADS} buckets: lower -h or -t"
        );
        if buckets.is_some() && self.distance.is_some_and(|distance| distance > 0) {
            warn("-d is ignored, because all threads of a histogram have the same interval");
        }
        let distance = match buckets {
            Some(_) => 0,
            None => self.distance.unwrap_or(DEFAULT_DISTANCE_US),
        };
        let (policy, highest) = self.scheduling(count);
        let alignment = self.alignment()?;
        let thread = |index: u64| {
            let priority = (highest - if self.priospread { index as i32 } else { 0 }).max(0);
            let interval = Duration::from_micros(self.interval + distance * index);
            ThreadPlan {
                interval,
                phase_ns: alignment.map(|(origin, step)| {
                    ((origin + step * index as u32).as_nanos() % interval.as_nanos()) as u64
                }),
                cpu: pinned
                    .as_ref()
                    .map(|cpus| cpus[index as usize % cpus.len()]),
                policy: match priority {
                    0 if policy.is_real_time() => Policy::Other,
                    _ => policy,
                },
                priority,
            }
        };
        Ok((0..count as u64).map(thread).collect())
    }

    /// The time from which the first thread's schedule counts, and the step to each further thread's.
    fn alignment(&self) -> Result<Option<(Duration, Duration)>> {
        let Some(offset) = self.aligned.or(self.secaligned) else {
            return Ok(None);
        };
        if self.relative {
            warn("the alignment is ignored, because relative sleeps (-r) keep to no schedule");
            return Ok(None);
        }
        let clock = [ClockId::CLOCK_MONOTONIC, ClockId::CLOCK_REALTIME][usize::from(self.clock)];
        let (now, offset) = (Duration::from(clock.now()?), Duration::from_micros(offset));
        Ok(Some(match self.aligned {
            Some(_) => (now, offset),
            None => (Duration::from_secs(now.as_secs()) + offset, Duration::ZERO),
        }))
    }

    fn buckets(&self) -> Option<u64> {
        let asked = self.histofall.or(self.histogram)?;
        if asked > MAX_BUCKETS {
            warn(format_args!(
                "the histogram is limited to {MAX_BUCKETS} rows"
            ));
        }
        Some(asked.min(MAX_BUCKETS))
    }

    /// The policy and the highest priority. Where the two conflict, cyclictest's rules decide.
    fn scheduling(&self, threads: usize) -> (Policy, i32) {
        let wants_priority = self.priority > 0 || self.priospread;
        let policy = match self.policy {
            Some(policy) if policy.is_real_time() => policy,
            Some(policy) if !wants_priority => return (policy, 0),
            None if !wants_priority => return (Policy::Other, 0),
            Some(policy) => {
                let name = policy.name();
                warn(format_args!(
                    "the policy {name} has no priorities, so fifo is used"
                ));
                Policy::Fifo
            }
            None => Policy::Fifo,
        };
        if self.priority > 0 {
            return (policy, self.priority);
        }
        let priority = (threads as i32 + 1).min(HIGHEST_PRIORITY);
        warn(format_args!("no priority was given, so {priority} is used"));
        (policy, priority)
    }
}

/// Reads a list in libnuma's syntax, and checks that this process may use each CPU. `!` inverts the
/// list, and `+` makes its numbers count within the CPUs that this process has.
fn usable_cpus(text: &str) -> Result<Vec<usize>> {
    let allowed = cpus::allowed();
    let list = text.strip_prefix('!').unwrap_or(text);
    let mut chosen = match list.strip_prefix('+') {
        _ if list == "all" => allowed.to_vec(),
        Some(positions) => cpus::parse_list(positions)?
            .into_iter()
            .map(|position| allowed.get(position).copied())
            .collect::<Option<_>>()
            .with_context(|| format!("{text:?} counts past the {} CPUs", allowed.len()))?,
        None => cpus::parse_list(list)?,
    };
    if text.starts_with('!') {
        let others = allowed.iter().filter(|cpu| !chosen.contains(cpu));
        chosen = others.copied().collect();
    }
    ensure!(!chosen.is_empty(), "{text:?} leaves no CPU");
    let tried = cpus::set_affinity(cpus::THIS_THREAD, &chosen);
    cpus::set_affinity(cpus::THIS_THREAD, allowed)?;
    tried.map(|()| chosen)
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
        assert_eq!(usable_cpus("+0").unwrap(), cpus::allowed()[..1]);
    }
}
