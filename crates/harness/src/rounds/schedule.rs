//! Which requests make up a round, and collecting their replies.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use sgx_bench_record::{Measurement, Status};

use super::process::Executor;
use super::protocol::{Action, Reply};
use crate::benchmark::Benchmark;
use crate::pace::Pace;
use crate::progress::Progress;
use crate::results::Row;
use crate::sample::Sample;

/// The rounds of a run so far.
pub struct Rounds {
    rows: Vec<Row>,
    index_of: HashMap<String, usize>,
    /// For each row, how long its requests took in its latest round, or are expected to take in its first.
    lengths: Vec<Duration>,
    pace: Pace,
    finished: u32,
    progress: Progress,
}

impl Rounds {
    /// The baseline of each benchmark must be among them.
    pub fn new(benchmarks: Vec<Benchmark>, pace: Pace) -> Self {
        let ids = benchmarks.iter().map(|benchmark| benchmark.id.clone());
        let mut rounds = Self {
            index_of: ids.zip(0..).collect(),
            lengths: benchmarks
                .iter()
                .map(|one| pace.plan(one, 1).length(&one.sides()))
                .collect(),
            rows: benchmarks.into_iter().map(Row::new).collect(),
            pace,
            finished: 0,
            progress: Progress::new(),
        };
        for (index, row) in rounds.rows.iter().enumerate() {
            if let Some((Status::Failed, reason)) = &row.stopped {
                rounds.progress.failure(&row.benchmark.id, reason);
            } else if let Some(baseline) = rounds.baseline_of(index)
                && row.stopped.is_none()
                && baseline != index
            {
                rounds.lengths[baseline] = Duration::ZERO;
            }
        }
        rounds
    }

    /// The results of the benchmarks that have been tried.
    pub fn results(&self) -> Vec<Measurement> {
        self.rows.iter().filter_map(Row::measurement).collect()
    }

    /// Whether there is a round left, and a benchmark to measure in it.
    pub fn go_on(&self) -> bool {
        self.rows.iter().any(|row| self.takes_part(row))
    }

    /// Measures each benchmark once. `after_each` is called while the round's process is idle.
    pub fn round(
        &mut self,
        executor: &mut dyn Executor,
        after_each: &mut dyn FnMut(&Self),
    ) -> Result<()> {
        // A pair also measures its baseline, so few of those are left for their own turn.
        let mut order: Vec<_> = (0..self.rows.len()).collect();
        order.sort_by_key(|&index| self.rows[index].benchmark.baseline.is_none());
        order.retain(|&index| self.takes_part(&self.rows[index]));
        for index in order {
            self.show_progress(index);
            let start = Instant::now();
            self.measure(index, executor)?;
            self.measure_versus(index, executor)?;
            self.lengths[index] = start.elapsed();
            self.rows[index].spent += self.lengths[index];
            // Its baseline's budget ends with its own, so that the baseline gets no rounds alone.
            if let Some(other) = self.baseline_of(index) {
                self.rows[other].spent = self.rows[other].spent.max(self.rows[index].spent);
            }
            after_each(self);
        }
        executor.end_round();
        self.finished += 1;
        self.progress.clear();
        Ok(())
    }

    fn takes_part(&self, row: &Row) -> bool {
        row.stopped.is_none() && self.pace.goes_on(&row.benchmark, self.finished, row.spent)
    }

    fn show_progress(&mut self, index: usize) {
        let (mut left, mut probed) = (Duration::ZERO, 0);
        for (row, &length) in self.rows.iter().zip(&self.lengths) {
            if self.takes_part(row) {
                left += length * self.pace.rounds_left(row, length);
                probed += usize::from(row.benchmark.case.trial.lengths.is_some());
            }
        }
        // Before the first round, the time is known only from lengths that were tried.
        let known = self.finished > 0 || 8 * probed >= self.rows.len();
        let (round, id) = (self.finished + 1, &self.rows[index].benchmark.id);
        self.progress
            .show(round, self.pace.rounds, id, known.then_some(left));
    }

    fn baseline_of(&self, index: usize) -> Option<usize> {
        let baseline = self.rows[index].benchmark.baseline.as_ref()?;
        self.index_of.get(&baseline.id).copied()
    }

    fn lacks_this_round(&self, index: usize) -> bool {
        let row = &self.rows[index];
        self.takes_part(row) && row.samples.len() <= self.finished as usize
    }

    /// A benchmark that is skipped or fails takes no part in later rounds.
    fn measure(&mut self, index: usize, executor: &mut dyn Executor) -> Result<()> {
        if !self.lacks_this_round(index) {
            return Ok(());
        }
        let row = &mut self.rows[index];
        let plan = self.pace.plan(&row.benchmark, self.finished);
        match executor.ask(&row.benchmark.sides(), Action::Measure(plan))? {
            Reply::Done(report) => self.add(index, report.sample),
            Reply::Skipped(reason) => row.stopped = Some((Status::Skipped, reason)),
            Reply::Failed(reason) => {
                self.progress.failure(&row.benchmark.id, &reason);
                row.stopped = Some((Status::Failed, reason));
            }
        }
        Ok(())
    }

    /// The baseline's row gets its side too, unless it has this round already.
    fn add(&mut self, index: usize, mut sample: Sample) {
        let baseline = sample.baseline.as_mut().map(|figures| {
            let singles_ns = std::mem::take(&mut figures.singles_ns);
            let mut own = figures.clone();
            own.singles_ns = singles_ns;
            Sample {
                own,
                preempted: sample.preempted,
                ..Sample::default()
            }
        });
        self.rows[index].samples.push(sample);
        if let Some((other, sample)) = self.baseline_of(index).zip(baseline)
            && self.lacks_this_round(other)
        {
            self.rows[other].samples.push(sample);
        }
    }

    fn measure_versus(&mut self, index: usize, executor: &mut dyn Executor) -> Result<()> {
        let row = &self.rows[index];
        let other = row.benchmark.versus_id();
        let other = other.and_then(|id| Some(&self.rows[*self.index_of.get(&id)?]));
        let goes_on = row.stopped.is_none() && row.versus_failure.is_none();
        let Some(other) = other.filter(|other| goes_on && other.stopped.is_none()) else {
            return Ok(());
        };
        let sides = [&row.benchmark, &other.benchmark];
        match executor.ask(&sides, Action::Measure(self.pace.versus_plan()))? {
            Reply::Done(report) => self.rows[index].versus.push(report.sample),
            // Its own figures still hold. The other variant fails in its own turn, if the fault is there.
            Reply::Skipped(reason) | Reply::Failed(reason) => {
                self.rows[index].versus_failure = Some(reason)
            }
        }
        Ok(())
    }
}
