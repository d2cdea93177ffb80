//! Pairs the results of two records, and gives each pair its verdicts.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use sgx_bench_record::{Measurement, Record, Role, Status};

use crate::noise::{self, Change};
use crate::outcome::{Comparison, Quantity, Row, TimesLeftOut, Verdict};
use crate::setup::{self, are_alike, are_measured, count_alike};
use crate::{counts, ratios, times};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The least slowdown that counts.
    pub fail_over_percent: f64,
    /// Whether all times are judged. Otherwise only those of a user's code are, and only if it changed.
    pub times: bool,
}

/// A result of the new record, after the same one in the old.
type Pair<'a> = (Option<&'a Measurement>, &'a Measurement);

/// Compares two records. It is an error if they share no benchmark but the control, or only the native
/// baselines of different runtimes.
pub fn compare<'a>(old: &'a Record, new: &'a Record, options: Options) -> Result<Comparison<'a>> {
    let fail_over_percent = options.fail_over_percent;
    ensure!(
        fail_over_percent.is_finite() && fail_over_percent >= 0.0,
        "the threshold must be a percentage of 0 or more, not {fail_over_percent}"
    );
    let (old_results, new_results) = (by_identity(old), by_identity(new));
    let with_old = |result| (old_results.get(&identity(result)).copied(), result);
    let pairs: Vec<Pair> = new.results.iter().map(with_old).collect();
    check_overlap(old, new, &pairs)?;

    let controls = old.control().zip(new.control());
    let mut rows = judge(
        &pairs,
        Quantity::Ratio,
        fail_over_percent,
        |before, after| !setup::simulators_differ([old, new], [before, after]),
        |before, after| ratios::change(before, after, controls),
    );
    let (machine, code_differs) = (
        times::Machine::of(old, new),
        setup::user_code_differs(old, new),
    );
    ensure!(
        machine.is_some() || !options.times,
        "--times judges times relative to the control's, and a record has no measured control"
    );
    let machine = match machine {
        Some(machine) if options.times => Ok(machine),
        _ if !code_differs => Err(TimesLeftOut::NotAsked),
        _ if !setup::share_a_machine(old, new) => Err(TimesLeftOut::OtherMachine),
        machine => machine.ok_or(TimesLeftOut::NoControl),
    };
    if let Ok(machine) = &machine {
        let mut timed = pairs.clone();
        timed.retain(|(_, result)| options.times || result.is_user_code());
        let change = |before: &_, after: &_| machine.change(before, after);
        let times = judge(
            &timed,
            Quantity::Time,
            fail_over_percent,
            |_, _| true,
            change,
        );
        let is_about_time = |row: &Row| row.old.is_some_and(|old| are_measured(old, row.new));
        rows.extend(times.into_iter().filter(is_about_time));
    }
    for &(before, after) in pairs
        .iter()
        .filter(|(_, result)| code_differs && result.is_user_code())
    {
        if let Some(before) =
            before.filter(|before| are_measured(before, after) && count_alike(before, after))
        {
            rows.extend(counts::judge(before, after, fail_over_percent));
        }
    }
    Ok(Comparison {
        old,
        new,
        fail_over_percent,
        rows,
        added: only_in(new, &old_results),
        missing: only_in(old, &new_results),
        had_neighbour: machine.as_ref().is_ok_and(times::Machine::had_neighbour),
        times_left_out: machine.err(),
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
    let both_have = |kind: fn(&Measurement) -> bool| {
        [old, new]
            .iter()
            .all(|record| record.results.iter().any(kind))
    };
    ensure!(
        in_common().any(Measurement::is_user_code) || !both_have(Measurement::is_user_code),
        "the two records have no benchmark of yours in common"
    );
    // A gate must not pass for ever because a machine has changed its runtime.
    let beyond_native = |result: &Measurement| !result.runtime.is_native();
    ensure!(
        in_common().any(beyond_native) || !both_have(beyond_native),
        "the two records have only native benchmarks in common (results of different runtimes are never compared): `report` shows them side by side"
    );
    Ok(())
}

/// A row for each pair that has something to show. All pairs share one allowance of false alarms.
fn judge<'a>(
    pairs: &[Pair<'a>],
    quantity: Quantity,
    fail_over_percent: f64,
    is_comparable: impl Fn(&Measurement, &Measurement) -> bool,
    change: impl Fn(&Measurement, &Measurement) -> Option<Change>,
) -> Vec<Row<'a>> {
    // Each change comes with its verdict, unless the noise is to decide that.
    let examine = |&(old, new): &Pair| {
        let old = old.filter(|old| are_measured(old, new))?;
        // The emulated EPC keeps a user's benchmark from gating, but does not touch its native time.
        let gates = new.benchmark.gates || (new.is_user_code() && new.runtime.is_native());
        let verdict = match are_alike(old, new) && is_comparable(old, new) {
            _ if !gates => Some(Verdict::NotGated),
            true => None,
            false => Some(Verdict::NotComparable),
        };
        Some((change(old, new)?, verdict))
    };
    let changes: Vec<Option<(Change, Option<Verdict>)>> = pairs.iter().map(examine).collect();
    let gated = changes
        .iter()
        .flatten()
        .filter(|(_, verdict)| verdict.is_none());
    let level = noise::level(gated.map(|(change, _)| change), fail_over_percent);
    let row = |(&(old, new), change): (&Pair<'a>, Option<(Change, Option<Verdict>)>)| {
        let verdict = match &change {
            Some((_, Some(verdict))) => *verdict,
            Some((change, _)) if change.percent().abs() <= fail_over_percent => Verdict::Steady,
            Some((change, _)) if change.is_noise(level) => Verdict::Noise,
            Some((change, _)) if change.percent() > 0.0 => Verdict::Slower,
            Some(_) => Verdict::Faster,
            None => by_status(old.map(|old| old.status), new.status)?,
        };
        Some(Row {
            old,
            new,
            quantity,
            change_percent: change.as_ref().map(|(change, _)| change.percent()),
            lacks_rounds: change.is_some_and(|(change, _)| !change.has_rounds()),
            verdict,
        })
    };
    pairs.iter().zip(changes).filter_map(row).collect()
}

type Index<'a> = HashMap<(&'a str, &'a str), &'a Measurement>;

fn identity(result: &Measurement) -> (&str, &str) {
    (&result.id, &result.runtime.name)
}

fn by_identity(record: &Record) -> Index<'_> {
    let results = record.results.iter();
    results.map(|result| (identity(result), result)).collect()
}

fn only_in<'a>(record: &'a Record, other: &Index) -> Vec<&'a str> {
    let identities = record.results.iter().map(identity);
    let alone = identities.filter(|identity| !other.contains_key(identity));
    alone.map(|(id, _)| id).collect()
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
