//! A benchmark and its baseline, timed in short blocks in random ABBA or BAAB order, so that whatever the
//! machine does to one it does to the other.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::Pid;
use sgx_bench_process::cpus::Pinned;
use sgx_bench_process::interrupt;
use sgx_bench_runtimes::pipe::PipeReader;
use sgx_bench_runtimes::{Block, Counts, NATIVE, Place, Work};

use crate::benchmark::Benchmark;
use crate::case::Shape;
use crate::sample::{Figures, Sample};
use crate::subject::{Instances, Subject};
use crate::timings::{Step, Timings};
use crate::{store_bypass, tails};

/// A worker's block lasts this many round trips of its channel, which is then under 1% of it.
const CHANNEL_ROUND_TRIPS: u32 = 150;
/// Blocks that last longer are sized from two tries.
const SLOW: Duration = Duration::from_millis(10);
/// Enough frames of [`deeper`] to span a page.
const STACK_DEPTHS: u32 = 32;
const MOST_SINGLES: usize = 10_000;
/// An ECALL that encloses a block is under 1% of it, even if it costs 5 µs and the work speeds up.
const ENCLOSED_BLOCK: Duration = Duration::from_millis(1);

struct Side {
    subject: Subject,
    units: u64,
    counts: Counts,
    singles: Vec<Duration>,
}

pub struct Pair {
    /// The benchmark, then its baseline if it has one.
    sides: Vec<Side>,
    /// The other end of the pipe that both sides write to.
    reader: Option<PipeReader>,
    /// Tests replace it.
    now: fn() -> Instant,
    timings: Timings,
    baseline_leads: bool,
    /// How far down the stack the present ABBA runs.
    depth: u32,
    store_bypass_ratio: Option<f64>,
    _pinned: Option<Pinned>,
}

impl Pair {
    /// Sets both sides up, with blocks of one unit.
    pub fn new(own: &Benchmark, baseline: Option<Benchmark>, programs: &Path) -> Result<Self> {
        Self::in_instances(own, baseline, programs, &mut Instances::new())
    }

    /// As [`Pair::new`], with the instances that an earlier pair has left.
    pub(crate) fn in_instances(
        own: &Benchmark,
        baseline: Option<Benchmark>,
        programs: &Path,
        instances: &mut Instances,
    ) -> Result<Self> {
        let pinned = own.case.pinned.then(Pinned::home).transpose()?;
        let (reader, work) = match &own.case.work {
            // A worker starts its own reader, as the runtime's pipes are what is measured.
            Work::Piped(piped) if own.runtime.place() == Place::InProcess => {
                let (reader, task) = piped.connect(programs)?;
                (Some(reader), task.into())
            }
            work => (None, work.clone()),
        };
        let companion = reader.as_ref().filter(|_| own.case.shares_cpu);
        let companion = companion.map(|reader| Pid::from_raw(reader.process_id() as i32));
        let mut pair = Self {
            sides: Vec::new(),
            reader,
            timings: Timings::default(),
            baseline_leads: false,
            depth: 0,
            now: Instant::now,
            store_bypass_ratio: None,
            _pinned: pinned,
        };
        for benchmark in [own.clone()].into_iter().chain(baseline) {
            let work = if pair.reader.is_some() {
                &work
            } else {
                &benchmark.case.work
            }
            .clone();
            let mut subject = blame(pair.sides.len(), Subject::new(benchmark, work, instances))?;
            subject.companion = companion;
            pair.sides.push(Side {
                subject,
                units: 1,
                counts: Counts::default(),
                singles: Vec::new(),
            });
        }
        Ok(pair)
    }

    /// Sets up, measures for that long in this process, and checks.
    pub fn measure(
        own: &Benchmark,
        baseline: Option<Benchmark>,
        programs: &Path,
        time: Duration,
    ) -> Result<Sample> {
        let mut pair = Self::new(own, baseline, programs)?;
        pair.calibrate()?;
        pair.run_for(time)?;
        pair.finish()
    }

