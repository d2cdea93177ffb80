//! The table of a run's results, by family.

use std::collections::HashSet;

use sgx_bench_record::{Measurement, Record, Role, RuntimeKind, Status};
use sgx_bench_text::columns::layout;
use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::plain;
use sgx_bench_text::terminal::paragraph;

use crate::estimate::{Estimate, Estimates};
use crate::figures::{self, Statistic};
use crate::labels::Labels;
use crate::units::{self, or_dash};
use crate::versus::{Pairing, pairings};

const COLUMNS: &str = "The column \"native\" has the baseline's time, and \"calls\" has the workload's \
    ECALLs (E) and OCALLs (O).";

/// How many names may need a line of their own before a family gives up its column of rates.
const MOST_WRAPPED_NAMES: usize = 2;

/// Only the first cell of a row may be long, so a variant's name is cut to this many characters.
const LONGEST_VARIANT: usize = 16;

/// Renders a record in at most 100 columns. The control has a row only with `show_control`.
/// A baseline has no row where another row shows its time.
pub fn render(record: &Record, show_control: bool) -> String {
    let baselines: HashSet<&String> = record
        .measured()
        .filter_map(|result| result.twin.as_ref().filter(|id| **id != result.id))
        .collect();
    let shown: Vec<&Measurement> = record
        .measured()
        .filter(|result| show_control || result.role() != Role::Control)
        .filter(|result| result.twin.is_some() || !baselines.contains(&result.id))
        .collect();
    let notes = distinct(shown.iter().flat_map(|result| row_notes(record, result)));

    let estimates = Estimates::on_server(record);
    let mut parts = vec![heading(record)];
    let families = shown
        .iter()
        .map(|&result| ((result.family_name(), result.is_emulated()), result));
    for (_, results) in grouped(families) {
        parts.push(family(record, &results, &notes, &estimates));
    }
    parts.extend(variants(record));
    parts.push(unmeasured(record));
    if !shown.is_empty() {
        let mut legend = paragraph(&format!("{} {COLUMNS}", figures::legend(record)));
        legend.extend(estimates.long_legend().iter().map(|text| paragraph(text)));
        let footnotes = (1..)
            .zip(&notes)
            .map(|(number, note)| paragraph(&format!("*{number} {note}")));
        parts.push(legend + &footnotes.collect::<String>());
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// The notes of a result and of the baseline that shares its row.
fn row_notes<'a>(record: &'a Record, result: &'a Measurement) -> Vec<&'a str> {
    let baseline = result.twin.as_ref().and_then(|id| record.find(id));
    let both = [result].into_iter().chain(baseline);
    both.flat_map(|result| figures::notes(record, result))
        .collect()
}

fn heading(record: &Record) -> String {
    let runtimes: Vec<String> = record
        .runtime_names()
        .into_iter()
        .map(|name| record.runtime_label(name))
        .collect();
    let mut text = paragraph(&format!("CPU: {}", record.machine.cpu));
    if runtimes.is_empty() {
        text += "No benchmark ran.\n";
    } else {
        text += &paragraph(&format!("Runtimes: {}", runtimes.join(", ")));
    }
    let rounds = record.measured().map(|result| result.rounds.len()).max();
    let quick = if record.quick {
        ", with the short measuring times of --quick"
    } else {
        ""
    };
    match rounds {
        Some(rounds @ 1..) => text += &format!("Rounds: {rounds}{quick}\n"),
        _ if record.quick => text += "This was a quick run, with short measuring times.\n",
        _ => {}
    }
    text
}

/// A column's title, and its cell for each result.
type Column = (&'static str, Vec<Option<String>>);

/// The rows of one family. Emulated results form a group of their own.
fn family(
    record: &Record,
    results: &[&Measurement],
    notes: &[&str],
    estimates: &Estimates,
) -> String {
    let mut title = results[0].family_name().to_owned();
    if let Some(size_bytes) = results[0].emulated_epc_bytes
        && results
            .iter()
            .all(|result| result.emulated_epc_bytes == Some(size_bytes))
    {
        title += &format!(", emulated EPC of {}", units::bytes(size_bytes));
    }
    let names: Vec<String> = results
        .iter()
        .map(|result| name(record, result, notes))
        .collect();
    let column = |title, cell: &dyn Fn(&Measurement) -> Option<String>| -> Column {
        (title, results.iter().map(|result| cell(result)).collect())
    };
    let lay_out = |with_rates: bool| {
        let columns = [
            column(Statistic::of(record).title(), &|result| {
                result.time_ns().map(units::time)
            }),
            column("native", &|result| {
                figures::baseline_ns(record, result).map(units::time)
            }),
            column("ratio [95% interval]", &|result| {
                result.ratio.map(units::ratio)
            }),
            column("rate", &|result| {
                (with_rates && result.bytes_per_operation.is_some()).then(|| units::rate(result))
            }),
            column("calls", &calls),
            column("faults", &|result| result.faults.map(units::count)),
            column("est. on SGX", &|result| {
                estimates.of(result).map(Estimate::figure)
            }),
        ];
        layout(&rows(&title, &names, &columns))
    };
    let (with_rates, without) = (lay_out(true), lay_out(false));
    if with_rates.lines().count() <= without.lines().count() + MOST_WRAPPED_NAMES {
        with_rates
    } else {
        without
    }
}

/// Turns columns into a header and rows. A column without any cell is left out.
fn rows(title: &str, names: &[String], columns: &[Column]) -> Vec<Vec<String>> {
    let mut rows = vec![vec![title.to_owned()]];
    rows.extend(names.iter().map(|name| vec![name.clone()]));
    for (title, cells) in columns
        .iter()
        .filter(|(_, cells)| cells.iter().any(Option::is_some))
    {
        rows[0].push((*title).to_owned());
        for (row, cell) in rows[1..].iter_mut().zip(cells) {
            row.push(or_dash(cell.as_ref(), String::clone));
        }
    }
    rows
}

/// The transitions of an operation, such as `1 E 2 O`. It is `None` where they were not counted.
fn calls(result: &Measurement) -> Option<String> {
    result.ecalls.or(result.ocalls)?;
    let counts: Vec<String> = [(result.own_ecalls(), "E"), (result.ocalls, "O")]
        .into_iter()
        .filter_map(|(count, letter)| {
            Some(format!(
                "{} {letter}",
                units::count(count.filter(|count| *count > 0.0)?)
            ))
        })
        .collect();
    Some(if counts.is_empty() {
        "0".to_owned()
    } else {
        counts.join(" ")
    })
}

/// The id, the words that qualify its figures, and the numbers of its footnotes.
fn name(record: &Record, result: &Measurement, notes: &[&str]) -> String {
    let mut name = units::readable_id(result);
    let mut words = figures::qualifiers(record, result);
    if result.is_emulated() {
        words.insert(0, "emulated".to_owned());
    } else if record.kind(&result.runtime) == RuntimeKind::Interpreter {
        words.insert(0, "interpreter".to_owned());
    }
    if !words.is_empty() {
        name += &format!(" ({})", words.join(", "));
    }
    let own = row_notes(record, result);
    let numbers: Vec<String> = (1..)
        .zip(notes)
        .filter(|(_, note)| own.contains(note))
        .map(|(number, _): (usize, _)| number.to_string())
        .collect();
    if !numbers.is_empty() {
        name += &format!(" *{}", numbers.join(","));
    }
    name
}

/// The paired ratios of two variants. Their times are in the families' rows, and only there.
fn variants(record: &Record) -> Vec<String> {
    let baseline = |pair: &Pairing| {
        record
            .find(pair.result.twin.as_ref()?)
            .and_then(Pairing::of)
    };
    let all: Vec<Pairing> = pairings(record).collect();
    let baselines: HashSet<&String> = all
        .iter()
        .filter_map(|pair| Some(&baseline(pair)?.result.id))
        .collect();
    let shown = all
        .iter()
        .filter(|pair| !baselines.contains(&pair.result.id));
    grouped(shown.map(|pair| ((pair.variant, pair.other_variant), pair)))
        .into_iter()
        .map(|((variant, other), pairs)| {
            let column = |title, cell: &dyn Fn(&Pairing) -> Option<String>| -> Column {
                (title, pairs.iter().map(|pair| cell(pair)).collect())
            };
            let columns = [
                column("ratio [95% interval]", &|pair| {
                    Some(units::ratio(pair.ratio))
                }),
                column("faster", &|pair| {
                    let faster = plain(pair.faster().map_or("neither", |(name, _)| name));
                    Some(faster.chars().take(LONGEST_VARIANT).collect())
                }),
                column("native ratio", &|pair| {
                    Some(units::factor(baseline(pair)?.ratio.value))
                }),
            ];
            let names: Vec<String> = pairs.iter().map(|pair| pair.name()).collect();
            layout(&rows(
                &format!("time of {variant} over {other}, paired"),
                &names,
                &columns,
            ))
        })
        .collect()
}

fn unmeasured(record: &Record) -> String {
    let mut text = String::new();
    for (status, word) in [(Status::Skipped, "skipped"), (Status::Failed, "FAILED")] {
        for (reason, ids) in record.reasons(status) {
            text += &paragraph(&format!("{word} {}: {reason}", ids.join(", ")));
        }
    }
    text
}
