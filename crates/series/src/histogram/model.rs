//! What a latency run measured, and its percentiles.

use std::collections::BTreeMap;
use std::fmt;

use super::notes::Notes;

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
    /// The latest latency, for the `T:` line. The readers leave it 0.
    pub latest: u64,
    /// The CPU that the thread was pinned to.
    pub cpu: Option<u32>,
    /// That CPU's NUMA node.
    pub node: Option<u32>,
}

impl Thread {
    /// Counts one wake-up, in buckets below `limit` if there is one.
    pub fn count(&mut self, latency: u64, limit: Option<u64>) {
        let cycle = self.cycles.unwrap_or(0);
        let overflows = self.overflows.get_or_insert(0);
        match limit {
            Some(limit) if latency < limit => *self.buckets.entry(latency).or_default() += 1,
            Some(limit) => {
                self.overflow_cycles
                    .extend((*overflows < limit).then_some(cycle));
                *overflows += 1;
            }
            None => {}
        }
        let avg = self.avg.unwrap_or(0.0);
        self.avg = Some(avg + (latency as f64 - avg) / (cycle + 1) as f64);
        self.min = Some(self.min.map_or(latency, |min| min.min(latency)));
        self.max = self.max.max(Some(latency));
        (self.cycles, self.latest) = (Some(cycle + 1), latency);
    }

    /// The mean with the two decimals that the files keep.
    pub fn rounded_avg(&self) -> Option<f64> {
        self.avg.map(|avg| (avg * 100.0).round() / 100.0)
    }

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

/// A percentile. As text it is a number, or `above N`.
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
        Some(reached.map_or(Percentile::Above(last_bucket), |row| Percentile::At(row.0)))
    }

    /// All threads as one, for a table with a row a run. A figure that any running thread lacks
    /// is `None`. The mean of a text file's rounded means may be up to one unit low.
    pub fn combined(&self) -> Thread {
        let running = self.threads.iter().filter(|one| one.cycles != Some(0));
        let all = |field: fn(&Thread) -> Option<u64>, merge: fn(u64, u64) -> u64| {
            let values: Option<Vec<u64>> = running.clone().map(field).collect();
            values?.into_iter().reduce(merge)
        };
        let mut buckets = BTreeMap::<u64, u64>::new();
        for (latency, count) in running.clone().flat_map(Thread::filled) {
            let total = buckets.entry(latency).or_default();
            *total = total.saturating_add(count);
        }
        let cycles = all(|thread| thread.cycles, u64::saturating_add);
        let share = |thread: &Thread| Some(thread.avg? * thread.cycles? as f64 / cycles? as f64);
        Thread {
            buckets,
            cycles,
            overflows: all(|thread| thread.overflows, u64::saturating_add),
            min: all(|thread| thread.min, u64::min),
            avg: cycles.and(running.clone().map(share).sum()),
            max: all(|thread| thread.max, u64::max),
            ..Thread::default()
        }
    }
}
