//! A run: the rounds into the record, then the report, Criterion's pages and the table.

mod folder;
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
use sgx_bench_report::terminal::{self, Detail};

use crate::benches::TOPICS;
pub use folder::{create_folder, default_folder, folder_under_cargo};
pub use outputs::Outputs;
pub use settings::Settings;

/// A record with more, over all its results, would be too large to read back.
const MOST_ROUNDS_IN_A_RECORD: usize = 130_000;
/// A run that is killed loses about this much of its measuring.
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
    outputs.write_page(&record)?;

    let outcome = measure(selection, settings, &mut record, &outputs);
    record.complete = outcome.is_ok();
    // An output that cannot be written costs none of the others, and the most valuable come first.
    let recorded = outputs.write_last(&record);
    let reported = outputs.write_page(&record);
    let pages =
        outcome.and_then(|()| pages::write(selection, settings, &outputs.criterion, &record));
    if pages.is_ok() {
        outputs.add_criterion(&record);
    }
    record.warnings.clear();
    let detail = match settings.verbose {
        true => Detail::Verbose,
        false if selection.is_filtered => Detail::Filtered,
        false => Detail::Screen,
    };
    outputs.show(terminal::after_run(&record, TOPICS, detail))?;
    if !record.complete && recorded.is_ok() {
        tell(
            "The run did not finish. Its record holds the rounds so far, and is marked incomplete.",
        );
    }
    outputs
        .show(&outputs)
        .and(recorded)
        .and(reported)
        .and(pages)?;
    Ok(record
        .results
        .iter()
        .any(|result| result.status == Status::Failed))
}

/// An error here ends the run. A benchmark's own failure goes into the record.
fn measure(
    selection: &Selection,
    settings: &Settings,
    record: &mut Record,
    outputs: &Outputs,
) -> Result<()> {
    let mut process = RoundProcess::new(&selection.runtimes, settings.timeout);
    let mut rounds = Rounds::new(selection.rows(), settings.pace);
    let mut due = Instant::now() + SAVING_INTERVAL;
    let mut save = |rounds: &Rounds| {
        let start = Instant::now();
        if start > due {
            record.results = rounds.results();
            // A disk that is full now may have room at the end, where a failure is reported.
            let _ = outputs.save(record);
            // A large record is saved less often, so that saving takes a twentieth of the run at most.
            due = Instant::now() + SAVING_INTERVAL.max(20 * start.elapsed());
        }
    };
    let mut outcome = Ok(());
    while outcome.is_ok() && rounds.go_on() {
        outcome = rounds.round(&mut process, &mut save);
    }
    record.results = rounds.results();
    outcome
}