    /// Warms both sides, and sizes their blocks.
    pub fn calibrate(&mut self) -> Result<()> {
        let first = self.block_length();
        self.size_blocks(first)?;
        // Only real blocks show what a worker's channel costs when its caches are cold.
        let second = self.block_length();
        if second > first {
            self.size_blocks(second)?;
        }
        Ok(())
    }

    /// Calibrates, and goes on running blocks that do not count until that time has passed.
    pub fn warm_up(&mut self, time: Duration) -> Result<()> {
        let start = (self.now)();
        self.calibrate()?;
        while (self.now)() - start < time {
            self.step()?;
        }
        self.timings = Timings::default();
        self.sides
            .iter_mut()
            .for_each(|side| side.counts = Counts::default());
        Ok(())
    }

    fn block_length(&self) -> Duration {
        let channel = self
            .sides
            .iter()
            .filter_map(|side| side.subject.channel())
            .max()
            .unwrap_or_default();
        let case = &self.sides[0].subject.benchmark.case;
        // A fresh instance has an ECALL of its own, however long the block is.
        let enclosed = case.is_enclosed() && !matches!(case.shape, Shape::Fresh { .. });
        let least = if enclosed {
            ENCLOSED_BLOCK
        } else {
            Duration::ZERO
        };
        case.block.max(least).max(channel * CHANNEL_ROUND_TRIPS)
    }

    fn size_blocks(&mut self, length: Duration) -> Result<()> {
        for (index, side) in self.sides.iter_mut().enumerate() {
            side.units = blame(index, units_lasting(length, &mut side.subject))?;
        }
        // Sides of like speed do exactly the same work.
        if let [own, baseline] = &mut self.sides[..]
            && own.units.max(baseline.units) <= 2 * own.units.min(baseline.units)
        {
            own.units = own.units.max(baseline.units);
            baseline.units = own.units;
        }
        Ok(())
    }

    /// Runs a block of each side, and returns the benchmark's nanoseconds per operation. Every second
    /// step mirrors the order of the one before.
    pub fn step(&mut self) -> Result<f64> {
        interrupt::check()?;
        self.baseline_leads = !self.baseline_leads;
        if self.timings.between_groups() {
            (self.baseline_leads, self.depth) = (fastrand::bool(), fastrand::u32(..STACK_DEPTHS));
        }
        let mut step = Step::default();
        for turn in 0..self.sides.len() {
            let index = if self.baseline_leads {
                self.sides.len() - 1 - turn
            } else {
                turn
            };
            let side = &mut self.sides[index];
            let block = blame(
                index,
                deeper(self.depth, &mut || side.subject.block(side.units)),
            )?;
            step.times_ns[index] = block.elapsed.as_nanos() as f64 / side.block_operations() as f64;
            step.disturbed[index] = block.disturbed;
            side.counts += block.counts;
        }
        self.timings.push(step);
        Ok(step.times_ns[0])
    }

    /// Runs whole ABBA groups for that long. While too few are undisturbed, it takes up to three
    /// times as long.
    pub fn run_for(&mut self, time: Duration) -> Result<()> {
        let start = (self.now)();
        loop {
            self.step()?;
            self.step()?;
            let limit = if self.timings.wants_more() {
                3 * time
            } else {
                time
            };
            if (self.now)() - start >= limit {
                return Ok(());
            }
        }
    }

    /// Times each side's operations one by one for about that long, where the case asks for that.
    pub fn take_tails(&mut self, time: Duration) -> Result<()> {
        for (index, side) in self.sides.iter_mut().enumerate() {
            let wanted = |ns: &f64| side.subject.benchmark.case.tails && tails::long_enough(*ns);
            if let Some(median_ns) = self.timings.median_ns(index).filter(wanted) {
                let count = (time.as_nanos() as f64 / median_ns).clamp(1.0, MOST_SINGLES as f64);
                side.singles.reserve(count as usize);
                blame(index, side.subject.singles(count as u64, &mut side.singles))?;
            }
        }
        Ok(())
    }

