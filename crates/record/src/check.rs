//! Refuses a record whose figures no run can have measured.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};

use crate::program::Program;
use crate::{Measurement, Ratio, Record, Round, Tails};

const MOST_RESULTS: usize = 10_000;
const TIME_NS: RangeInclusive<f64> = 1e-6..=1e18;
const RATIO: RangeInclusive<f64> = 1e-12..=1e12;
const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=1e18;

/// A percentile is the edge of a histogram's bucket, and may lie this factor beyond an exact extreme.
const BUCKET_WIDTH: f64 = 1.01;

impl Record {
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            self.results.len() <= MOST_RESULTS,
            "it has more than {MOST_RESULTS} results"
        );
        within("clock_ns", self.machine.clock_ns, NOT_NEGATIVE)?;
        self.program.as_ref().map_or(Ok(()), Program::check)?;
        let mut ids = HashSet::new();
        for result in &self.results {
            ensure!(!result.id.is_empty(), "a result has an empty id");
            ensure!(ids.insert(&result.id), "the id {} appears twice", result.id);
            check_result(result).with_context(|| result.id.clone())?;
        }
        Ok(())
    }
}

fn check_result(result: &Measurement) -> Result<()> {
    let Measurement {
        times,
        pairing,
        counts,
        memory,
        ..
    } = result;
    ensure!(!result.runtime.name.is_empty(), "its runtime is empty");
    within("median_ns", times.median_ns, TIME_NS)?;
    within("best_ns", times.best_ns, TIME_NS)?;
    within("twin_median_ns", pairing.twin_median_ns, TIME_NS)?;
    within("store_bypass_ratio", times.store_bypass_ratio, RATIO)?;
    for (name, value) in [
        ("outside_ns", times.outside_ns),
        ("loader_ns", times.loader_ns),
        ("ecalls", counts.ecalls),
        ("enclosing_ecalls", counts.enclosing_ecalls),
        ("ocalls", counts.ocalls),
        ("bytes_in", counts.bytes_in),
        ("bytes_out", counts.bytes_out),
        ("bytes_may_cross", counts.bytes_may_cross),
        ("committed_pages", counts.committed_pages),
        ("egetkey", counts.egetkey),
        ("ereport", counts.ereport),
        ("rdtsc", counts.rdtsc),
        ("rdrand", counts.rdrand),
        ("faults", memory.faults),
        ("native_faults", memory.native_faults),
    ] {
        within(name, value, NOT_NEGATIVE)?;
    }
    for call in counts.calls.iter().flatten() {
        for value in [call.count, call.ocalls, call.bytes] {
            within("a figure in calls", Some(value), NOT_NEGATIVE)?;
        }
    }
    if let Some((best_ns, median_ns)) = times.best_ns.zip(times.median_ns) {
        ensure!(
            best_ns <= median_ns,
            "best_ns is {best_ns}, above the median_ns of {median_ns}"
        );
    }
    result.observed.as_deref().map_or(Ok(()), Program::check)?;
    times.rounds.iter().try_for_each(check_round)?;
    ensure!(result.benchmark.batch != Some(0), "batch is 0");
    if let Some(versus) = &pairing.versus {
        for time in [versus.median_ns, versus.other_median_ns] {
            within("a time in versus", Some(time), TIME_NS)?;
        }
        check_ratio(versus.ratio)?;
    }
    pairing.ratio.map_or(Ok(()), check_ratio)?;
    times.tails.map_or(Ok(()), check_tails)
}

fn check_round(round: &Round) -> Result<()> {
    within("the median_ns of a round", Some(round.median_ns), TIME_NS)?;
    within("the ratio of a round", round.ratio, RATIO)
}

fn check_ratio(Ratio { value, low, high }: Ratio) -> Result<()> {
    for bound in [value, low, high] {
        within("a ratio", Some(bound), RATIO)?;
    }
    ensure!(
        (low..=high).contains(&value),
        "the ratio {value} lies outside its interval, {low} to {high}"
    );
    Ok(())
}

fn check_tails(tails: Tails) -> Result<()> {
    ensure!(tails.samples > 0, "its tails have no samples");
    let times = tails.times_ns();
    for time in times {
        within("a time in tails", time, NOT_NEGATIVE)?;
    }
    ensure!(
        times
            .iter()
            .flatten()
            .is_sorted_by(|a, b| **a <= **b * BUCKET_WIDTH),
        "its tails do not rise from min_ns to max_ns"
    );
    let extremes = tails.min_ns / BUCKET_WIDTH..=tails.max_ns * BUCKET_WIDTH;
    ensure!(
        tails.mean_ns.is_none_or(|mean| extremes.contains(&mean)),
        "the mean_ns of its tails lies outside min_ns to max_ns"
    );
    Ok(())
}

fn within(name: &str, value: Option<f64>, range: RangeInclusive<f64>) -> Result<()> {
    let Some(value) = value else { return Ok(()) };
    ensure!(
        range.contains(&value),
        "{name} is {value:?}, outside {:?} to {:?} (what was not measured is null)",
        range.start(),
        range.end()
    );
    Ok(())
}
