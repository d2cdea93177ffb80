//! What `sgx-bench estimate RECORD` prints, as text and as JSON.

mod hardware;
mod json;

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use sgx_bench_estimate::{Estimate, Range};
use sgx_bench_record::{Measurement, Record, Role};
use sgx_bench_text::group::grouped;

use crate::document::{Block, Table, terminal};
use crate::rows::usage::paired_native_ns;
use crate::rows::{Footnotes, Row, Rows, figure, parts_in_words};
use crate::{labels, units};
use hardware::Origin;
pub use hardware::Target;
pub(crate) use hardware::{CALL_SPREAD, SPREAD};
pub use json::estimate_json;

/// Fewer shared benchmarks than this say too little about a machine's speed.
const FEWEST_SHARED: usize = 3;

pub struct Estimates<'a> {
    pub rows: Rows<'a>,
    checks: Vec<Check<'a>>,
}

/// An estimate, and the time that the target measured for the same benchmark.
struct Check<'a> {
    id: &'a str,
    estimate: Estimate,
    measured_ns: f64,
}

impl Check<'_> {
    fn is_within(&self) -> bool {
        self.estimate.total_ns().contains(self.measured_ns)
    }

    fn verdict(&self) -> String {
        let by = |factor: f64| units::significant(factor, 2);
        match (self.estimate.total_ns(), self.measured_ns) {
            _ if self.is_within() => "within".to_owned(),
            (Range { low, .. }, ns) if ns < low => format!("{}× below", by(low / ns)),
            (Range { high: 0.0, .. }, _) => "above".to_owned(),
            (Range { high, .. }, ns) => format!("{}× above", by(ns / high)),
        }
    }
}

impl<'a> Estimates<'a> {
    pub fn new(record: &'a Record, target: Target) -> Self {
        let (mut profile, origin) = (target.profile, target.origin.as_ref());
        profile.speed = origin.and_then(|origin| speed(record, &origin.record));
        let rows = Rows::new(record, profile);
        // An enclave's estimate is checked against an enclave, and Gramine's against Gramine.
        let key = |result| (benchmark(result), result.runtime.host);
        let witnesses = origin.into_iter().flat_map(Origin::witnesses);
        let there = BTreeMap::from_iter(witnesses.map(|result| (key(result), result)));
        let check = |row: &Row<'a>| {
            Some(Check {
                id: &row.result.id,
                measured_ns: row.time_ns.and(there.get(&key(row.result))?.time_ns())?,
                estimate: row.estimate.clone()?,
            })
        };
        let checks = rows.all.iter().filter_map(check).collect();
        Self { rows, checks }
    }

    fn against_measurement(&self) -> Vec<Block> {
        let checks = &self.checks;
        if checks.is_empty() {
            return Vec::new();
        }
        let ids = checks.iter().map(|check| check.id.into());
        let mut table = Table::new("Estimate against measurement", ids);
        table.column("estimate", checks, |check| Some(figure(&check.estimate)));
        table.column("measured", checks, |it| Some(units::time(it.measured_ns)));
        table.column("measurement is", checks, |check| Some(check.verdict()));
        let sum = format!(
            "The range contains the measurement in {} of {}. The benchmarks that supplied the prices are left out.",
            checks.iter().filter(|check| check.is_within()).count(),
            units::counted(checks.len(), "benchmark")
        );
        vec![Block::Table(table), Block::Text(sum)]
    }
}

impl fmt::Display for Estimates<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let rows = &self.rows;
        if !rows.is_estimable() {
            let nothing = "The record has no simulated result, so there is nothing to estimate.";
            return writeln!(formatter, "{nothing}");
        }
        let heading = format!("Estimates for SGX hardware: {}.", hardware(rows));
        let legend = format!("{ESTIMATES} Each stands above the parts that make it up.");
        let mut blocks = vec![Block::Text(heading), Block::Text(legend)];
        let mut footnotes = Footnotes::default();
        for (family, members) in by_family(rows) {
            let name = |(row, _): &Estimated| footnotes.refer(&row.result.id, remarks(row));
            let mut table = Table::new(family, members.iter().map(name));
            table.column("native", &members, |(row, _)| row.native_time());
            table.column("simulated", &members, |(row, _)| row.time());
            table.column("estimate", &members, |(row, _)| row.estimated_time());
            for (index, (_, estimate)) in members.iter().enumerate() {
                let parts = format!("    = {}", parts_in_words(estimate));
                table.rows.insert(2 * index + 1, vec![parts]);
            }
            blocks.push(Block::Table(table));
        }
        blocks.extend([footnotes.blocks, without_figure(rows), basis(rows)].concat());
        blocks.extend(self.against_measurement());
        formatter.write_str(&terminal(&blocks))
    }
}

