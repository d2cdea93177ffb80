//! A program's estimate as JSON. Times and counts are for the whole run, or for the whole load.

use serde_json::{Value, json};
use sgx_bench_estimate::Profile;
use sgx_bench_estimate::gramine::Support;
use sgx_bench_record::Machine;
use sgx_bench_record::program::Program;

use super::advice::advice;
use super::forecast::Forecast;
use crate::estimates::estimate_json;

pub fn json(program: &Program, machine: &Machine, profile: &Profile) -> Value {
    let forecast = Forecast::of(program, machine, profile);
    let calls = forecast
        .call_rows(false)
        .into_iter()
        .filter(|row| row.count > 0)
        .map(|row| {
            json!({
                "name": row.name,
                "count": row.count,
                "ocalls": row.ocalls as u64,
                "bytes": row.bytes,
                "callers": row.main.calls.callers,
                "on": Some(row.main.place()).filter(|place| !place.is_empty()),
                "low_ns": row.time_ns.low,
                "high_ns": row.time_ns.high,
            })
        });
    let limits = |is_fallback: bool| {
        let rows = forecast
            .limit_rows()
            .into_iter()
            .filter(|row| (row.support == Support::Fallback) == is_fallback);
        Value::from_iter(rows.map(|row| json!({"name": row.name, "count": row.count, "use": row.label, "effect": row.effect})))
    };
    let advice = advice(&forecast, machine, profile).into_iter().map(|advice| {
        let of = if advice.is_of_start_up { "start_up" } else { "run" };
        json!({"change": advice.change, "of": of, "low_ns": advice.time_ns.low, "high_ns": advice.time_ns.high})
    });
    let (run, start_up) = (&forecast.run, &forecast.start_up);
    let each = program.operations.map(|count| {
        let (count, total_ns) = (count as f64, forecast.total_ns);
        json!({"native_ns": program.times.elapsed_ns / count, "low_ns": total_ns.low / count, "high_ns": total_ns.high / count})
    });
    let mut start_up = estimate_json(start_up);
    start_up["enclave_bytes"] = json!(forecast.enclave_bytes);
    let mut fields = estimate_json(run);
    let more = json!({
        "command": program.command,
        "load": program.load,
        "native_ns": program.times.elapsed_ns,
        "idle_ns": program.times.idle_ns,
        "low_ns": forecast.total_ns.low,
        "high_ns": forecast.total_ns.high,
        "operations": program.operations,
        "each_operation": each,
        "start_up": start_up,
        "calls": Value::from_iter(calls),
        "advice": Value::from_iter(advice),
        "unsupported": limits(false),
        "fallbacks": limits(true),
        "enclave_bytes": forecast.needed_bytes,
        "threads": forecast.needed_threads(),
        "warnings": forecast.obstacles(),
        "notes": forecast.notes(),
    });
    for (name, value) in more.as_object().into_iter().flatten() {
        fields[name] = value.clone();
    }
    json!({"profile": profile.name, "program": fields})
}
