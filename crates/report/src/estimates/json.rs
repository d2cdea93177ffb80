//! The output of `sgx-bench estimate RECORD --json`.

use serde_json::{Map, Value, json};
use sgx_bench_estimate::Estimate;

use super::{Estimates, estimated};

impl Estimates<'_> {
    pub fn to_json(&self) -> Value {
        let estimates = estimated(&self.rows).into_iter().map(|(row, estimate)| {
            let (mut fields, counts) = (estimate_json(estimate), &row.result.counts);
            fields["id"] = json!(row.result.id);
            fields["notes"] = json!(row.estimate_notes());
            fields["native_ns"] = json!(row.native_ns);
            fields["calls"] = json!(counts.calls);
            fields["absent_paths"] = json!(counts.absent_paths);
            fields
        });
        let without_figure = self.rows.all.iter().filter_map(|row| {
            let why = row.no_figure.as_ref()?;
            Some(json!({"id": row.result.id, "reason": why.reason, "command": why.command}))
        });
        let checks = self.checks.iter().map(|check| {
            let total = check.estimate.total_ns();
            json!({
                "id": check.id,
                "low_ns": total.low,
                "high_ns": total.high,
                "measured_ns": check.measured_ns,
                "within": check.is_within(),
            })
        });
        let profile = &self.rows.profile;
        json!({
            "profile": profile.name,
            "machines": profile.machines,
            "sources": profile.sources(),
            "estimates": estimates.collect::<Value>(),
            "without_figure": without_figure.collect::<Value>(),
            "against_measurement": checks.collect::<Value>(),
        })
    }
}

/// An object with the fields that every estimate has.
pub fn estimate_json(estimate: &Estimate) -> Value {
    let total = estimate.total_ns();
    let parts = estimate.parts_ns.iter();
    let parts = parts.map(|(part, ns)| (part.key(), json!({"low_ns": ns.low, "high_ns": ns.high})));
    let missing = estimate.missing.iter();
    let missing = missing.map(|(part, reason)| json!({"part": part.key(), "reason": reason}));
    json!({
        "low_ns": total.low,
        "high_ns": total.high,
        "parts": parts.collect::<Map<_, _>>(),
        "lower_bound": estimate.is_lower_bound(),
        "missing": missing.collect::<Value>(),
        "notes": estimate.notes,
    })
}
