//! A benchmark and its baseline, timed in short blocks in random ABBA or BAAB order, so that whatever the
//! machine does to one it does to the other.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sgx_bench_process::cpus::Pinned;
use sgx_bench_process::interrupt;
use sgx_bench_runtimes::{Block, Companion, Counts, Instance, Place, Runtime};

use crate::benchmark::{Benchmark, blame, check_answers};
use crate::blocks::{self, Size};
use crate::pace::Plan;
use crate::sample::{Figures, Sample};
use crate::subject::Subject;
use crate::timings::{Step, Timings};
use crate::trial::{LONG, SLOW, Trial};
use crate::{store_bypass, tails};

/// Enough frames of [`deeper`] to span a page.
const STACK_DEPTHS: u32 = 32;
/// In each round. Ten rounds of them give the 99.9th percentile twenty samples above it.
const MOST_SINGLES: f64 = 2000.0;
/// Short, so that it fits between preemptions even when it takes several times as long.
const BYPASS_BLOCK_NS: f64 = 200e3;

/// The instances of a pair's sides, which may outlive the pair.
pub(crate) type Instances = Vec<Rc<dyn Instance>>;

struct Side {
    subject: Subject,
    size: Size,
    counts: Counts,
    singles: Vec<Duration>,
}

pub struct Pair {
    /// The benchmark, then its baseline if it has one.
    sides: Vec<Side>,
    companion: Option<Companion>,
    /// Tests replace it.
    now: fn() -> Instant,
    timings: Timings,
    baseline_leads: bool,
    /// How far down the stack the present ABBA runs.
    depth: u32,
    _pinned: Option<Pinned>,
}

impl Pair {
    /// Sets the sides up, with blocks of one unit. It opens the instances that `instances` lacks.
    pub(crate) fn new(
        sides: &[(Rc<dyn Runtime>, Trial)],
        programs: &Path,
        instances: &mut Instances,
    ) -> Result<Self> {
        let (runtime, trial) = &sides[0];
        let mut pair = Self {
            _pinned: (!trial.footprint.unpinned).then(Pinned::home).transpose()?,
            companion: Companion::start(&trial.work, runtime.place(), programs)?,
            sides: Vec::new(),
            timings: Timings::default(),
            baseline_leads: false,
            depth: 0,
            now: Instant::now,
        };
        for (index, (runtime, trial)) in sides.iter().cloned().enumerate() {
            let kept = instances.get(index).cloned();
            let subject = blame(
                index,
                Subject::new(runtime, trial, pair.companion.as_ref(), kept),
            )?;
            if instances.len() == index {
                instances.extend(subject.instance.clone());
            }
            pair.sides.push(Side {
                subject,
                size: Size::ONE,
                counts: Counts::default(),
                singles: Vec::new(),
            });
        }
        Ok(pair)
    }

    /// Sets a benchmark and its baseline up, measures for that long in this process, and checks.
    pub fn measure(benchmark: &Benchmark, programs: &Path, time: Duration) -> Result<Sample> {
        let sides = benchmark.sides();
        let trials = sides
            .iter()
            .map(|side| (side.runtime.clone(), side.case.trial.clone()));
        let pair = Self::new(&trials.collect::<Vec<_>>(), programs, &mut Vec::new())?;
        let mut sample = pair.run(Plan::only(time))?;
        check_answers(&sides, &mut sample).map(|()| sample)
    }

    pub(crate) fn run(mut self, plan: Plan) -> Result<Sample> {
        match self.slow_first_step()? {
            Some(taken) if taken >= plan.measuring => {}
            Some(taken) => self.run_for(plan.measuring - taken)?,
            None => {
                self.warm_up(plan.warm_up)?;
                self.run_for(plan.measuring)?;
            }
        }
        self.take_tails(plan.tails)?;
        let store_bypass_ratio = self.store_bypass_ratio(plan.store_bypass)?;
        Ok(Sample {
            store_bypass_ratio,
            ..self.finish()?
        })
    }

    pub(crate) fn run_once(mut self) -> Result<Sample> {
        self.step()?;
        self.finish()
    }

    /// Slow work that starts afresh in each block needs no warm-up, so its first step counts. Returns how
    /// long that took.
    fn slow_first_step(&mut self) -> Result<Option<Duration>> {
        if !self.sides[0].subject.trial.starts_afresh() {
            return Ok(None);
        }
        let start = (self.now)();
        self.step()?;
        let (taken, length) = ((self.now)() - start, self.block_length());
        let fills_block = |(index, side): (usize, &Side)| {
            let block_ns =
                self.timings.median_ns(index).unwrap_or_default() * side.block_operations() as f64;
            // The units of a block share one call only where they share an instance.
            side.subject.instance.is_none() || block_ns >= length.as_nanos() as f64
        };
        if taken < SLOW
            || self.timings.preempted()
            || !self.sides.iter().enumerate().all(fills_block)
        {
            return Ok(None);
        }
        let unit = taken / self.sides.len() as u32;
        self.sides.iter_mut().for_each(|side| side.size.unit = unit);
        Ok(Some(taken))
    }

