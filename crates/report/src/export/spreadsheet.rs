//! CSV: one row a result, plain numbers, units in the header.

use anyhow::Result;

use sgx_bench_record::{Measurement, Ratio, Record, SizeUnit, Status};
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

/// Each column's name, and its cell for `result`. New columns go at the end, because users' scripts may
/// count columns.
fn cells(record: &Record, result: &Measurement) -> Vec<(&'static str, String)> {
    let unmeasured = Measurement::default();
    let (status, figures) = match result.status {
        Status::Ok => ("ok", result),
        Status::Skipped => ("skipped", &unmeasured),
        Status::Failed => ("failed", &unmeasured),
    };
    let (times, pairing) = (&figures.times, &figures.pairing);
    let (counts, memory) = figures.as_stored();
    let (tails, versus, enclosing_ecalls) = (
        times.tails,
        pairing.versus.as_ref(),
        counts.enclosing_ecalls,
    );
    let size_in = |unit| number(result.size_in(unit));
    let rounds = Some(times.rounds.len()).filter(|rounds| *rounds > 0);
    let per_second = times.median_ns.map(|ns| 1e9 / ns);
    let moved = per_second.zip(result.benchmark.bytes_per_operation);
    let [ratio, ratio_low, ratio_high] = interval(pairing.ratio);
    let [versus_ratio, versus_low, versus_high] = interval(versus.map(|versus| versus.ratio));
    let [min, p50, p99, p999, max] = tails.map(|tails| tails.times_ns()).unwrap_or_default();
    vec![
        ("id", text(&result.id)),
        ("runtime", text(&result.runtime.name)),
        ("runtime_kind", result.runtime.kind.name().to_owned()),
        ("simulated", result.runtime.is_simulated().to_string()),
        ("status", status.to_owned()),
        ("median_ns", number(times.median_ns)),
        ("ratio", ratio),
        ("ratio_low", ratio_low),
        ("ratio_high", ratio_high),
        (
            "twin",
            text(result.pairing.twin.as_deref().unwrap_or_default()),
        ),
        ("twin_median_ns", number(pairing.twin_median_ns)),
        ("operations_per_second", number(per_second)),
        (
            "bytes_per_second",
            number(moved.map(|(rate, bytes)| bytes as f64 * rate)),
        ),
        ("ecalls_per_operation", number(counts.ecalls)),
        ("ocalls_per_operation", number(counts.ocalls)),
        ("faults_per_operation", number(memory.faults)),
        (
            "emulated_epc_bytes",
            number(result.memory.emulated_epc_bytes),
        ),
        ("versus", text(versus.map_or("", |versus| &versus.id))),
        ("versus_ratio", versus_ratio),
        ("versus_ratio_low", versus_low),
        ("versus_ratio_high", versus_high),
        ("tail_samples", number(tails.map(|tails| tails.samples))),
        ("min_ns", number(min)),
        ("p50_ns", number(p50)),
        ("p99_ns", number(p99)),
        ("p999_ns", number(p999)),
        ("max_ns", number(max)),
        ("family", text(&result.benchmark.family)),
        ("size_bytes", size_in(SizeUnit::Bytes)),
        ("size_threads", size_in(SizeUnit::Threads)),
        ("size_operations", size_in(SizeUnit::Operations)),
        ("batch_operations", number(result.benchmark.batch)),
        ("reason", text(result.reason.as_deref().unwrap_or_default())),
        ("notes", text(&result.notes.join(" "))),
        ("cpu", text(&record.machine.cpu)),
        ("record_complete", record.complete.to_string()),
        ("best_ns", number(times.best_ns)),
        ("rounds", number(rounds)),
        ("mean_ns", number(tails.and_then(|tails| tails.mean_ns))),
        ("enclosing_ecalls_per_operation", number(enclosing_ecalls)),
        ("bytes_in_per_operation", number(counts.bytes_in)),
        ("bytes_out_per_operation", number(counts.bytes_out)),
        (
            "committed_pages_per_operation",
            number(counts.committed_pages),
        ),
        ("egetkey_per_operation", number(counts.egetkey)),
        ("ereport_per_operation", number(counts.ereport)),
        ("working_set_bytes", number(memory.working_set_bytes)),
        ("store_bypass_ratio", number(times.store_bypass_ratio)),
        ("name", text(result.name())),
        ("outside_ns", number(times.outside_ns)),
        ("loader_ns", number(times.loader_ns)),
        ("native_faults_per_operation", number(memory.native_faults)),
    ]
}

fn interval(ratio: Option<Ratio>) -> [String; 3] {
    let figures =
        ratio.map(|ratio| [ratio.value, ratio.low, ratio.high].map(|figure| figure.to_string()));
    figures.unwrap_or_default()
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
