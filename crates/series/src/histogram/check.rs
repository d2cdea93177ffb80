//! Checks a file's figures against each other, and fills in those that follow from the rest.

use anyhow::{Context, Result, ensure};

use super::model::{Histogram, Thread};

pub(super) fn complete(histogram: &mut Histogram) -> Result<()> {
    let limit = histogram.limit;
    for (index, thread) in histogram.threads.iter_mut().enumerate() {
        let mut counts = thread.buckets.values();
        let sum = counts.try_fold(thread.overflows.unwrap_or(0), |sum, &n| sum.checked_add(n));
        sum.with_context(|| format!("thread {index}: the counts add up to more than 2^64"))?;
        if thread.cycles == Some(0) && thread.samples() == 0 {
            // cyclictest prints its variables' starting values.
            (thread.min, thread.avg, thread.max) = (None, None, None);
        }
        if let Some(limit) = limit {
            derive(thread, limit);
        }
        for problem in contradictions(thread, limit) {
            let warning = format!("thread {index}: {problem}");
            histogram.warnings.push(warning);
        }
    }
    let has_data = |thread: &Thread| {
        thread.samples() > 0 || thread.cycles.max(thread.overflows).max(thread.max) > Some(0)
    };
    ensure!(
        histogram.threads.iter().any(has_data),
        "no latencies found; expected cyclictest's histogram, its `T:` lines, its -v samples or its JSON file"
    );
    let lacks_overflows = |thread: &Thread| thread.overflows.is_none();
    if limit.is_some() && histogram.threads.iter().any(lacks_overflows) {
        histogram.warnings.push(
            "the number of overflows is not known, so percentiles cover the buckets only and may be too low".into(),
        );
    }
    Ok(())
}

fn derive(thread: &mut Thread, limit: u64) {
    if thread.cycles.is_none() && thread.max.is_some_and(|max| max < limit) {
        thread.overflows.get_or_insert(0);
    }
    let lowest = thread.filled().next().map(|(latency, _)| latency);
    thread.min = thread.min.or(lowest);
    // Overflows, or the chance of them, hide the maximum and the mean.
    if thread.overflows == Some(0) && lowest.is_some() {
        let sums = thread.filled().map(|(value, n)| value as f64 * n as f64);
        let sum: f64 = sums.sum();
        thread.avg = thread.avg.or(Some(sum / thread.samples() as f64));
        thread.max = thread.max.or(thread.highest_bucket());
        thread.cycles = thread.cycles.or(Some(thread.samples()));
    }
}

fn contradictions(thread: &Thread, limit: Option<u64>) -> Vec<String> {
    let mut found = Vec::new();
    let samples = thread.samples();
    if let Some(cycles) = thread.cycles.filter(|&cycles| cycles < samples) {
        found.push(format!(
            "the buckets hold {samples} samples, but there were only {cycles} cycles"
        ));
    }
    if let (Some(min), Some((lowest, _))) = (thread.min, thread.filled().next())
        && min != lowest
    {
        found.push(format!(
            "the minimum is {min}, but the lowest filled bucket is {lowest}"
        ));
    }
    if let (Some(min), Some(avg), Some(max)) = (thread.min, thread.avg, thread.max)
        && !(min as f64..=max as f64).contains(&avg)
    {
        found.push(format!(
            "the average {avg} is not between the minimum {min} and the maximum {max}"
        ));
    }
    match (thread.max, thread.overflows, thread.highest_bucket()) {
        (Some(max), Some(0), Some(highest)) if max != highest => found.push(format!(
            "the maximum is {max}, but nothing overflowed and the highest \
             filled bucket is {highest}"
        )),
        (Some(max), Some(overflows @ 1..), _) if Some(max) < limit => found.push(format!(
            "{overflows} samples are in no bucket, but the maximum of {max} fits one"
        )),
        _ => {}
    }
    found
}
