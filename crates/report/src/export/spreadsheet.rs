//! CSV: one row a result, plain numbers, units in the header.

use anyhow::Result;

use sgx_bench_record::{Measurement, Record, RuntimeKind, SizeUnit, Status};
use sgx_bench_text::plain;

pub(super) fn render(record: &Record) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(
        cells(record, &Measurement::default())
            .iter()
            .map(|(name, _)| name),
    )?;
    for result in &record.results {
        writer.write_record(cells(record, result).iter().map(|(_, cell)| cell))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Each column's name, and its cell for `result`.
fn cells(record: &Record, result: &Measurement) -> Vec<(&'static str, String)> {
    let unmeasured = Measurement::default();
    let (status, figures) = match result.status {
        Status::Ok => ("ok", result),
        Status::Skipped => ("skipped", &unmeasured),
        Status::Failed => ("failed", &unmeasured),
    };
    let kind = record.kind(&result.runtime);
    let size_in = |wanted| {
        number(
            result
                .sized()
                .filter(|(_, unit)| *unit == wanted)
                .map(|(size, _)| size),
        )
    };
    let per_second = figures.median_ns.map(|ns| 1e9 / ns);
    let versus = figures.versus.as_ref();
    let [min, p50, p99, p999, max] = figures
        .tails
        .map(|tails| tails.times_ns())
        .unwrap_or_default();
    vec![
        ("id", text(&result.id)),
        ("runtime", text(&result.runtime)),
        ("runtime_kind", kind.name().to_owned()),
        ("simulated", (kind == RuntimeKind::Simulated).to_string()),
        ("status", status.to_owned()),
        ("median_ns", number(figures.median_ns)),
        ("ratio", number(figures.ratio.map(|ratio| ratio.value))),
        ("ratio_low", number(figures.ratio.map(|ratio| ratio.low))),
        ("ratio_high", number(figures.ratio.map(|ratio| ratio.high))),
        ("twin", text(result.twin.as_deref().unwrap_or_default())),
        ("twin_median_ns", number(figures.twin_median_ns)),
        ("operations_per_second", number(per_second)),
        (
            "bytes_per_second",
            number(
                per_second
                    .zip(figures.bytes_per_operation)
                    .map(|(rate, bytes)| bytes as f64 * rate),
            ),
        ),
        ("ecalls_per_operation", number(figures.ecalls)),
        ("ocalls_per_operation", number(figures.ocalls)),
        ("faults_per_operation", number(figures.faults)),
        ("emulated_epc_bytes", number(result.emulated_epc_bytes)),
        ("versus", text(versus.map_or("", |versus| &versus.id))),
        (
            "versus_ratio",
            number(versus.map(|versus| versus.ratio.value)),
        ),
        (
            "versus_ratio_low",
            number(versus.map(|versus| versus.ratio.low)),
        ),
        (
            "versus_ratio_high",
            number(versus.map(|versus| versus.ratio.high)),
        ),
        (
            "tail_samples",
            number(figures.tails.map(|tails| tails.samples)),
        ),
        ("min_ns", number(min)),
        ("p50_ns", number(p50)),
        ("p99_ns", number(p99)),
        ("p999_ns", number(p999)),
        ("max_ns", number(max)),
        ("family", text(result.family_name())),
        ("size_bytes", size_in(SizeUnit::Bytes)),
        ("size_threads", size_in(SizeUnit::Threads)),
        ("size_operations", size_in(SizeUnit::Operations)),
        ("batch_operations", number(result.batch)),
        ("reason", text(result.reason.as_deref().unwrap_or_default())),
        ("notes", text(&result.notes.join(" "))),
        ("cpu", text(&record.machine.cpu)),
        ("record_complete", record.complete.to_string()),
        // New columns go at the end, because users' scripts may count columns.
        ("best_ns", number(figures.best_ns)),
        (
            "rounds",
            number(Some(figures.rounds.len()).filter(|rounds| *rounds > 0)),
        ),
        (
            "mean_ns",
            number(figures.tails.and_then(|tails| tails.mean_ns)),
        ),
        (
            "enclosing_ecalls_per_operation",
            number(figures.enclosing_ecalls),
        ),
        ("bytes_in_per_operation", number(figures.bytes_in)),
        ("bytes_out_per_operation", number(figures.bytes_out)),
        (
            "committed_pages_per_operation",
            number(figures.committed_pages),
        ),
        ("egetkey_per_operation", number(figures.egetkey)),
        ("ereport_per_operation", number(figures.ereport)),
        ("working_set_bytes", number(figures.working_set_bytes)),
        ("store_bypass_ratio", number(figures.store_bypass_ratio)),
    ]
}

fn number(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Puts an apostrophe before what a spreadsheet would run as a formula. Where the list separator is
/// a semicolon, a cell can also begin after one of those.
fn text(cell: &str) -> String {
    let pieces: Vec<String> = plain(cell)
        .split(';')
        .map(|piece| {
            let start = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
            let formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
            format!("{}{piece}", if formula { "'" } else { "" })
        })
        .collect();
    pieces.join(";")
}
