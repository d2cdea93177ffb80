//! Collects the lines of `cyclictest -v`, one for each wake-up: `thread: cycle: latency`.

use anyhow::{Result, ensure};

use super::model::{Histogram, MAX_THREADS, Thread};
use super::rows::{ONE_RUN, check_filled};

/// cyclictest pads each field to this width.
const FIELD_WIDTH: usize = 8;

/// With a larger share of the cycles missing, the samples do not represent the run.
const MAX_MISSING_SHARE: f64 = 0.01;

/// The thread, cycle and latency of a line, if it is a sample.
pub(super) fn parse(line: &str) -> Option<(usize, u64, u64)> {
    // With --smi, a count follows the latency.
    let mut fields = line.split(':');
    let (thread, cycle, latency) = (fields.next()?, fields.next()?, fields.next()?);
    // The padding tells a sample from a time of day.
    let is_padded = cycle.starts_with(char::is_whitespace) || cycle.len() >= FIELD_WIDTH;
    let number = |field: &str| field.trim().parse::<u64>().ok().filter(|_| is_padded);
    Some((number(thread)? as usize, number(cycle)?, number(latency)?))
}

/// Whether the line is a sample that ends within its latency.
pub(super) fn is_cut_off(line: &str) -> bool {
    let mut widths = line.split(':').skip(1).map(str::len);
    parse(line).is_some() && widths.next() >= Some(FIELD_WIDTH) && widths.next() < Some(FIELD_WIDTH)
}

#[derive(Default)]
pub(super) struct Samples {
    pub threads: Vec<Collected>,
    filled_buckets: usize,
}

#[derive(Default)]
pub(super) struct Collected {
    pub figures: Thread,
    last_cycle: Option<u64>,
    missing: u64,
}

impl Samples {
    pub fn add(&mut self, (index, cycle, latency): (usize, u64, u64)) -> Result<()> {
        ensure!(index < MAX_THREADS, "more than {MAX_THREADS} threads");
        let count = self.threads.len().max(index + 1);
        self.threads.resize_with(count, Collected::default);
        let thread = &mut self.threads[index];
        if let Some(last) = thread.last_cycle.replace(cycle) {
            ensure!(
                cycle > last,
                "thread {index} starts counting again; {ONE_RUN}"
            );
            thread.missing += cycle - last - 1;
        }
        self.filled_buckets += usize::from(!thread.figures.buckets.contains_key(&latency));
        thread.figures.count(latency, Some(u64::MAX));
        check_filled(self.filled_buckets)
    }

    /// Whether nearly every cycle has a sample. `cyclictest -o` prints only the largest of every few.
    pub fn are_representative(&self) -> bool {
        let allowed = |one: &Collected| MAX_MISSING_SHARE * one.figures.samples() as f64;
        self.threads
            .iter()
            .all(|one| one.missing as f64 <= allowed(one))
    }

    /// Sets the histogram's threads. Samples that are not representative give only the maximum.
    pub fn fill(self, histogram: &mut Histogram) {
        let representative = self.are_representative();
        for (index, collected) in self.threads.into_iter().enumerate() {
            let (mut thread, mut effect) = (Thread::default(), "");
            thread.max = collected.figures.max;
            if representative {
                thread.cycles = Some(collected.figures.samples());
                (thread.buckets, thread.overflows) = (collected.figures.buckets, Some(0));
                let end = thread.max.map(|max| max.saturating_add(1));
                histogram.limit = histogram.limit.max(end);
            } else {
                effect = " (as with -o), so only the maximum is given";
            }
            if let missing @ 1.. = collected.missing {
                let warning = format!("thread {index}: {missing} cycles have no sample{effect}");
                histogram.warnings.push(warning);
            }
            histogram.threads.push(thread);
        }
    }
}
