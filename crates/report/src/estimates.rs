//! What `sgx-bench estimate RECORD` prints, as text and as JSON.

mod hardware;
mod json;

use std::collections::HashMap;
use std::fmt;

use sgx_bench_estimate::{Estimate, Range};
use sgx_bench_record::{Measurement, Record, Role};
use sgx_bench_text::group::grouped;

use crate::document::{Block, Table, terminal};
use crate::rows::usage::paired_native_ns;
use crate::rows::{Footnotes, Row, Rows, figure, parts_in_words};
use crate::units::{self, or_dash};
pub use hardware::Target;
pub(crate) use hardware::{CALL_SPREAD, SPREAD};
pub use json::estimate_json;

/// Fewer shared benchmarks than this say too little about a machine's speed.
const FEWEST_SHARED: usize = 3;

pub struct Estimates<'a> {
    pub rows: Rows<'a>,
    /// What the target measured for the same benchmarks, without those that supplied a price.
    measured_ns: HashMap<&'a str, f64>,
}

impl<'a> Estimates<'a> {
    pub fn new(record: &'a Record, target: Target) -> Self {
        let Target {
            mut profile,
            origin,
        } = target;
        let mut measured_ns = HashMap::new();
        if let Some(origin) = &origin {
            profile.speed = speed(record, &origin.record);
            let there: HashMap<_, _> = origin
                .witnesses()
                .map(|result| (benchmark(result), result))
                .collect();
            let found = |result: &'a Measurement| {
                Some((&*result.id, there.get(&benchmark(result))?.time_ns()?))
            };
            measured_ns.extend(record.measured().filter_map(found));
        }
        Self {
            rows: Rows::new(record, profile),
            measured_ns,
        }
    }

    /// Each estimate for which the target has a measurement.
    fn checks(&self) -> Vec<(&str, &Estimate, f64)> {
        let estimated = estimated(&self.rows).into_iter();
        let checks = estimated.filter_map(|(row, estimate)| {
            Some((
                &*row.result.id,
                estimate,
                *self.measured_ns.get(&*row.result.id)?,
            ))
        });
        checks.collect()
    }

    fn against_measurement(&self) -> Vec<Block> {
        let checks = self.checks();
        let mut table = Table::new(
            "Estimate against measurement",
            checks.iter().map(|check| check.0.into()),
        );
        table.column("estimate", &checks, |check| Some(figure(check.1)));
        table.column("measured", &checks, |check| Some(units::time(check.2)));
        table.column("measurement is", &checks, |&(_, estimate, measured_ns)| {
            let by = |factor: f64| units::significant(factor, 2);
            Some(match estimate.total_ns() {
                total if total.contains(measured_ns) => "within".to_owned(),
                Range { low, .. } if measured_ns < low => {
                    format!("{}× below", by(low / measured_ns))
                }
                Range { high: 0.0, .. } => "above".to_owned(),
                Range { high, .. } => format!("{}× above", by(measured_ns / high)),
            })
        });
        let within = checks
            .iter()
            .filter(|check| check.1.total_ns().contains(check.2));
        let sum = format!(
            "The range contains the measurement in {} of {}. The benchmarks that supplied the prices are left out.",
            within.count(),
            units::counted(checks.len(), "benchmark")
        );
        if checks.is_empty() {
            Vec::new()
        } else {
            vec![Block::Table(table), Block::Text(sum)]
        }
    }
}

impl fmt::Display for Estimates<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let rows = &self.rows;
        if !rows
            .all
            .iter()
            .any(|row| row.estimate.is_some() || row.no_figure.is_some())
        {
            return writeln!(
                formatter,
                "The record has no simulated result, so there is nothing to estimate."
            );
        }
        let mut blocks = vec![
            Block::Text(format!("Estimates for SGX hardware: {}.", hardware(rows))),
            Block::Text(format!(
                "{ESTIMATES} Each stands above the parts that make it up."
            )),
        ];
        let mut footnotes = Footnotes::default();
        for (family, members) in by_family(rows) {
            let header = [family, "native", "simulated", "estimate"]
                .map(String::from)
                .into();
            let lines = members.iter().flat_map(|(row, estimate)| {
                let [native, time] =
                    [row.native_ns, row.time_ns].map(|ns| or_dash(ns, units::time));
                let figures = vec![
                    footnotes.refer(&row.result.id, remarks(row)),
                    native,
                    time,
                    figure(estimate),
                ];
                [figures, vec![format!("    = {}", parts_in_words(estimate))]]
            });
            blocks.push(Block::Table(Table {
                header,
                rows: lines.collect(),
            }));
        }
        let blocks = [
            blocks,
            footnotes.blocks,
            without_figure(rows),
            basis(rows),
            self.against_measurement(),
        ];
        formatter.write_str(&terminal(&blocks.concat()))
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
    let bypass = "The whole run had speculative store bypass disabled, as an enclave has. So the work and \
                  the native times already hold that loss, and it is no part of its own.";
    let bypass =
        (rows.record.machine.store_bypass_disabled == Some(true)).then(|| bypass.to_owned());
    [speed]
        .into_iter()
        .chain(bypass)
        .chain([prices])
        .map(Block::Note)
        .collect()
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
