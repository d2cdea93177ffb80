//! The table that closes a run.

use crate::labels::Labels;
use crate::units::{self, or_dash};
use crate::versus::pairings;
use sgx_bench_record::{Measurement, Record, Role, RuntimeKind, Status};
use sgx_bench_text::columns::layout;
use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::terminal::paragraph;

const LEGEND: &str = "Times and counts are per operation. A ratio is the time over that of the native \
    twin, measured in pairs, so it can differ from the quotient of two rows.";

/// Renders a record in at most 100 columns. The control has a row only with `show_control`, but its
/// verdict on the machine is always given.
pub fn render(record: &Record, show_control: bool) -> String {
    let shown: Vec<&Measurement> = record
        .measured()
        .filter(|result| show_control || result.role() != Role::Control)
        .collect();
    let notes = shown.iter().flat_map(|result| &result.notes);
    let notes = distinct(notes.map(String::as_str));

    let mut parts = vec![heading(record)];
    let families = shown
        .iter()
        .map(|&result| ((result.family_name(), result.is_emulated()), result));
    for (_, results) in grouped(families) {
        parts.push(family(record, &results, &notes));
    }
    parts.push(libraries(record));
    parts.push(unmeasured(record));
    if !shown.is_empty() {
        let footnotes = (1..)
            .zip(&notes)
            .map(|(number, note)| paragraph(&format!("*{number} {note}")));
        parts.push(paragraph(LEGEND) + &footnotes.collect::<String>());
    }
    let closing = [record.disclaimers(), record.cautions()].concat();
    parts.push(closing.iter().map(|line| paragraph(line)).collect());
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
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
    if record.quick {
        text += "A quick run: measuring times were short.\n";
    }
    text
}

/// The rows of one family. Emulated results form a group of their own.
fn family(record: &Record, results: &[&Measurement], notes: &[&str]) -> String {
    let has_faults = results.iter().any(|result| result.faults.is_some());
    let mut title = results[0].family_name().to_owned();
    if let Some(size_bytes) = results[0].emulated_epc_bytes
        && results
            .iter()
            .all(|result| result.emulated_epc_bytes == Some(size_bytes))
    {
        title += &format!(", emulated EPC of {}", units::bytes(size_bytes));
    }
    let mut header = vec![title];
    header.extend(["time", "rate", "ratio [95% interval]", "ECALLs", "OCALLs"].map(String::from));
    header.extend(has_faults.then(|| "faults".to_owned()));

    let mut rows = vec![header];
    for result in results {
        let mut row = vec![
            name(record, result, notes),
            or_dash(result.median_ns, units::time),
            units::rate(result),
            or_dash(result.ratio, units::ratio),
            or_dash(result.ecalls, units::count),
            or_dash(result.ocalls, units::count),
        ];
        row.extend(has_faults.then(|| or_dash(result.faults, units::count)));
        rows.push(row);
    }
    layout(&rows)
}

/// The id, its label, and the numbers of its footnotes.
fn name(record: &Record, result: &Measurement, notes: &[&str]) -> String {
    let mut name = result.id.clone();
    if result.is_emulated() {
        name += " emulated";
    } else if record.kind(&result.runtime) == RuntimeKind::Interpreter {
        name += " (interpreter)";
    }
    let numbers: Vec<String> = (1..)
        .zip(notes)
        .filter(|(_, note)| result.notes.iter().any(|own| own == *note))
        .map(|(number, _): (usize, _)| number.to_string())
        .collect();
    if !numbers.is_empty() {
        name += &format!(" *{}", numbers.join(","));
    }
    name
}

fn libraries(record: &Record) -> String {
    let by_variants = pairings(record).map(|pair| ((pair.variant, pair.other_variant), pair));
    let mut text = String::new();
    for ((variant, other), pairs) in grouped(by_variants) {
        let title = format!("{variant} against {other}");
        let mut rows = vec![vec![title, "ratio [95% interval]".into(), "faster".into()]];
        rows.extend(pairs.iter().map(|pair| {
            let faster = pair.faster().map_or("neither", |(name, _)| name);
            vec![pair.name(), units::ratio(pair.ratio), faster.to_owned()]
        }));
        text += &layout(&rows);
    }
    text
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