    /// Pairs the native baseline with itself, with and without speculative store bypass, where the case
    /// asks for that.
    pub fn take_store_bypass(&mut self, time: Duration) -> Result<()> {
        if let [_, side] = &mut self.sides[..]
            && side.subject.benchmark.case.store_bypass
            && side.subject.benchmark.runtime.name() == NATIVE
        {
            let ratio = store_bypass::ratio(time, || side.subject.block(side.units));
            self.store_bypass_ratio = blame(1, ratio)?;
        }
        Ok(())
    }

    /// Checks the answers. There are no figures without that.
    pub fn finish(mut self) -> Result<Sample> {
        let mut operations = 0;
        for (index, side) in self.sides.iter_mut().enumerate() {
            operations += blame(index, side.subject.finish())?;
        }
        if let Some(reader) = &mut self.reader {
            reader.finish(operations)?;
        }
        Ok(Sample {
            own: self.figures(0)?,
            baseline: (self.sides.len() > 1)
                .then(|| self.figures(1))
                .transpose()?,
            ratio: self.timings.ratio(),
            store_bypass_ratio: self.store_bypass_ratio,
            preempted: self.timings.preempted(),
        })
    }

    fn figures(&self, index: usize) -> Result<Figures> {
        let (side, median_ns) = (
            &self.sides[index],
            self.timings
                .median_ns(index)
                .context("no block was timed")?,
        );
        ensure!(median_ns > 0.0, "the clock is too coarse to time a block");
        let Benchmark { runtime, case, .. } = &side.subject.benchmark;
        Ok(Figures {
            median_ns,
            operations: side.block_operations() * self.timings.steps() as u64,
            counts: side.counts,
            singles_ns: side
                .singles
                .iter()
                .map(|time| time.as_nanos() as u64)
                .collect(),
            note: runtime.note(&case.needs),
        })
    }
}

impl Side {
    fn block_operations(&self) -> u64 {
        self.units * self.subject.benchmark.case.unit_operations()
    }
}

/// Runs a block further down the stack. Where in a page the stack lies differs from process to process
/// and moves short calls by tens of percent, so a run tries many places.
#[inline(never)]
fn deeper(depth: u32, block: &mut dyn FnMut() -> Result<Block>) -> Result<Block> {
    let frame = [0_u8; 96];
    let outcome = if depth == 0 {
        block()
    } else {
        deeper(depth - 1, block)
    };
    std::hint::black_box(&frame);
    outcome
}

fn blame<T>(side: usize, outcome: Result<T>) -> Result<T> {
    if side == 0 {
        outcome
    } else {
        outcome.context("its baseline failed")
    }
}

/// How many units last `length`. It goes by the shortest of three tries, as one may be preempted.
fn units_lasting(length: Duration, subject: &mut Subject) -> Result<u64> {
    // These shapes repeat their set-up or their warm-up in each block, so a first try is like any other.
    let alike = matches!(
        subject.benchmark.case.shape,
        Shape::Fresh { .. } | Shape::Passes { .. }
    );
    let mut units = 1;
    loop {
        let mut shortest = Duration::MAX;
        for attempt in 0..3 {
            interrupt::check()?;
            shortest = shortest.min(subject.block(units)?.elapsed);
            if (alike || attempt > 0) && shortest > SLOW.max(length) {
                break;
            }
        }
        if shortest >= length / 2 {
            return Ok((units as f64 * length.div_duration_f64(shortest)).ceil() as u64);
        }
        // A worker that answers without working would otherwise be asked for ever more.
        ensure!(units < 1 << 32, "its time does not grow with its work");
        units *= 4;
    }
}

#[cfg(test)]
mod tests;