pub(crate) const ESTIMATES: &str = "These are not measurements, but ranges for one operation. ~ marks an \
    estimate, and ≥ a lower bound, which leaves out a cost that is not known.";

/// The profile's name, with the machines that it stands for.
pub(crate) fn hardware(rows: &Rows) -> String {
    let profile = &rows.profile;
    let epc = profile
        .epc_bytes
        .map(|bytes| format!(", EPC of {}", units::bytes(bytes)));
    format!(
        "{} ({}{})",
        profile.name,
        profile.machines,
        epc.unwrap_or_default()
    )
}

type Estimated<'a> = (&'a Row<'a>, &'a Estimate);

/// The rows that have an estimate, users' benchmarks first.
fn estimated<'a>(rows: &'a Rows) -> Vec<Estimated<'a>> {
    let estimated = rows
        .all
        .iter()
        .filter_map(|row| Some((row, row.estimate.as_ref()?)));
    let mut estimated: Vec<_> = estimated.collect();
    estimated.sort_by_key(|(row, _)| !row.result.is_user_code());
    estimated
}

pub(crate) fn by_family<'a>(rows: &'a Rows) -> Vec<(&'a str, Vec<Estimated<'a>>)> {
    grouped(
        estimated(rows)
            .into_iter()
            .map(|one| (&*one.0.result.benchmark.family, one)),
    )
}

/// All that a reader must know about a row's estimate.
pub(crate) fn remarks(row: &Row) -> Vec<String> {
    [row.gaps(), row.estimate_notes(), row.named()].concat()
}

/// The simulated results that have no estimate, each with the command that would give one.
pub(crate) fn without_figure(rows: &Rows) -> Vec<Block> {
    let refused = rows
        .all
        .iter()
        .filter_map(|row| Some((row.no_figure.as_ref()?, &row.result.id)));
    let blocks = grouped(refused).into_iter().flat_map(|(why, ids)| {
        let text = format!("No estimate for {}. {}", units::first_few(&ids), why.reason);
        [Block::Note(text), Block::Command(why.command.clone())]
    });
    blocks.collect()
}

/// Whose CPU the work's time belongs to, and whose the prices are.
pub(crate) fn basis(rows: &Rows) -> Vec<Block> {
    let cpu = &rows.record.machine.cpu;
    let speed = match rows.profile.speed {
        Some(speed) => format!(
            "The work was timed on {cpu} and is scaled by {}, as the native times of the two machines differ.",
            units::range(speed, "")
        ),
        None => format!("The work is taken to run as fast as on the CPU that timed it, {cpu}."),
    };
    let prices = format!("Prices: {}.", rows.profile.sources().join("; "));
    let mut blocks = vec![Block::Note(speed), Block::Note(prices)];
    blocks.extend(labels::bypass_disabled(rows.record).map(Block::Note));
    blocks
}

/// What identifies a benchmark across runtimes and records.
fn benchmark(result: &Measurement) -> (&str, &str, Option<u64>) {
    (
        &result.benchmark.family,
        result.name(),
        result.benchmark.size,
    )
}

/// The time of native computation on the machine of `there` over that on the machine of `here`: the
/// middle half of the benchmarks that both have. Work with OCALLs is left out, since the kernel's speed
/// says little about the CPU's.
fn speed(here: &Record, there: &Record) -> Option<Range> {
    let [here, there] = [here, there].map(|record| {
        let computing = record
            .measured()
            .filter(|result| result.role() == Role::Work && result.counts.ocalls == Some(0.0));
        let times = computing
            .filter_map(|result| Some((benchmark(result), paired_native_ns(record, result)?)));
        times.collect::<HashMap<_, _>>()
    });
    let ratios = here
        .iter()
        .filter_map(|(benchmark, here_ns)| Some(there.get(benchmark)? / here_ns));
    let mut ratios: Vec<f64> = ratios.collect();
    ratios.sort_by(f64::total_cmp);
    let quarter = ratios.len() / 4;
    (ratios.len() >= FEWEST_SHARED)
        .then(|| Range::new(ratios[quarter], ratios[ratios.len() - 1 - quarter]))
}
