//! cyclictest's options.

use clap::builder::RangedU64ValueParser;
use clap::value_parser;
use sgx_bench_process::realtime::Policy;

const MAX_SPIKES: i64 = 10_000_000;

fn microseconds(least: u64) -> RangedU64ValueParser {
    value_parser!(u64).range(least..=i32::MAX as u64)
}

/// The options that shape the measurement.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// Pin the threads to these CPUs in turn, such as 2, 0,4-7, !0 (all but CPU 0) or +0 (the first
    /// allowed one). Without a list, use all CPUs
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
    #[arg(short, long, visible_alias = "prio", value_name = "PRIO")]
    #[arg(default_value_t = 0, value_parser = value_parser!(i32).range(0..=99))]
    pub priority: i32,

    /// Lower the priority by one for each further thread
    #[arg(long)]
    pub priospread: bool,

    /// The scheduling policy [default: fifo with a priority, otherwise other]. Without -p, fifo and
    /// rr use the number of threads plus 1 as the priority
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub policy: Option<Policy>,

    /// The time between wake-ups of the first thread, in microseconds
    #[arg(short, long, value_name = "US", default_value_t = 1000)]
    #[arg(value_parser = microseconds(1))]
    pub interval: u64,

    /// Add this to the interval for each further thread [default: 500; always 0 with a histogram]
    #[arg(short, long, value_name = "US", value_parser = microseconds(0))]
    pub distance: Option<u64>,

    /// Wake the threads together, or each this much later than the one before
    #[arg(short = 'A', long, value_name = "US", num_args = 0..=1, default_missing_value = "0")]
    #[arg(value_parser = microseconds(0))]
    pub aligned: Option<u64>,

    /// Align all wake-ups to a full second of the clock, plus this offset
    #[arg(long, value_name = "US", num_args = 0..=1, default_missing_value = "0")]
    #[arg(conflicts_with = "aligned", value_parser = microseconds(0))]
    pub secaligned: Option<u64>,

    /// Sleep for the interval instead of until a point in time
    #[arg(short, long)]
    pub relative: bool,

    /// The clock: 0 is CLOCK_MONOTONIC, and 1 is CLOCK_REALTIME
    #[arg(short, long, default_value_t = 0, value_parser = value_parser!(u8).range(..=1))]
    pub clock: u8,

    /// Hold /dev/cpu_dma_latency at this value, which limits the CPUs' idle states
    #[arg(long, value_name = "US", default_value_t = 0)]
    #[arg(allow_negative_numbers = true)]
    pub latency: i32,

    /// Leave power management alone: do not write to /dev/cpu_dma_latency
    #[arg(long, visible_alias = "laptop")]
    pub default_system: bool,

    /// Stop after this many wake-ups of the first thread. 0 means no limit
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
