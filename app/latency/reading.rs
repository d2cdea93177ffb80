//! The tasks that the measuring threads run, and checking their answers.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_runtimes::{Instance, Work};
use sgx_bench_series::histogram::{Status, Thread};
use sgx_bench_workloads::periodic::{Samples, Schedule};
use sgx_bench_workloads::{Answer, Task};

use super::plan::{Plan, ThreadPlan};

/// The chance that this many latencies have a common factor by accident is one in a million.
const CLOCK_PROBES: u32 = 20;
const PROBE_INTERVAL: Duration = Duration::from_millis(1);

pub fn task(plan: &Plan, thread: &ThreadPlan) -> Task {
    let (interval_ns, relative) = (thread.interval.as_nanos() as u64, plan.relative);
    match plan.samples_per_call() {
        Some(capacity) => Task::from(Samples {
            interval_ns,
            relative,
            phase_ns: thread.phase_ns,
            capacity,
        }),
        None => Task::from(Schedule {
            interval_ns,
            relative,
            buckets: plan.buckets.unwrap_or(0),
            unit_ns: plan.unit_ns(),
        }),
    }
}

/// One wake-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// By the runtime's clock.
    pub time_ns: u64,
    /// In the plan's unit.
    pub latency: u64,
}

/// The `count` wake-ups of a thread's latest call, after which it has done `cycles` in all.
pub fn samples(answer: &Answer, cycles: u64, count: u64, unit_ns: u64) -> Result<Vec<Sample>> {
    match &answer.evidence[..] {
        [list] if answer.operations == cycles && list.len() as u64 == count * 16 => {
            let words: Vec<u64> = words(list).collect();
            let sample = |&[time_ns, late_ns]: &[u64; 2]| Sample {
                time_ns,
                latency: late_ns / unit_ns,
            };
            Ok(words.as_chunks().0.iter().map(sample).collect())
        }
        _ => bail!("wrong answer: it does not hold {count} wake-ups"),
    }
}

/// Everything that one thread has measured so far.
#[derive(Clone, Debug)]
pub struct Reading {
    thread: Thread,
    sum: u64,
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
        Self {
            thread,
            sum: 0,
            latest: 0,
        }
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
        let [min, max, sum, latest, overflows] = words(summary).collect::<Vec<_>>()[..] else {
            bail!("its summary does not have five words");
        };
        ensure!(
            counts.len() as u64 == buckets * 8,
            "it does not have {buckets} buckets"
        );
        if cycles == 0 {
            return Ok(Self::none());
        }
        ensure!(
            (min.saturating_mul(cycles)..=max.saturating_mul(cycles)).contains(&sum),
            "its average is not between its minimum and maximum"
        );
        let thread = Thread {
            buckets: (0..).zip(words(counts)).filter(|row| row.1 > 0).collect(),
            overflows: Some(overflows),
            overflow_cycles: words(overflow_cycles).collect(),
            cycles: Some(cycles),
            min: Some(min),
            max: Some(max),
            ..Thread::default()
        };
        let counted = thread.samples().saturating_add(overflows);
        ensure!(
            buckets == 0 || counted == cycles,
            "its histogram holds {counted} of {cycles} wake-ups"
        );
        Ok(Self {
            thread,
            sum,
            latest,
        })
    }

    /// Counts one wake-up, as the runtime does when it keeps the statistics itself.
    pub fn add(&mut self, latency: u64, buckets: Option<u64>) {
        let (cycle, thread) = (self.cycles(), &mut self.thread);
        match buckets {
            Some(limit) if latency < limit => *thread.buckets.entry(latency).or_default() += 1,
            Some(limit) => {
                *thread.overflows.get_or_insert(0) += 1;
                if (thread.overflow_cycles.len() as u64) < limit {
                    thread.overflow_cycles.push(cycle);
                }
            }
            None => {}
        }
        thread.min = Some(thread.min.map_or(latency, |min| min.min(latency)));
        thread.max = thread.max.max(Some(latency));
        thread.cycles = Some(cycle + 1);
        (self.sum, self.latest) = (self.sum.saturating_add(latency), latency);
    }

    pub fn cycles(&self) -> u64 {
        self.thread.cycles.unwrap_or(0)
    }

    /// With the two decimals that the files keep, so that all outputs start from the same value.
    fn average(&self) -> Option<f64> {
        let cycles = self.cycles() as f64;
        (cycles > 0.0).then(|| (self.sum as f64 / cycles * 100.0).round() / 100.0)
    }

    pub fn thread(&self) -> Thread {
        Thread {
            avg: self.average(),
            ..self.thread.clone()
        }
    }

    /// The figures of a `T:` line.
    pub fn status(&self) -> Status {
        Status {
            cycles: self.cycles(),
            min: self.thread.min.unwrap_or(0),
            latest: self.latest,
            avg: self.average().unwrap_or(0.0),
            max: self.thread.max.unwrap_or(0),
            ..Status::default()
        }
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

/// The step of the runtime's clock: the greatest common divisor of some latencies. A library OS may
/// claim a finer clock than it has. This also warms up the code that is about to be measured.
pub fn clock_resolution_ns(instance: &dyn Instance) -> Result<Option<u64>> {
    let mut job = instance.prepare(&Work::from(Schedule {
        interval_ns: PROBE_INTERVAL.as_nanos() as u64,
        relative: false,
        buckets: 0,
        unit_ns: 1,
    }))?;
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
        let thread = Reading::new(&right, 3, 2).unwrap().thread();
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

    #[test]
    fn single_wake_ups_add_up_to_the_same_reading() {
        let whole = Reading::new(&answer(&[1, 7, 9, 7, 1], &[0, 2]), 3, 2).unwrap();
        let mut added = Reading::none();
        for latency in [1, 1, 7] {
            added.add(latency, Some(2));
        }
        assert_eq!(added.thread(), whole.thread());
        assert_eq!(added.status(), whole.status());
    }
}
