//! Asking for the `periodic` workload, and checking what it answers.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_series::histogram::{Status, Thread};
use sgx_bench_workloads::periodic::Schedule;
use sgx_bench_workloads::{Answer, Task};

use sgx_bench_runtimes::{Instance, Work};

/// By chance, that many latenesses have a common factor once in a million times.
const CLOCK_PROBES: u32 = 20;
const PROBE_INTERVAL: Duration = Duration::from_millis(1);

pub fn task(interval: Duration, relative: bool, buckets: u64, unit_ns: u64) -> Task {
    let interval_ns = interval.as_nanos() as u64;
    Schedule {
        interval_ns,
        relative,
        buckets,
        unit_ns,
    }
    .into()
}

/// All that one thread has measured so far.
#[derive(Clone, Debug)]
pub struct Reading {
    pub thread: Thread,
    latest: u64,
}

impl Reading {
    /// Before the first wake-up.
    pub fn none() -> Self {
        let thread = Thread {
            cycles: Some(0),
            overflows: Some(0),
            ..Thread::default()
        };
        Self { thread, latest: 0 }
    }

    /// `cycles` and `buckets` are what was asked for.
    pub fn new(answer: &Answer, cycles: u64, buckets: u64) -> Result<Self> {
        Self::check(answer, cycles, buckets).context("wrong answer")
    }

    fn check(answer: &Answer, cycles: u64, buckets: u64) -> Result<Self> {
        let done = answer.operations;
        ensure!(done == cycles, "{done} of {cycles} wake-ups were counted");
        let [summary, counts, overflow_cycles] = &answer.evidence[..] else {
            bail!("it does not have three parts");
        };
        let [least, greatest, sum, latest, overflows] = words(summary).collect::<Vec<_>>()[..]
        else {
            bail!("its summary does not have five words");
        };
        ensure!(
            counts.len() as u64 == buckets * 8,
            "it does not have {buckets} buckets"
        );
        if cycles == 0 {
            return Ok(Self::none());
        }
        let possible = least.saturating_mul(cycles)..=greatest.saturating_mul(cycles);
        ensure!(
            possible.contains(&sum),
            "its mean is not between its minimum and maximum"
        );
        let thread = Thread {
            buckets: (0..).zip(words(counts)).filter(|row| row.1 > 0).collect(),
            overflows: Some(overflows),
            overflow_cycles: words(overflow_cycles).collect(),
            cycles: Some(cycles),
            min: Some(least),
            avg: Some(sum as f64 / cycles as f64),
            max: Some(greatest),
            ..Thread::default()
        };
        let counted = thread.samples().saturating_add(overflows);
        ensure!(
            buckets == 0 || counted == cycles,
            "its histogram holds {counted} of {cycles} wake-ups"
        );
        Ok(Self { thread, latest })
    }

    /// The figures of a `T:` line.
    pub fn status(&self) -> Status {
        Status {
            cycles: self.thread.cycles.unwrap_or(0),
            min: self.thread.min.unwrap_or(0),
            latest: self.latest,
            avg: self.thread.avg.unwrap_or(0.0),
            max: self.thread.max.unwrap_or(0),
            ..Status::default()
        }
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

/// The step of the clock inside: the greatest number that divides every lateness. A library OS may
/// claim a finer one than it has. This also warms the code that is about to be measured.
pub fn clock_resolution_ns(instance: &dyn Instance) -> Result<Option<u64>> {
    let mut job = instance.prepare(&Work::Task(task(PROBE_INTERVAL, false, 0, 1)))?;
    let mut step = 0;
    for cycles in 1..=CLOCK_PROBES {
        job.run(1, 1)?;
        let mut late = Reading::new(&job.answer()?, cycles.into(), 0)?.latest;
        while late > 0 {
            (step, late) = (late, step % late);
        }
    }
    Ok(Some(step).filter(|&step| step > 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(summary: &[u64], counts: &[u64]) -> Answer {
        let bytes = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Answer {
            operations: 3,
            evidence: vec![bytes(summary), bytes(counts), bytes(&[2])],
        }
    }

    #[test]
    fn an_answer_that_does_not_add_up_is_refused() {
        let right = answer(&[1, 7, 9, 7, 1], &[0, 2]);
        let thread = Reading::new(&right, 3, 2).unwrap().thread;
        assert_eq!((thread.avg, thread.buckets), (Some(3.0), [(1, 2)].into()));
        assert!(Reading::new(&right, 4, 2).is_err());
        assert!(Reading::new(&right, 3, 3).is_err());
        for wrong in [
            answer(&[1, 7, 9, 7, 0], &[0, 2]),
            answer(&[1, 7, 99, 7, 1], &[0, 2]),
            answer(&[1, 7, 9, 7], &[0, 2]),
        ] {
            assert!(Reading::new(&wrong, 3, 2).is_err());
        }
    }
}
