//! Judges whether a run got worse than an earlier one, by their paired ratios.

mod display;
mod noise;
mod setup;

use std::collections::HashMap;

use anyhow::{Result, ensure};

use crate::labels::Labels;
use noise::Noise;
use sgx_bench_record::{Measurement, Ratio, Record, Role, Status};
use sgx_bench_text::group::distinct;

/// What changed between two records. `Display` prints it in at most 100 columns.
#[derive(Debug)]
pub struct Comparison {
    fail_over_percent: f64,
    rows: Vec<Row>,
    added: Vec<String>,
    missing: Vec<String>,
    setup_differences: Vec<String>,
    remarks: Vec<String>,
}

/// A benchmark of the new record, and the same one in the old.
#[derive(Debug)]
struct Row {
    old: Option<Measurement>,
    new: Measurement,
    verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Slower,
    Faster,
    /// The change is within the threshold.
    Steady,
    /// The change is beyond the threshold, and noise can explain it.
    Noise,
    NotGated,
    NowFails,
    StillFails,
    NowSkipped,
    NowRuns,
}

impl Verdict {
    fn is_judged(self) -> bool {
        matches!(
            self,
            Self::Slower | Self::Faster | Self::Steady | Self::Noise
        )
    }
}

impl Comparison {
    /// Whether a benchmark got slower beyond both the threshold and the noise, or now fails.
    pub fn has_findings(&self) -> bool {
        self.count(Verdict::Slower) + self.count(Verdict::NowFails) > 0
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.rows
            .iter()
            .filter(|row| row.verdict == verdict)
            .count()
    }
}

/// Compares two records. It is an error if they share no benchmark but the control, or only the native
/// twins of different runtimes.
pub fn compare(old: &Record, new: &Record, fail_over_percent: f64) -> Result<Comparison> {
    ensure!(
        fail_over_percent.is_finite() && fail_over_percent >= 0.0,
        "the threshold must be a percentage of 0 or more, not {fail_over_percent}"
    );
    let (old_results, new_results) = (by_identity(old), by_identity(new));
    let pairs: Vec<(Option<&Measurement>, &Measurement)> = new
        .results
        .iter()
        .map(|result| (old_results.get(&identity(result)).copied(), result))
        .collect();
    ensure!(
        pairs
            .iter()
            .any(|(old, new)| old.is_some() && new.role() != Role::Control),
        "the two records have no benchmark in common (results of different runtimes are never compared)"
    );

    // A gate must not pass for ever because a machine has changed its runtime.
    let beyond_native = |result: &Measurement| !result.runtime.starts_with("native");
    let in_common = pairs
        .iter()
        .any(|(old, new)| old.is_some() && beyond_native(new));
    ensure!(
        in_common
            || ![old, new]
                .iter()
                .all(|record| record.results.iter().any(beyond_native)),
        "the two records have only native benchmarks in common (results of different runtimes are never compared): `report` shows them side by side"
    );

    let judged = pairs
        .iter()
        .filter_map(|&(old, new)| gated_ratios(old?, new))
        .count();
    let machine_drift = twin_drift(old.control(), new.control());
    let rows = pairs.iter().filter_map(|&(old, new)| {
        let verdict = match old.and_then(|old| gated_ratios(old, new)) {
            Some((before, after)) => {
                let own_drift = twin_drift(old, Some(new))
                    .zip(machine_drift)
                    .map_or(1.0, |(twin, machine)| twin / machine);
                let noise = Noise {
                    between_processes: new.deviation_without_rounds(),
                    own_drift,
                    judged,
                };
                judge(before, after, fail_over_percent, &noise)
            }
            None => by_status(old.map(|old| old.status), new.status)?,
        };
        Some(Row {
            old: old.cloned(),
            new: new.clone(),
            verdict,
        })
    });
    Ok(Comparison {
        fail_over_percent,
        rows: rows.collect(),
        added: only_in(new, &old_results),
        missing: only_in(old, &new_results),
        setup_differences: setup::differences(old, new),
        remarks: remarks(old, new),
    })
}

type Index<'a> = HashMap<(&'a str, &'a str), &'a Measurement>;

fn identity(result: &Measurement) -> (&str, &str) {
    (&result.id, &result.runtime)
}

fn by_identity(record: &Record) -> Index<'_> {
    record
        .results
        .iter()
        .map(|result| (identity(result), result))
        .collect()
}

fn only_in(record: &Record, other: &Index) -> Vec<String> {
    let alone = record
        .results
        .iter()
        .filter(|result| !other.contains_key(&identity(result)));
    alone.map(|result| result.id.clone()).collect()
}

/// The old and the new ratio, where both were measured and mean the same.
fn comparable_ratios(old: &Measurement, new: &Measurement) -> Option<(Ratio, Ratio)> {
    fn agree<T: PartialEq>(old: &Option<T>, new: &Option<T>) -> bool {
        old.is_none() || new.is_none() || old == new
    }
    let comparable = [old.status, new.status] == [Status::Ok; 2]
        && agree(&old.twin, &new.twin)
        && agree(&old.batch, &new.batch)
        && agree(&old.emulated_epc_bytes, &new.emulated_epc_bytes);
    old.ratio.zip(new.ratio).filter(|_| comparable)
}

fn gated_ratios(old: &Measurement, new: &Measurement) -> Option<(Ratio, Ratio)> {
    comparable_ratios(old, new).filter(|_| new.gates())
}

/// The twin's new time over its old one.
fn twin_drift(old: Option<&Measurement>, new: Option<&Measurement>) -> Option<f64> {
    Some(new?.twin_median_ns? / old?.twin_median_ns?)
}

fn judge(old: Ratio, new: Ratio, fail_over_percent: f64, noise: &Noise) -> Verdict {
    if change_percent(old.value, new.value).abs() <= fail_over_percent {
        Verdict::Steady
    } else if noise.explains(old, new) {
        Verdict::Noise
    } else if new.value > old.value {
        Verdict::Slower
    } else {
        Verdict::Faster
    }
}

fn change_percent(old: f64, new: f64) -> f64 {
    (new / old - 1.0) * 100.0
}

/// The verdict where no ratio decides; none where there is nothing to show.
fn by_status(old: Option<Status>, new: Status) -> Option<Verdict> {
    match (old, new) {
        (Some(Status::Failed), Status::Failed) => Some(Verdict::StillFails),
        (_, Status::Failed) => Some(Verdict::NowFails),
        (None, _) | (Some(Status::Skipped), Status::Skipped) => None,
        (_, Status::Skipped) => Some(Verdict::NowSkipped),
        (Some(Status::Ok), Status::Ok) => Some(Verdict::NotGated),
        (_, Status::Ok) => Some(Verdict::NowRuns),
    }
}

fn remarks(old: &Record, new: &Record) -> Vec<String> {
    let mut remarks = distinct([old.disclaimers(), new.disclaimers()].concat());
    for (name, record) in [("Old", old), ("New", new)] {
        remarks.extend(
            record
                .cautions()
                .iter()
                .map(|caution| format!("{name}: {caution}")),
        );
    }
    remarks
}
