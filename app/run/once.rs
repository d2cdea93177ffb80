//! Running each benchmark once without a record: to test it, or to profile it.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use sgx_bench_harness::rounds::{Action, Executor, Reply, Report, RoundProcess};
use sgx_bench_harness::{Benchmark, Selection, criterion};
use sgx_bench_process::streams::{print, tell};
use sgx_bench_text::plain;

use super::{Settings, create_folder, setup};

/// Returns whether any benchmark failed.
pub fn test(selection: &Selection, settings: &Settings) -> Result<bool> {
    each(selection, settings, Action::Try, |benchmark, _| {
        Ok(format!("{}: ok", benchmark.id))
    })
}

/// Returns whether any benchmark failed.
pub fn profile(selection: &Selection, settings: &Settings, time: Duration) -> Result<bool> {
    each(
        selection,
        settings,
        Action::Profile(time),
        |benchmark, report| {
            let folder = criterion::folder(benchmark, &settings.home(selection)?).join("profile");
            let path = folder.join("flamegraph.svg");
            create_folder(&folder)?;
            fs::write(&path, report.flamegraph.unwrap_or_default())
                .with_context(|| format!("cannot write {}", path.display()))?;
            Ok(format!("Flamegraph: {}", path.display()))
        },
    )
}

/// `finish` gives the line that is printed for a benchmark that has run.
fn each(
    selection: &Selection,
    settings: &Settings,
    action: Action,
    finish: impl Fn(&Benchmark, Report) -> Result<String>,
) -> Result<bool> {
    setup::record(selection, true)?;
    let mut process = RoundProcess::new(&selection.runtimes, settings.timeout);
    let mut failed = false;
    for benchmark in &selection.chosen {
        let id = &benchmark.id;
        match process.ask(&[benchmark], action)? {
            Reply::Done(report) => print(plain(&finish(benchmark, *report)?))?,
            Reply::Skipped(reason) => print(plain(&format!("{id}: skipped: {reason}")))?,
            Reply::Failed(reason) => {
                tell(format_args!("{id} failed: {reason}"));
                failed = true;
            }
        }
    }
    Ok(failed)
}
