//! A run: the rounds into the record, then Criterion's pages, the report and the table.

pub mod once;
mod outputs;
pub mod pages;
mod settings;
pub mod setup;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sgx_bench_harness::Selection;
use sgx_bench_harness::rounds::{RoundProcess, Rounds};
use sgx_bench_process::streams::{tell, warn};
use sgx_bench_record::{Record, Status};
use sgx_bench_report::{report, terminal};

use crate::benches::TOPICS;
use outputs::Outputs;
pub use outputs::{create_folder, default_folder, folder_under_cargo};
pub use settings::Settings;

/// A record with more, over all its results, would be too large to read back.
const MOST_ROUNDS_IN_A_RECORD: usize = 130_000;
/// A run that is killed loses at most about this much of its measuring.
const SAVING_INTERVAL: Duration = Duration::from_secs(2);

/// Returns whether any benchmark failed.
pub fn run(selection: &Selection, settings: &Settings) -> Result<bool> {
    Outputs::check(settings.record.as_deref())?;
    let (rounds, rows) = (settings.pace.rounds as usize, selection.rows().len());
    ensure!(
        rounds * rows <= MOST_ROUNDS_IN_A_RECORD,
        "a record cannot hold {rounds} rounds of {rows} benchmarks: choose fewer benchmarks, or a --sample-size of at most {}",
        MOST_ROUNDS_IN_A_RECORD / rows
    );
    let mut record = setup::record(selection, settings.pace.quick)?;
    record.warnings.iter().for_each(warn);
    let home = settings.home(selection)?;
    pages::check(selection, settings, &home)?;
    let mut outputs = Outputs::claim(home, settings.record.clone())?;
    record.criterion_dir = Some(outputs.criterion_dir_from_record());
    outputs.write_first(&record)?;
    // So that a run that is killed leaves a report that says so.
    write_report(&record, &outputs)?;

    let outcome = measure(selection, settings, &mut record, &outputs);
    record.complete = outcome.is_ok();
    // An output that cannot be written costs none of the others.
    let recorded = outputs.write_last(&record);
    let pages = outcome.and_then(|()| {
        tell("Writing Criterion's pages");
        pages::write(selection, settings, &outputs.criterion, &record)
    });
    let report = write_report(&record, &outputs);
    record.warnings.clear();
    outputs.show(terminal::after_run(
        &record,
        TOPICS,
        terminal::Detail::Filtered,
    ))?;
    if !record.complete && recorded.is_ok() {
        tell(
            "The run did not finish. Its record holds the rounds so far, and is marked incomplete.",
        );
    }
    outputs
        .show(&outputs)
        .and(recorded)
        .and(pages)
        .and(report)?;
    Ok(record
        .results
        .iter()
        .any(|result| result.status == Status::Failed))
}

fn write_report(record: &Record, outputs: &Outputs) -> Result<()> {
    report::write_run(record, &outputs.record, &outputs.page, TOPICS)
}

/// An error here ends the run. A benchmark's own failure goes into the record.
fn measure(
    selection: &Selection,
    settings: &Settings,
    record: &mut Record,
    outputs: &Outputs,
) -> Result<()> {
    let mut process = RoundProcess::new(&selection.runtimes, settings.timeout);
    let (mut rounds, mut saved) = (Rounds::new(selection.rows(), settings.pace), Instant::now());
    let mut save = |rounds: &Rounds| {
        if saved.elapsed() > SAVING_INTERVAL {
            record.results = rounds.results();
            // A disk that is full now may have room at the end, where a failure is reported.
            let _ = outputs.save(record);
            saved = Instant::now();
        }
    };
    let mut outcome = Ok(());
    while outcome.is_ok() && rounds.go_on() {
        outcome = rounds.round(&mut process, &mut save);
    }
    record.results = rounds.results();
    outcome
}
