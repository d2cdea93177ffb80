//! JSON for the services that track benchmarks over time. Both take only results that have figures.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::labels::{self, NOT_HARDWARE};
use crate::units;
use sgx_bench_record::{Measurement, Record, RuntimeKind};
use sgx_bench_text::plain;

/// Bencher Metric Format: benchmarks, their measures, and a value for each.
///
/// It has no place for text, so a measure of its own marks a figure that is not a hardware cost.
pub(super) fn bencher(record: &Record) -> Result<String> {
    let mut benchmarks = Map::new();
    for (result, median_ns) in timed(record) {
        let mut measures = json!({ "latency": { "value": median_ns } });
        if let Some(ratio) = result.pairing.ratio {
            measures["ratio"] = json!({ "value": ratio.value, "lower_value": ratio.low, "upper_value": ratio.high });
        }
        if let kind @ (RuntimeKind::Simulated | RuntimeKind::Interpreter) = result.runtime.kind {
            measures[kind.name()] = json!({ "value": 1.0 });
        }
        if result.is_emulated() {
            measures["emulated"] = json!({ "value": 1.0 });
        }
        benchmarks.insert(plain(&result.id), measures);
    }
    Ok(serde_json::to_string_pretty(&benchmarks)? + "\n")
}

/// github-action-benchmark's `customSmallerIsBetter`: an entry for each time, and one for each ratio.
pub(super) fn github(record: &Record) -> Result<String> {
    let mut entries: Vec<Value> = Vec::new();
    let cautions = labels::cautions(record);
    for (result, median_ns) in timed(record) {
        let name = plain(&result.id);
        // The unit labels the chart's axis, so the mark shows without the tooltip.
        let mark = labels::mark(result)
            .map(|mark| format!(" ({mark})"))
            .unwrap_or_default();
        let mut extra = vec![plain(&format!("CPU: {}", record.machine.cpu))];
        if result.runtime.is_simulated() {
            extra.push(format!("{NOT_HARDWARE}."));
        }
        extra.extend(cautions.iter().chain(&result.notes).map(|line| plain(line)));
        let extra = extra.join("\n");
        entries.push(json!({
            "name": name, "unit": format!("ns/op{mark}"), "value": median_ns, "extra": extra,
        }));
        entries.extend(result.pairing.ratio.map(|ratio| {
            json!({
                "name": format!("{name} ratio"),
                "unit": format!("times native{mark}"),
                "value": ratio.value,
                "range": format!("{} to {}", units::factor(ratio.low), units::factor(ratio.high)),
                "extra": extra,
            })
        }));
    }
    Ok(serde_json::to_string_pretty(&entries)? + "\n")
}

fn timed(record: &Record) -> impl Iterator<Item = (&Measurement, f64)> {
    record
        .measured()
        .filter_map(|result| Some((result, result.times.median_ns?)))
}
