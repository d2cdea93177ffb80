//! Which requests make up a round, and collecting their replies.

use std::time::{Duration, Instant};

use anyhow::Result;
use sgx_bench_record::{Measurement, Status};

use super::process::Executor;
use super::protocol::{Action, Reply, Request};
use crate::benchmark::Benchmark;
use crate::progress::Progress;
use crate::results::Row;
use crate::sample::{Pace, Sample};
use crate::stats::FEWEST_RATIOS;

/// The rounds of a run so far.
pub struct Rounds {
    rows: Vec<Row>,
    /// For each row, how long its requests took in the latest round.
    durations: Vec<Duration>,
    pace: Pace,
    finished: u32,
    progress: Progress,
}

impl Rounds {
    /// Each benchmark must stand after its baseline.
    pub fn new(benchmarks: Vec<Benchmark>, pace: Pace) -> Self {
        Self {
            durations: vec![Duration::ZERO; benchmarks.len()],
            rows: benchmarks.into_iter().map(Row::new).collect(),
            pace,
            finished: 0,
            progress: Progress::new(pace.rounds),
        }
    }

    /// The results of the benchmarks that have been tried.
    pub fn results(&self) -> Vec<Measurement> {
        self.rows.iter().filter_map(Row::measurement).collect()
    }

    /// Whether there is a round left, and a benchmark to measure in it.
    pub fn go_on(&self) -> bool {
        self.finished < self.pace.rounds && self.rows.iter().any(|row| self.takes_part(row))
    }

    /// Measures each benchmark once. `after_each` is called while the round's process is idle.
    pub fn round(
        &mut self,
        executor: &mut dyn Executor,
        after_each: &mut dyn FnMut(&Self),
    ) -> Result<()> {
        // Backwards through a case's runtimes, because a benchmark's pair also measures its baseline.
        let indexes: Vec<_> = (0..self.rows.len()).collect();
        let same_case = |one: &usize, other: &usize| {
            std::rc::Rc::ptr_eq(
                &self.rows[*one].benchmark.case,
                &self.rows[*other].benchmark.case,
            )
        };
        let order: Vec<_> = indexes
            .chunk_by(same_case)
            .flat_map(|case| case.iter().rev())
            .copied()
            .collect();
        for (position, &index) in order.iter().enumerate() {
            if !self.takes_part(&self.rows[index]) {
                self.durations[index] = Duration::ZERO;
                continue;
            }
            let left = self.time_left(&order[position..]);
            self.progress
                .show(self.finished + 1, &self.rows[index].benchmark.id, left);
            let start = Instant::now();
            self.measure(index, executor)?;
            after_each(self);
            self.durations[index] = start.elapsed();
            self.rows[index].spent += self.durations[index];
        }
        executor.end_round();
        self.finished += 1;
        self.progress.clear();
        Ok(())
    }

    fn takes_part(&self, row: &Row) -> bool {
        let over_budget = self.pace.budget.is_some_and(|budget| row.spent > budget);
        row.stopped.is_none() && !(over_budget && row.samples.len() >= FEWEST_RATIOS)
    }

    /// It is known once every benchmark has shown how long it takes.
    fn time_left(&self, rest_of_round: &[usize]) -> Option<Duration> {
        let rest: Duration = rest_of_round
            .iter()
            .map(|&index| self.durations[index])
            .sum();
        let rows = self.rows.iter().zip(&self.durations);
        let round: Duration = rows
            .filter(|(row, _)| self.takes_part(row))
            .map(|(_, time)| *time)
            .sum();
        (self.finished > 0).then(|| rest + round * (self.pace.rounds - self.finished - 1))
    }

    fn lacks_this_round(&self, index: usize) -> bool {
        self.takes_part(&self.rows[index])
            && self.rows[index].samples.len() <= self.finished as usize
    }

    fn index_of(&self, id: &str) -> Option<usize> {
        self.rows.iter().position(|row| row.benchmark.id == id)
    }

    fn measure(&mut self, index: usize, executor: &mut dyn Executor) -> Result<()> {
        let benchmark = self.rows[index].benchmark.clone();
        if self.lacks_this_round(index)
            && let Some(sample) = self.ask(index, Action::Measure, executor)?
        {
            self.rows[index].samples.push(sample.clone());
            let baseline = benchmark
                .baseline()
                .and_then(|baseline| self.index_of(&baseline.id));
            if let Some((baseline, own)) = baseline.zip(sample.baseline)
                && self.lacks_this_round(baseline)
            {
                let preempted = sample.preempted;
                self.rows[baseline].samples.push(Sample {
                    own,
                    preempted,
                    ..Sample::default()
                });
            }
        }
        let runs = |index: &usize| self.rows[*index].stopped.is_none();
        if let Some(other) = benchmark.versus_id()
            && runs(&index)
            && self.rows[index].versus_failure.is_none()
            && self.index_of(&other).filter(runs).is_some()
            && let Some(sample) = self.ask(index, Action::Versus(other), executor)?
        {
            self.rows[index].versus.push(sample);
        }
        Ok(())
    }

    /// Without a sample, the benchmark takes no part in later rounds.
    fn ask(
        &mut self,
        index: usize,
        action: Action,
        executor: &mut dyn Executor,
    ) -> Result<Option<Sample>> {
        let row = &mut self.rows[index];
        if self.pace.quick && row.benchmark.case.slow {
            row.stopped = Some((Status::Skipped, "it takes too long for --quick".into()));
            return Ok(None);
        }
        let parts = self.pace.rounds * if action == Action::Measure { 1 } else { 2 };
        let request = Request {
            id: row.benchmark.id.clone(),
            action,
            warm_up: self.pace.warm_up / parts,
            measuring: self.pace.measuring / parts,
        };
        row.stopped = Some(match executor.ask(&request)? {
            Reply::Measured(sample) => return Ok(Some(*sample)),
            Reply::Skipped(reason) => (Status::Skipped, reason),
            // Its own figures still hold. The other variant fails in its own turn, if the fault is there.
            Reply::Failed(reason) if request.action != Action::Measure => {
                row.versus_failure = Some(reason);
                return Ok(None);
            }
            Reply::Failed(reason) => {
                self.progress
                    .interject(format_args!("{} failed: {reason}", request.id));
                (Status::Failed, reason)
            }
            other => anyhow::bail!("the round's process gave the wrong kind of reply: {other:?}"),
        });
        Ok(None)
    }
}
