//! What a latency run measured, and its percentiles.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::bail;
use serde::{Serialize, Serializer};

use super::notes::Notes;
use crate::text::quoted;

pub(super) const MAX_THREADS: usize = 4096;

/// The unit of every latency in a histogram, and the width of a bucket. Spelled `us` or `ns`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// cyclictest's default.
    #[default]
    Microseconds,
    /// cyclictest's `-N`.
    Nanoseconds,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Microseconds => "us",
            Self::Nanoseconds => "ns",
        })
    }
}

impl FromStr for Unit {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        match text {
            "us" | "µs" | "μs" => Ok(Self::Microseconds),
            "ns" => Ok(Self::Nanoseconds),
            _ => bail!("{} is not a unit; use us or ns", quoted(text)),
        }
    }
}

/// One run. `Display` gives the table of `sgx-bench histogram`, without the warnings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// The unit of every latency.
    pub unit: Unit,
    /// Neither the file nor the user stated the unit.
    pub unit_assumed: bool,
    /// cyclictest's `-h`: buckets lie below this latency, and overflows at or above it. For a
    /// file without empty rows it is one more than the last row. `None` without a histogram.
    pub limit: Option<u64>,
    /// The measuring threads, in order. A sum column is not among them.
    pub threads: Vec<Thread>,
    /// What sgx-bench's own files say of the run.
    pub notes: Notes,
    /// What the reader found doubtful, a sentence each, without the file's name.
    pub warnings: Vec<String>,
}

/// One measuring thread. What is not known is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thread {
    /// The count of each latency. Empty buckets may be left out, and the readers do so.
    pub buckets: BTreeMap<u64, u64>,
    /// The wake-ups too late for any bucket.
    pub overflows: Option<u64>,
    /// The cycles, from 0, of the first overflows; cyclictest keeps as many as it has buckets.
    /// Only for writing: the readers leave it empty.
    pub overflow_cycles: Vec<u64>,
    /// All wake-ups, overflows included.
    pub cycles: Option<u64>,
    /// The least latency.
    pub min: Option<u64>,
    /// The mean latency. Text files round it down.
    pub avg: Option<f64>,
    /// The greatest latency.
    pub max: Option<u64>,
    /// The CPU that the thread was pinned to.
    pub cpu: Option<u32>,
    /// That CPU's NUMA node.
    pub node: Option<u32>,
}

impl Thread {
    /// The wake-ups in the buckets, without the overflows.
    pub fn samples(&self) -> u64 {
        let counts = self.buckets.values();
        counts.fold(0, |sum, &count| sum.saturating_add(count))
    }

    pub(super) fn filled(&self) -> impl DoubleEndedIterator<Item = (u64, u64)> {
        let buckets = self.buckets.iter();
        buckets.filter_map(|(&latency, &count)| (count > 0).then_some((latency, count)))
    }

    pub(super) fn highest_bucket(&self) -> Option<u64> {
        self.filled().next_back().map(|(latency, _)| latency)
    }
}

/// A percentile. As text and in JSON it is a number, or the string `above N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Percentile {
    /// It lies in this bucket.
    At(u64),
    /// It lies among the overflows, beyond this last bucket.
    Above(u64),
}

impl fmt::Display for Percentile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::At(latency) => write!(f, "{latency}"),
            Self::Above(latency) => write!(f, "above {latency}"),
        }
    }
}

impl Serialize for Percentile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::At(latency) => serializer.serialize_u64(*latency),
            Self::Above(_) => serializer.collect_str(self),
        }
    }
}

impl Histogram {
    /// The lowest latency that `percent` of a thread's wake-ups, overflows included, did not exceed.
    ///
    /// `None` without buckets, or with too few wake-ups for one to lie beyond it: p99 needs 100,
    /// and p99.99 needs 10,000.
    pub fn percentile(&self, thread: &Thread, percent: f64) -> Option<Percentile> {
        // In integers, since 99.99% of 10,000 must be exactly 9,999.
        const WHOLE: u128 = 100_000_000;
        let last_bucket = self.limit?.checked_sub(1)?;
        let share = ((percent * 1e6).round() as u128).min(WHOLE);
        let total = u128::from(thread.samples()) + u128::from(thread.overflows.unwrap_or(0));
        let rank = (total * share).div_ceil(WHOLE).max(1);
        if rank >= total {
            return None;
        }
        let mut seen = 0;
        let reached = thread.filled().find(|&(_, count)| {
            seen += u128::from(count);
            seen >= rank
        });
        Some(match reached {
            Some((latency, _)) => Percentile::At(latency),
            None => Percentile::Above(last_bucket),
        })
    }

    /// All threads as one, for a table with a row a run. A figure that any running thread lacks
    /// is `None`. The mean of a text file's rounded means may be up to one unit low.
    pub fn combined(&self) -> Thread {
        let running = || {
            self.threads
                .iter()
                .filter(|thread| thread.cycles != Some(0))
        };
        let each = |field: fn(&Thread) -> Option<u64>| -> Option<Vec<u64>> {
            running().map(field).collect()
        };
        let sum = |values: Vec<u64>| values.into_iter().reduce(u64::saturating_add);
        let mut buckets = BTreeMap::<u64, u64>::new();
        for (latency, count) in running().flat_map(Thread::filled) {
            let total = buckets.entry(latency).or_default();
            *total = total.saturating_add(count);
        }
        let cycles = each(|thread| thread.cycles).and_then(sum);
        let latency_sum: Option<f64> = running()
            .map(|thread| Some(thread.avg? * thread.cycles? as f64))
            .sum();
        Thread {
            buckets,
            overflows: each(|thread| thread.overflows).and_then(sum),
            cycles,
            min: each(|thread| thread.min).and_then(|all| all.into_iter().min()),
            avg: latency_sum
                .zip(cycles)
                .map(|(sum, cycles)| sum / cycles as f64),
            max: each(|thread| thread.max).and_then(|all| all.into_iter().max()),
            ..Thread::default()
        }
    }
}
