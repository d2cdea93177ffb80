//! Handing a run's rounds to Criterion.

use std::path::Path;

use anyhow::{Result, ensure};
use sgx_bench_harness::criterion::{self, Call, Entry, FEWEST_SAMPLES};
use sgx_bench_harness::{Benchmark, Selection};
use sgx_bench_record::Record;

use super::settings::Settings;

fn call<'a>(settings: &'a Settings, home: &'a Path) -> Call<'a> {
    let resamples = if settings.pace.quick { 2000 } else { 10_000 };
    Call {
        home,
        flags: settings.criterion_flags.as_deref(),
        resamples,
    }
}

fn has_baseline(benchmark: &Benchmark, home: &Path, name: &str) -> bool {
    benchmark.criterion_folder(home).join(name).is_dir()
}

/// Refuses, before anything is measured, what Criterion would refuse afterwards.
pub fn check(selection: &Selection, settings: &Settings, home: &Path) -> Result<()> {
    if settings.criterion_flags.is_some() {
        call(settings, home).analyse(&[])?;
    }
    for benchmark in &selection.chosen {
        criterion::remove_empty_baselines(benchmark, home);
        // A worker shows only in a round which workloads it lacks.
        let surely_runs = benchmark.runtime.place() == sgx_bench_runtimes::Place::InProcess
            && benchmark.refusal().is_none();
        if let Some(name) = settings.required_baseline.as_ref().filter(|_| surely_runs) {
            ensure!(
                has_baseline(benchmark, home, name),
                "{} has no baseline named {name:?}: save one with --save-baseline, or use --baseline-lenient",
                benchmark.id
            );
        }
    }
    Ok(())
}

pub fn write(
    selection: &Selection,
    settings: &Settings,
    home: &Path,
    record: &Record,
) -> Result<()> {
    let entry = |benchmark: &Benchmark| {
        let rounds = &record.find(&benchmark.id)?.rounds;
        let samples_ns = rounds.iter().map(|round| round.median_ns).collect();
        (rounds.len() >= FEWEST_SAMPLES).then(|| Entry::new(benchmark, samples_ns))
    };
    call(settings, home).analyse(
        &selection
            .chosen
            .iter()
            .filter_map(entry)
            .collect::<Vec<_>>(),
    )
}

/// `--load-baseline`: Criterion compares two of its baselines, and nothing is measured.
pub fn from_baseline(
    selection: &Selection,
    settings: &Settings,
    home: &Path,
    name: &str,
) -> Result<()> {
    let saved = selection
        .chosen
        .iter()
        .filter(|benchmark| has_baseline(benchmark, home, name));
    let entries: Vec<_> = saved
        .map(|benchmark| Entry::new(benchmark, Vec::new()))
        .collect();
    ensure!(
        !entries.is_empty(),
        "no chosen benchmark has a baseline named {name:?}: save one with --save-baseline"
    );
    call(settings, home).analyse(&entries)
}
