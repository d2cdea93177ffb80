//! Sleeping to a schedule and measuring how late each wake-up is, as cyclictest does.
//!
//! The evidence is three lists of words: the least, greatest, summed and latest lateness and the
//! overflows; the buckets; and the cycles of the first overflows, at most as many as there are buckets.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use crate::{Answer, Outside, Result, Task, Wake, Workload};

/// An operation sleeps once.
pub struct Schedule {
    pub interval_ns: u64,
    /// Whether a sleep is for a length of time, and not until a time.
    pub relative: bool,
    pub buckets: u64,
    /// The width of a bucket.
    pub unit_ns: u64,
}

impl From<Schedule> for Task {
    fn from(schedule: Schedule) -> Self {
        let Schedule {
            interval_ns,
            relative,
            buckets,
            unit_ns,
        } = schedule;
        Self::new(
            "periodic",
            &[interval_ns, relative.into(), buckets, unit_ns],
        )
    }
}

struct Periodic {
    outside: &'static dyn Outside,
    interval_ns: u64,
    relative: bool,
    unit_ns: u64,
    next_ns: u64,
    cycles: u64,
    least: u64,
    greatest: u64,
    sum: u64,
    latest: u64,
    overflows: u64,
    buckets: Vec<u64>,
    overflow_cycles: Vec<u64>,
}

pub(crate) fn periodic(
    [interval_ns, relative, buckets, unit_ns]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    if interval_ns == 0 || unit_ns == 0 {
        return Err("the interval and the unit must not be 0".into());
    }
    // Written, not just reserved, so that the loop takes no page fault.
    let zeros = || (0..buckets).map(|_| core::hint::black_box(0)).collect();
    Ok(Box::new(Periodic {
        outside,
        interval_ns,
        relative: relative != 0,
        unit_ns,
        next_ns: 0,
        cycles: 0,
        least: u64::MAX,
        greatest: 0,
        sum: 0,
        latest: 0,
        overflows: 0,
        buckets: zeros(),
        overflow_cycles: zeros(),
    }))
}

impl Periodic {
    fn count(&mut self, late: u64) {
        (self.least, self.greatest) = (self.least.min(late), self.greatest.max(late));
        (self.sum, self.latest) = (self.sum.saturating_add(late), late);
        if let Some(bucket) = self.buckets.get_mut(late as usize) {
            *bucket += 1;
        } else if !self.buckets.is_empty() {
            if let Some(cycle) = self.overflow_cycles.get_mut(self.overflows as usize) {
                *cycle = self.cycles;
            }
            self.overflows += 1;
        }
        self.cycles += 1;
    }
}

impl Workload for Periodic {
    /// The schedule goes on from the last call, unless half the period has passed meanwhile: a time
    /// that is all but due needs no sleep, and would count as a wake-up that was hardly late.
    fn run(&mut self, cycles: u64) -> Result<()> {
        let now_ns = self.outside.now_ns()?;
        if self.next_ns <= now_ns + self.interval_ns / 2 {
            self.next_ns = now_ns + self.interval_ns;
        }
        for _ in 0..cycles {
            if self.relative {
                self.next_ns = self.outside.now_ns()? + self.interval_ns;
            }
            self.outside.sleep(if self.relative {
                Wake::After(self.interval_ns)
            } else {
                Wake::At(self.next_ns)
            })?;
            let late_ns = self.outside.now_ns()?.saturating_sub(self.next_ns);
            self.count(late_ns / self.unit_ns);
            // Times that passed while the thread was late are left out.
            self.next_ns += (late_ns / self.interval_ns + 1) * self.interval_ns;
        }
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        let bytes = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let listed = self.overflow_cycles.len().min(self.overflows as usize);
        let summary = [
            self.least,
            self.greatest,
            self.sum,
            self.latest,
            self.overflows,
        ];
        let evidence = vec![
            bytes(&summary),
            bytes(&self.buckets),
            bytes(&self.overflow_cycles[..listed]),
        ];
        Ok(Answer {
            operations: self.cycles,
            evidence,
        })
    }
}