    /// Sizes the blocks, and goes on running blocks that do not count until that time has passed.
    pub(crate) fn warm_up(&mut self, time: Duration) -> Result<()> {
        let start = (self.now)();
        let first = self.block_length();
        self.size_blocks(first)?;
        // Only real blocks show what a worker's channel costs when its caches are cold.
        let second = self.block_length();
        if second > first {
            self.size_blocks(second)?;
        }
        while (self.now)() - start < time && self.sides[0].subject.trial.unit_length() < LONG {
            self.step()?;
        }
        self.timings = Timings::default();
        self.sides
            .iter_mut()
            .for_each(|side| side.counts = Counts::default());
        Ok(())
    }

    fn block_length(&self) -> Duration {
        let lengths = self.sides.iter().map(|side| blocks::length(&side.subject));
        lengths.max().unwrap_or_default()
    }

    fn size_blocks(&mut self, length: Duration) -> Result<()> {
        for (index, side) in self.sides.iter_mut().enumerate() {
            side.size = blame(index, Size::lasting(length, &mut side.subject, self.now))?;
        }
        // Sides of like speed do exactly the same work.
        if let [own, baseline] = &mut self.sides[..]
            && own.subject.trial.unit_operations() == baseline.subject.trial.unit_operations()
            && let most = own.size.units.max(baseline.size.units)
            && most <= 2 * own.size.units.min(baseline.size.units)
        {
            (own.size.units, baseline.size.units) = (most, most);
        }
        Ok(())
    }

    /// Runs a block of each side. Every second step mirrors the order of the one before.
    fn step(&mut self) -> Result<()> {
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
            let block = deeper(self.depth, &mut || side.subject.block(side.size.units));
            let block = blame(index, block)?;
            step.times_ns[index] = block.elapsed.as_nanos() as f64 / side.block_operations() as f64;
            step.disturbed[index] = block.disturbed;
            side.counts += block.counts;
        }
        self.timings.push(step);
        Ok(())
    }

    /// Runs ABBA groups for about that long.
    pub(crate) fn run_for(&mut self, time: Duration) -> Result<()> {
        let slow = self
            .sides
            .iter()
            .map(|side| side.size.unit)
            .sum::<Duration>()
            >= SLOW;
        let start = (self.now)();
        loop {
            self.step()?;
            if self.timings.may_end((self.now)() - start, time, slow) {
                return Ok(());
            }
        }
    }

    /// Times each side's operations one by one for about that long.
    fn take_tails(&mut self, time: Duration) -> Result<()> {
        for (index, side) in self.sides.iter_mut().enumerate() {
            let wanted = side.subject.trial.tails && !time.is_zero();
            if let Some(median_ns) = self.timings.median_ns(index)
                && wanted
                && tails::long_enough(median_ns)
                && side.size.unit < LONG
            {
                let count = time
                    .div_duration_f64(side.size.unit)
                    .clamp(1.0, MOST_SINGLES);
                side.singles.reserve(count as usize);
                blame(index, side.subject.singles(count as u64, &mut side.singles))?;
            }
        }
        Ok(())
    }

    /// Pairs the native side with itself, with and without speculative store bypass.
    fn store_bypass_ratio(&mut self, time: Duration) -> Result<Option<f64>> {
        let index = self.sides.len() - 1;
        let side = &mut self.sides[index];
        if time.is_zero() || side.subject.runtime.place() != Place::Native {
            return Ok(None);
        }
        let slow = 2 * side.size.unit >= SLOW;
        let unit_ns = self.timings.median_ns(index).unwrap_or_default()
            * side.subject.trial.unit_operations() as f64;
        let units = ((BYPASS_BLOCK_NS / unit_ns) as u64).clamp(1, side.size.units);
        let block = || side.subject.block(units);
        blame(index, store_bypass::ratio(time, slow, block))
    }

    /// Collects the answers. There are no figures unless each side did as many operations as it was asked to.
    pub(crate) fn finish(mut self) -> Result<Sample> {
        let mut figures = Vec::new();
        for (index, side) in self.sides.iter_mut().enumerate() {
            let median_ns = self
                .timings
                .median_ns(index)
                .context("no block was timed")?;
            figures.push(blame(index, side.figures(median_ns, self.timings.steps()))?);
        }
        if let Some(companion) = &mut self.companion {
            let answers = figures.iter().flat_map(|side| &side.answers);
            companion.finish(answers.map(|(operations, _)| operations).sum())?;
        }
        Ok(Sample {
            own: figures.remove(0),
            baseline: figures.pop(),
            ratio: self.timings.ratio(),
            store_bypass_ratio: None,
            preempted: self.timings.preempted(),
        })
    }
}

impl Side {
    fn block_operations(&self) -> u64 {
        self.size.units * self.subject.trial.unit_operations()
    }

    fn figures(&mut self, median_ns: f64, blocks: usize) -> Result<Figures> {
        let answers = self.subject.finish()?.into_iter();
        ensure!(median_ns > 0.0, "the clock is too coarse to time a block");
        let of_runtime = self.subject.runtime.note(&self.subject.trial.needs);
        let singles = self.singles.iter().map(|time| time.as_nanos() as u64);
        Ok(Figures {
            median_ns,
            operations: self.block_operations() * blocks as u64,
            counts: self.counts,
            singles_ns: singles.collect(),
            notes: of_runtime.into_iter().chain(self.size.note()).collect(),
            answers: answers
                .map(|answer| (answer.operations, answer.evidence))
                .collect(),
        })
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

#[cfg(test)]
mod tests;
