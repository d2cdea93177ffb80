//! The output of `sgx-bench estimate --json`.

use serde_json::{Map, Value, json};

use super::outcome::{Estimate, Part};
use super::record::Estimates;

impl Estimates<'_> {
    pub fn to_json(&self) -> Value {
        let estimates = self
            .figures()
            .map(|(result, figure)| estimate(&result.id, figure));
        let without_figure = self
            .without_figure()
            .map(|(id, why)| json!({"id": id, "reason": why.reason, "command": why.command}));
        let checks = self.checks().into_iter().map(|check| {
            let total = check.estimate.total_ns();
            json!({
                "id": check.id,
                "low_ns": total.low,
                "high_ns": total.high,
                "measured_ns": check.measured_ns,
                "within": total.contains(check.measured_ns),
            })
        });
        json!({
            "profile": self.profile.name,
            "machines": self.profile.machines,
            "sources": self.profile.sources(),
            "estimates": estimates.collect::<Value>(),
            "without_figure": without_figure.collect::<Value>(),
            "against_measurement": checks.collect::<Value>(),
        })
    }
}

fn estimate(id: &str, estimate: &Estimate) -> Value {
    let key = |part: &Part| part.name().replace(' ', "_");
    let total = estimate.total_ns();
    let parts = estimate.parts_ns.iter();
    let parts = parts.map(|(part, ns)| (key(part), json!({"low_ns": ns.low, "high_ns": ns.high})));
    let missing = estimate.missing.iter();
    let missing = missing.map(|(part, reason)| json!({"part": key(part), "reason": reason}));
    json!({
        "id": id,
        "low_ns": total.low,
        "high_ns": total.high,
        "parts": parts.collect::<Map<_, _>>(),
        "lower_bound": estimate.is_lower_bound(),
        "missing": missing.collect::<Value>(),
        "notes": estimate.notes,
    })
}
