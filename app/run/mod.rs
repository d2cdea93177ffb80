//! A run: each chosen benchmark through Criterion and into the record, then the table and the report.

mod driver;
mod outputs;
mod profile;
mod progress;
mod results;
pub mod setup;

use std::path::PathBuf;
use std::time::Duration;

use crate::benches::TOPICS;
use anyhow::Result;
use sgx_bench_analysis::report;
use sgx_bench_analysis::terminal;
use sgx_bench_record::Record;
use sgx_bench_record::{Measurement, Status, Versus};
use sgx_bench_text::plain;

pub use driver::{Driver, Pace};
use driver::{Engine, Group};
use outputs::Outputs;
pub use outputs::default_folder;
pub use profile::profile;
use progress::Progress;
use sgx_bench_harness::{Benchmark, Selection};
use sgx_bench_harness::{Measured, Pair};
use sgx_bench_host::interrupt;
use sgx_bench_host::streams::{print, tell, warn};

pub struct Settings {
    pub pace: Pace,
    pub driver: Driver,
    pub out: Option<PathBuf>,
    pub record: Option<PathBuf>,
}

struct Run<'a> {
    selection: &'a Selection,
    pace: Pace,
    outputs: Outputs,
    record: Record,
    progress: Progress,
}

/// Returns whether any benchmark failed.
pub fn run(selection: &Selection, settings: Settings) -> Result<bool> {
    Outputs::check(settings.record.as_deref())?;
    let mut record = setup::record(selection, settings.pace == Pace::Quick)?;
    record.warnings.iter().for_each(warn);
    let outputs = Outputs::claim(settings.out, settings.record)?;
    record.criterion_dir = Some(outputs.criterion_dir_from_record());
    outputs.write_first(&record)?;
    let mut engine = Engine::new(&outputs.criterion, settings.pace, settings.driver)?;
    let mut run = Run {
        selection,
        pace: settings.pace,
        outputs,
        record,
        progress: Progress::new(&selection.chosen),
    };

    let outcome = run.measure_all(&mut engine);
    run.progress.finish();
    run.record.complete = outcome.is_ok();
    let closed = run.close(engine);
    outcome.and(closed)?;
    Ok(run
        .record
        .results
        .iter()
        .any(|result| result.status == Status::Failed))
}

impl Run<'_> {
    fn measure_all(&mut self, engine: &mut Engine) -> Result<()> {
        let Selection {
            chosen, control, ..
        } = self.selection;
        if !chosen[0].is_control() {
            self.measure(control, None)?;
        }
        for benchmarks in chosen.chunk_by(|one, other| one.case.workload == other.case.workload) {
            engine.group(&benchmarks[0].case.workload, |group| {
                benchmarks.iter().try_for_each(|benchmark| {
                    self.progress.next(benchmark);
                    self.measure(benchmark, Some(group))
                })
            })?;
        }
        Ok(())
    }

    /// An error here ends the run. A benchmark's own failure goes into the record.
    fn measure(&mut self, benchmark: &Benchmark, group: Option<&mut Group>) -> Result<()> {
        interrupt::check()?;
        let result = if let Some(reason) = benchmark.refusal() {
            results::unmeasured(benchmark, Status::Skipped, reason)
        } else {
            let outcome = self
                .time(benchmark, group)
                .and_then(|measured| Ok((measured, self.versus(benchmark)?)));
            // Ctrl-C also reaches the children, whose end is then no failure of the benchmark.
            interrupt::check()?;
            match outcome {
                Ok((measured, versus)) => {
                    results::add_twin(&mut self.record.results, benchmark, &measured);
                    Measurement {
                        versus,
                        ..results::measured(benchmark, &measured)
                    }
                }
                Err(error) if error.is::<driver::Refused>() => return Err(error),
                Err(error) => {
                    self.progress.interject(format_args!(
                        "{} failed: {}",
                        benchmark.id,
                        plain(&format!("{error:#}"))
                    ));
                    results::unmeasured(benchmark, Status::Failed, format!("{error:#}"))
                }
            }
        };
        self.record.results.push(result);
        self.record.write(&self.outputs.record)
    }

    fn time(&self, benchmark: &Benchmark, group: Option<&mut Group>) -> Result<Measured> {
        let mut pair = Pair::new(
            benchmark,
            benchmark.baseline(),
            self.selection.runtimes.scratch.path(),
        )?;
        pair.calibrate()?;
        if let Some(group) = group {
            group.sample(benchmark, &mut pair)?;
        }
        // Criterion takes no step when it loads a baseline.
        pair.run_for(if pair.has_stepped() {
            Duration::ZERO
        } else {
            self.pace.measuring()
        })?;
        pair.take_tails(self.pace.measuring() / 3)?;
        pair.finish()
    }

    /// Pairs a benchmark with its rival, if that has been measured. Their own medians are seconds apart,
    /// and the machine's speed may have moved between them.
    fn versus(&self, benchmark: &Benchmark) -> Result<Option<Versus>> {
        let Some(id) = benchmark.case.versus.map(|rival| {
            benchmark
                .case
                .id_with(Some(rival), benchmark.runtime.name())
        }) else {
            return Ok(None);
        };
        let measured = self
            .record
            .results
            .iter()
            .any(|result| result.id == id && result.status == Status::Ok);
        let Some(rival) = self
            .selection
            .chosen
            .iter()
            .find(|rival| measured && rival.id == id)
        else {
            return Ok(None);
        };
        let (scratch, time) = (
            self.selection.runtimes.scratch.path(),
            self.pace.measuring() / 5,
        );
        let paired = Pair::measure(benchmark, Some(rival.clone()), scratch, time)?;
        Ok(paired
            .baseline
            .zip(paired.ratio)
            .map(|(other, ratio)| Versus {
                id,
                ratio,
                median_ns: paired.own.median_ns,
                other_median_ns: other.median_ns,
            }))
    }

    /// A page that cannot be written costs neither the record nor the table.
    fn close(&self, engine: Engine) -> Result<()> {
        let recorded = self.record.write(&self.outputs.record);
        let pages = engine
            .close()
            .and_then(|()| self.outputs.mark_simulated_pages(&self.record));
        let report = report::write_run(
            &self.record,
            &self.outputs.record,
            &self.outputs.page,
            TOPICS,
        );
        let mut shown = self.record.clone();
        shown.warnings.clear();
        print(terminal::after_run(
            &shown,
            TOPICS,
            self.selection.chosen[0].is_control(),
        ))?;
        if !self.record.complete {
            tell(
                "The run did not finish. Its record holds what was measured, and is marked incomplete.",
            );
        }
        print(&self.outputs).and(recorded).and(pages).and(report)
    }
}
