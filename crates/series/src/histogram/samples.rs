//! Collects the lines of `cyclictest -v`, one for each wake-up: `thread: cycle: latency`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::model::{Histogram, MAX_THREADS, Thread};
use super::rows::{MAX_FILLED_BUCKETS, ONE_RUN};

/// cyclictest pads each field to this width.
const FIELD_WIDTH: usize = 8;

/// With a larger share of the cycles missing, the samples do not represent the run.
const MAX_MISSING_SHARE: f64 = 0.01;

pub(super) struct Sample {
    thread: usize,
    cycle: u64,
    latency: u64,
}

impl Sample {
    pub fn parse(line: &str) -> Option<Self> {
        let (thread, rest) = line.split_once(':')?;
        // With --smi, a count follows the latency.
        let mut fields = rest.split(':');
        let (cycle, latency) = (fields.next()?, fields.next()?);
        // The padding tells a sample from a time of day.
        if !cycle.starts_with(char::is_whitespace) && cycle.len() < FIELD_WIDTH {
            return None;
        }
        Some(Self {
            thread: thread.trim().parse().ok()?,
            cycle: cycle.trim().parse().ok()?,
            latency: latency.trim().parse().ok()?,
        })
    }

    /// Whether the line is a sample that ends within its latency.
    pub fn is_cut_off(line: &str) -> bool {
        let mut widths = line.split(':').skip(1).map(str::len);
        Self::parse(line).is_some()
            && widths.next() >= Some(FIELD_WIDTH)
            && widths.next() < Some(FIELD_WIDTH)
    }
}

#[derive(Default)]
pub(super) struct Samples {
    threads: BTreeMap<usize, Collected>,
    filled_buckets: usize,
}

#[derive(Default)]
struct Collected {
    buckets: BTreeMap<u64, u64>,
    last_cycle: Option<u64>,
    missing: u64,
}

impl Samples {
    pub fn add(&mut self, sample: Sample) -> Result<()> {
        let Sample {
            thread: index,
            cycle,
            latency,
        } = sample;
        ensure!(index < MAX_THREADS, "more than {MAX_THREADS} threads");
        let thread = self.threads.entry(index).or_default();
        if let Some(last) = thread.last_cycle.replace(cycle) {
            ensure!(
                cycle > last,
                "thread {index} starts counting again; {ONE_RUN}"
            );
            thread.missing += cycle - last - 1;
        }
        let count = thread.buckets.entry(latency).or_default();
        self.filled_buckets += usize::from(*count == 0);
        *count += 1;
        ensure!(
            self.filled_buckets <= MAX_FILLED_BUCKETS,
            "more than {MAX_FILLED_BUCKETS} buckets are filled"
        );
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty()
    }

    pub fn max(&self, thread: usize) -> Option<u64> {
        self.threads
            .get(&thread)?
            .buckets
            .keys()
            .next_back()
            .copied()
    }

    /// Whether nearly every cycle has a sample. `cyclictest -o` prints only the largest of every few.
    pub fn are_representative(&self) -> bool {
        self.threads.values().all(|thread| {
            let count: u64 = thread.buckets.values().sum();
            thread.missing as f64 <= MAX_MISSING_SHARE * count as f64
        })
    }

    /// Sets the histogram's threads. Samples that are not representative give only the maximum.
    pub fn fill(mut self, histogram: &mut Histogram) {
        let representative = self.are_representative();
        let count = self.threads.keys().next_back().map_or(0, |last| last + 1);
        for index in 0..count {
            let Collected {
                buckets, missing, ..
            } = self.threads.remove(&index).unwrap_or_default();
            let mut thread = Thread {
                max: buckets.keys().next_back().copied(),
                ..Thread::default()
            };
            if representative {
                thread.cycles = Some(buckets.values().sum());
                (thread.buckets, thread.overflows) = (buckets, Some(0));
                histogram.limit = histogram
                    .limit
                    .max(thread.max.map(|max| max.saturating_add(1)));
            }
            if missing > 0 {
                let effect = if representative {
                    ""
                } else {
                    " (as with -o), so only the maximum is given"
                };
                histogram.warnings.push(format!(
                    "thread {index}: {missing} cycles have no sample{effect}"
                ));
            }
            histogram.threads.push(thread);
        }
    }
}
