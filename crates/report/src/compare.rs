//! Judges whether a run got worse than an earlier one.

mod constants;
mod display;
mod noise;
mod outcome;
mod permutation;
mod ratios;
mod rounds;
mod setup;
mod times;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use sgx_bench_record::{Measurement, Record, Role, Status};
use sgx_bench_text::group::distinct;

use crate::labels::Labels;
pub use display::Format;
use noise::Change;
pub use outcome::Comparison;
use outcome::{Quantity, Row, Verdict};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The least slowdown that counts.
    pub fail_over_percent: f64,
    /// Whether times, relative to the control's, are judged as well as ratios.
    pub times: bool,
}

/// A result of the new record, after the same one in the old.
type Pair<'a> = (Option<&'a Measurement>, &'a Measurement);

/// Compares two records. It is an error if they share no benchmark but the control, or only the native
/// baselines of different runtimes.
pub fn compare(old: &Record, new: &Record, options: Options) -> Result<Comparison> {
    let fail_over_percent = options.fail_over_percent;
    ensure!(
        fail_over_percent.is_finite() && fail_over_percent >= 0.0,
        "the threshold must be a percentage of 0 or more, not {fail_over_percent}"
    );
    let (old_results, new_results) = (by_identity(old), by_identity(new));
    let pairs: Vec<Pair> = new
        .results
        .iter()
        .map(|result| (old_results.get(&identity(result)).copied(), result))
        .collect();
    check_overlap(old, new, &pairs)?;

    let controls = old.control().zip(new.control());
    let mut rows = judge(&pairs, Quantity::Ratio, fail_over_percent, |old, new| {
        ratios::change(old, new, controls)
    });
    if options.times {
        let machine = times::Machine::of(controls)?;
        let times = judge(&pairs, Quantity::Time, fail_over_percent, |old, new| {
            machine.change(old, new)
        });
        rows.extend(times.into_iter().filter(|row| row.verdict.is_judged()));
    }
    Ok(Comparison {
        fail_over_percent,
        new_is_complete: new.complete,
        rows,
        added: only_in(new, &old_results),
        missing: only_in(old, &new_results),
        setup_differences: setup::differences(old, new),
        remarks: remarks(old, new),
    })
}

fn check_overlap(old: &Record, new: &Record, pairs: &[Pair]) -> Result<()> {
    let in_common = || pairs.iter().filter_map(|(old, _)| *old);
    ensure!(
        in_common().any(|result| result.role() != Role::Control),
        "the two records have no benchmark in common ({})",
        if new.complete {
            "results of different runtimes are never compared"
        } else {
            "the new one is incomplete"
        }
    );
    // A gate must not pass for ever because a machine has changed its runtime.
    let beyond_native = |result: &Measurement| !result.runtime.starts_with("native");
    ensure!(
        in_common().any(beyond_native)
            || ![old, new]
                .iter()
                .all(|record| record.results.iter().any(beyond_native)),
        "the two records have only native benchmarks in common (results of different runtimes are never compared): `report` shows them side by side"
    );
    Ok(())
}

/// A row for each pair that has something to show. All pairs share one allowance of false alarms.
fn judge(
    pairs: &[Pair],
    quantity: Quantity,
    fail_over_percent: f64,
    change: impl Fn(&Measurement, &Measurement) -> Option<Change>,
) -> Vec<Row> {
    let changes: Vec<Option<Change>> = pairs
        .iter()
        .map(|&(old, new)| change(old.filter(|old| are_comparable(old, new))?, new))
        .collect();
    let gated = pairs
        .iter()
        .zip(&changes)
        .filter(|((_, new), _)| new.gates());
    let level = noise::level(
        gated.filter_map(|(_, change)| change.as_ref()),
        fail_over_percent,
    );
    let rows = pairs
        .iter()
        .zip(&changes)
        .filter_map(|(&(old, new), change)| {
            let verdict = match change.as_ref().filter(|_| new.gates()) {
                Some(change) if change.percent().abs() <= fail_over_percent => Verdict::Steady,
                Some(change) if change.is_noise(level) => Verdict::Noise,
                Some(change) if change.percent() > 0.0 => Verdict::Slower,
                Some(_) => Verdict::Faster,
                None => by_status(old.map(|old| old.status), new.status)?,
            };
            Some(Row {
                old: old.cloned(),
                new: new.clone(),
                quantity,
                change_percent: change.as_ref().map(Change::percent),
                has_rounds: change.as_ref().is_some_and(Change::has_rounds),
                verdict,
            })
        });
    rows.collect()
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

/// Whether both were measured, and their figures mean the same.
fn are_comparable(old: &Measurement, new: &Measurement) -> bool {
    fn agree<T: PartialEq>(old: &Option<T>, new: &Option<T>) -> bool {
        old.is_none() || new.is_none() || old == new
    }
    [old.status, new.status] == [Status::Ok; 2]
        && agree(&old.twin, &new.twin)
        && agree(&old.batch, &new.batch)
        && agree(&old.emulated_epc_bytes, &new.emulated_epc_bytes)
}

/// The verdict where no figure decides. It is `None` where there is nothing to show.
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
        let cautions = record.cautions();
        remarks.extend(cautions.iter().map(|caution| format!("{name}: {caution}")));
    }
    remarks
}
