//! The tasks that the measuring threads run, and checking their answers.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use sgx_bench_runtimes::{Instance, Work};
use sgx_bench_series::histogram::Thread;
use sgx_bench_workloads::periodic::{Samples, Schedule};
use sgx_bench_workloads::{Answer, Task};

use super::plan::Plan;
use super::schedule::ThreadPlan;

/// The chance that this many latencies have a common factor by accident is one in a million.
const CLOCK_PROBES: u64 = 20;
const PROBE_INTERVAL: Duration = Duration::from_millis(1);

pub fn task(plan: &Plan, thread: &ThreadPlan) -> Task {
    let (interval_ns, relative) = (thread.interval.as_nanos() as u64, plan.flags.relative);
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

/// One wake-up: its time by the runtime's clock in nanoseconds, and its latency in the plan's unit.
pub type Sample = (u64, u64);

/// The `count` wake-ups of a thread's latest call, after which it has done `cycles` in all.
pub fn samples(answer: &Answer, cycles: u64, count: u64, unit_ns: u64) -> Result<Vec<Sample>> {
    match &lists(answer)[..] {
        [list] if answer.operations == cycles && list.len() as u64 == count * 2 => {
            let sample = |&[time_ns, late_ns]: &[u64; 2]| (time_ns, late_ns / unit_ns);
            Ok(list.as_chunks().0.iter().map(sample).collect())
        }
        _ => bail!("wrong answer: it does not hold {count} wake-ups"),
    }
}

/// All that a thread has measured so far. `cycles` and `buckets` are what was asked for.
pub fn statistics(answer: &Answer, cycles: u64, buckets: u64) -> Result<Thread> {
    let Ok([summary, counts, overflow_cycles]) = <[_; 3]>::try_from(lists(answer)) else {
        bail!("wrong answer: it does not have three parts");
    };
    let [min, max, sum, latest, overflows] = summary[..] else {
        bail!("wrong answer: its summary does not have five words");
    };
    let counted = counts.iter().fold(overflows, |n, &m| n.saturating_add(m));
    let is_whole = counts.len() as u64 == buckets && (buckets == 0 || counted == cycles);
    ensure!(
        is_whole && answer.operations == cycles,
        "wrong answer: it does not hold {cycles} wake-ups in {buckets} buckets"
    );
    ensure!(
        (min.saturating_mul(cycles)..=max.saturating_mul(cycles)).contains(&sum),
        "wrong answer: its average is not between its minimum and maximum"
    );
    Ok(Thread {
        buckets: (0..).zip(counts).filter(|row| row.1 > 0).collect(),
        overflows: Some(overflows),
        overflow_cycles,
        cycles: Some(cycles),
        min: (cycles > 0).then_some(min),
        avg: (cycles > 0).then_some(sum as f64 / cycles as f64),
        max: (cycles > 0).then_some(max),
        latest,
        ..Thread::default()
    })
}

/// Each part of the evidence as a list of words.
fn lists(answer: &Answer) -> Vec<Vec<u64>> {
    let word = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes);
    let list = |bytes: &Vec<u8>| bytes.as_chunks().0.iter().map(word).collect();
    answer.evidence.iter().map(list).collect()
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
        let mut late = statistics(&job.answer()?, cycles, 0)?.latest;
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
        let thread = statistics(&right, 3, 2).unwrap();
        assert_eq!((thread.avg, thread.buckets), (Some(3.0), [(1, 2)].into()));
        assert!(statistics(&right, 4, 2).is_err());
        assert!(statistics(&right, 3, 3).is_err());
        for wrong in [
            answer(&[1, 7, 9, 7, 0], &[0, 2]),
            answer(&[1, 7, 99, 7, 1], &[0, 2]),
            answer(&[1, 7, 9, 7], &[0, 2]),
        ] {
            assert!(statistics(&wrong, 3, 2).is_err());
        }
    }

    #[test]
    fn single_wake_ups_add_up_to_the_same_reading() {
        let whole = statistics(&answer(&[1, 7, 9, 7, 1], &[0, 2]), 3, 2).unwrap();
        let mut added = Thread::default();
        for latency in [1, 1, 7] {
            added.count(latency, Some(2));
        }
        assert_eq!(added, whole);
    }
}
