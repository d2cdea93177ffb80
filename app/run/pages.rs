//! Handing a run's rounds to Criterion.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sgx_bench_harness::criterion::{self, Call, Entry, FEWEST_SAMPLES};
use sgx_bench_harness::{Benchmark, Selection};
use sgx_bench_process::streams::{tell, warn};
use sgx_bench_record::{Record, RuntimeKind};
use sgx_bench_runtimes::Place;
use sgx_bench_text::group::distinct;

use super::settings::Settings;

const BANNER_START: &str = "<p id=\"simulated\"";

/// The pages that Criterion has written are marked even if it then fails.
fn analyse(settings: &Settings, home: &Path, entries: &[Entry]) -> Result<()> {
    // Plotting the resamples takes most of Criterion's time.
    let resamples = if settings.pace.quick { 500 } else { 1024 };
    let flags = settings.criterion_flags.as_deref();
    let outcome = Call {
        home,
        flags,
        resamples,
    }
    .analyse(entries);
    outcome.and(mark_simulated_pages(home))
}

fn has_baseline(benchmark: &Benchmark, home: &Path, name: &str) -> bool {
    criterion::folder(benchmark, home).join(name).is_dir()
}

/// Refuses, before anything is measured, what Criterion would refuse afterwards.
pub fn check(selection: &Selection, settings: &Settings, home: &Path) -> Result<()> {
    if settings.criterion_flags.is_some() {
        analyse(settings, home, &[])?;
    }
    for benchmark in &selection.chosen {
        criterion::remove_empty_baselines(benchmark, home);
        // A worker shows only in a round which workloads it lacks.
        let surely_runs = benchmark.runtime.place() != Place::Worker
            && benchmark.refusal().is_none()
            && settings
                .pace
                .goes_on(benchmark, FEWEST_SAMPLES as u32 - 1, Duration::ZERO);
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
    let (mut entries, mut too_few) = (Vec::new(), 0);
    for benchmark in &selection.chosen {
        let result = record.find(&benchmark.id);
        let rounds = result.map_or(&[][..], |result| &result.times.rounds);
        if rounds.len() >= FEWEST_SAMPLES {
            // Criterion would replace these. Comparing with them first doubles its time.
            if settings.pace.quick && settings.criterion_flags.is_none() {
                for name in ["base", "change", "new", "report"] {
                    let _ = fs::remove_dir_all(criterion::folder(benchmark, home).join(name));
                }
            }
            entries.push(Entry::new(
                benchmark,
                rounds.iter().map(|round| round.median_ns).collect(),
            ));
        } else if !rounds.is_empty() {
            too_few += 1;
        }
    }
    tell(match too_few {
        0 => "Writing Criterion's pages".into(),
        _ => format!("Writing Criterion's pages, except for {too_few} with fewer than ten rounds"),
    });
    analyse(settings, home, &entries)?;
    // Criterion only logs what it cannot write.
    let index = fs::metadata(home.join("report/index.html"));
    if settings.criterion_flags.is_none()
        && !entries.is_empty()
        && !index.is_ok_and(|index| index.len() > 0)
    {
        warn("Criterion could not write its pages. The disk may be full.");
    }
    Ok(())
}

/// `--load-baseline`: Criterion compares two of its baselines, and nothing is measured.
pub fn from_baseline(
    selection: &Selection,
    settings: &Settings,
    home: &Path,
    name: &str,
) -> Result<()> {
    for benchmark in &selection.chosen {
        criterion::remove_empty_baselines(benchmark, home);
    }
    ensure!(
        settings.record.is_none(),
        "--load-baseline measures nothing, so it cannot write --record"
    );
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
    analyse(settings, home, &entries)
}

/// Puts a warning on each of Criterion's pages that shows a simulated figure.
fn mark_simulated_pages(home: &Path) -> Result<()> {
    // A page also shows the runtimes of earlier runs.
    let simulated = |word: &str| RuntimeKind::from_name(word) == RuntimeKind::Simulated;
    let in_name = |character: char| character.is_ascii_alphanumeric() || character == '-';
    let mut folders = vec![home.to_owned()];
    while let Some(folder) = folders.pop() {
        let page = folder.join("report/index.html");
        let text = fs::read_to_string(&page).unwrap_or_default();
        if text.contains("Criterion.rs")
            && !text.contains(BANNER_START)
            && let names = distinct(text.split(|c| !in_name(c)).filter(|word| simulated(word)))
            && !names.is_empty()
        {
            let banner = format!(
                "<body>{BANNER_START} style=\"border:2px solid;padding:.5em\">The figures of {} are simulated. \
                     They are not hardware costs.</p>",
                names.join(", ")
            );
            let marked = text.replacen("<body>", &banner, 1);
            fs::write(&page, marked).with_context(|| format!("cannot write {}", page.display()))?;
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let below = entries.filter(|entry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir()) && entry.file_name() != "records"
        });
        folders.extend(below.map(|entry| entry.path()));
    }
    Ok(())
}
