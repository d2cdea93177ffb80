//! Sleeping to a schedule and measuring how late each wake-up is, as cyclictest does.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use crate::error::Result;
use crate::message::{Answer, Task};
use crate::outside::{Outside, Wake};
use crate::workload::Workload;

/// Keeps statistics of the latencies. One operation is one sleep.
///
/// The evidence is three lists of words: the minimum, maximum, sum and latest latency and the number
/// of overflows; the buckets; and the cycles of the first overflows, at most as many as there are buckets.
pub struct Schedule {
    pub interval_ns: u64,
    /// Whether a sleep is for a length of time instead of until a point in time.
    pub relative: bool,
    pub buckets: u64,
    /// The width of a bucket.
    pub unit_ns: u64,
}

impl From<Schedule> for Task {
    fn from(task: Schedule) -> Self {
        let relative = task.relative.into();
        Self::new(
            "periodic",
            &[task.interval_ns, relative, task.buckets, task.unit_ns],
        )
    }
}

/// Keeps every wake-up of the latest call. One operation is one sleep.
///
/// The evidence is one list with two words for each wake-up: its time and its latency, in nanoseconds.
pub struct Samples {
    pub interval_ns: u64,
    /// Whether a sleep is for a length of time instead of until a point in time.
    pub relative: bool,
    /// Wake-ups are due when the clock, modulo the interval, has this value.
    pub phase_ns: Option<u64>,
    /// The most operations in one call.
    pub capacity: u64,
}

const NO_PHASE: u64 = u64::MAX;

impl From<Samples> for Task {
    fn from(task: Samples) -> Self {
        let (relative, phase_ns) = (task.relative.into(), task.phase_ns.unwrap_or(NO_PHASE));
        Self::new(
            "periodic/samples",
            &[task.interval_ns, relative, phase_ns, task.capacity],
        )
    }
}

struct Timer {
    outside: &'static dyn Outside,
    interval_ns: u64,
    relative: bool,
    phase_ns: u64,
    next_ns: u64,
}

impl Timer {
    fn new(interval_ns: u64, relative: u64, phase_ns: u64, outside: &'static dyn Outside) -> Self {
        Self {
            outside,
            interval_ns,
            relative: relative != 0,
            phase_ns,
            next_ns: 0,
        }
    }

    /// Continues the schedule of the last call, unless half the interval has passed since. A wake-up
    /// that is almost due needs no sleep, and would count as one with hardly any latency.
    fn resume(&mut self) -> Result<()> {
        let (now_ns, interval_ns) = (self.outside.now_ns()?, self.interval_ns);
        let earliest_ns = now_ns + interval_ns / 2;
        if self.next_ns > earliest_ns {
            return Ok(());
        }
        self.next_ns = if self.phase_ns == NO_PHASE {
            now_ns + interval_ns
        } else {
            let past_ns = (earliest_ns + interval_ns - self.phase_ns % interval_ns) % interval_ns;
            earliest_ns - past_ns + interval_ns
        };
        Ok(())
    }

    /// Sleeps once, and returns the time of the wake-up and its latency.
    #[inline]
    fn sleep(&mut self) -> Result<[u64; 2]> {
        if self.relative {
            self.next_ns = self.outside.now_ns()? + self.interval_ns;
        }
        self.outside.sleep(if self.relative {
            Wake::After(self.interval_ns)
        } else {
            Wake::At(self.next_ns)
        })?;
        let now_ns = self.outside.now_ns()?;
        let late_ns = now_ns.saturating_sub(self.next_ns);
        // Wake-ups that became due while the thread was late are skipped.
        self.next_ns += (late_ns / self.interval_ns + 1) * self.interval_ns;
        Ok([now_ns, late_ns])
    }
}

/// The words are written, not only reserved, so that the loop takes no page fault.
fn zeros(count: u64) -> Result<Vec<u64>> {
    let mut words = Vec::new();
    words
        .try_reserve_exact(count as usize)
        .map_err(|_| "there is not enough memory for the latencies")?;
    words.extend((0..count).map(|_| core::hint::black_box(0)));
    Ok(words)
}

fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

struct Statistics {
    timer: Timer,
    unit_ns: u64,
    cycles: u64,
    min: u64,
    max: u64,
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
    Ok(Box::new(Statistics {
        timer: Timer::new(interval_ns, relative, NO_PHASE, outside),
        unit_ns,
        cycles: 0,
        min: u64::MAX,
        max: 0,
        sum: 0,
        latest: 0,
        overflows: 0,
        buckets: zeros(buckets)?,
        overflow_cycles: zeros(buckets)?,
    }))
}

impl Statistics {
    fn count(&mut self, late: u64) {
        (self.min, self.max) = (self.min.min(late), self.max.max(late));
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

impl Workload for Statistics {
    fn run(&mut self, cycles: u64) -> Result<()> {
        self.timer.resume()?;
        for _ in 0..cycles {
            let [_, late_ns] = self.timer.sleep()?;
            self.count(late_ns / self.unit_ns);
        }
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        let listed = self.overflow_cycles.len().min(self.overflows as usize);
        let summary = [self.min, self.max, self.sum, self.latest, self.overflows];
        Ok(Answer {
            operations: self.cycles,
            evidence: vec![
                bytes(&summary),
                bytes(&self.buckets),
                bytes(&self.overflow_cycles[..listed]),
            ],
        })
    }
}

struct Sampler {
    timer: Timer,
    cycles: u64,
    words: Vec<u64>,
    /// How many of the words the latest call wrote.
    filled: usize,
}

pub(crate) fn samples(
    [interval_ns, relative, phase_ns, capacity]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    if interval_ns == 0 || capacity == 0 {
        return Err("the interval and the capacity must not be 0".into());
    }
    Ok(Box::new(Sampler {
        timer: Timer::new(interval_ns, relative, phase_ns, outside),
        cycles: 0,
        words: zeros(capacity.saturating_mul(2))?,
        filled: 0,
    }))
}

impl Workload for Sampler {
    fn run(&mut self, cycles: u64) -> Result<()> {
        if cycles > self.words.len() as u64 / 2 {
            return Err("there is no room for so many samples".into());
        }
        self.filled = cycles as usize * 2;
        self.timer.resume()?;
        for sample in self.words[..self.filled].chunks_exact_mut(2) {
            sample.copy_from_slice(&self.timer.sleep()?);
        }
        self.cycles += cycles;
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        Ok(Answer {
            operations: self.cycles,
            evidence: vec![bytes(&self.words[..self.filled])],
        })
    }
}
