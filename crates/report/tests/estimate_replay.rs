//! Replays published hardware times through the estimator. `docs/estimate.md` holds the resulting table.

use serde::Deserialize;
use serde_json::json;
use sgx_bench_record::Record;
use sgx_bench_report::estimate::{Estimates, Profile, Range};
use sgx_bench_text::units;

const CASES: &str = include_str!("data/published-cases.csv");
const DOCS: &str = include_str!("../../../docs/estimate.md");

/// What the planted simulator adds to a call and to a fault. The estimator must take both out.
const SIMULATED_CALL_NS: f64 = 200.0;
const SIMULATED_FAULT_NS: f64 = 24_000.0;

#[derive(Deserialize)]
struct Case {
    case: String,
    held_out: bool,
    profile: String,
    role: String,
    native_ns: Option<f64>,
    simulated_ns: Option<f64>,
    ecalls: Option<f64>,
    ocalls: Option<f64>,
    bytes_in: Option<f64>,
    ereport: Option<f64>,
    faults: Option<f64>,
    working_set_bytes: Option<u64>,
    store_bypass_ratio: Option<f64>,
    committed_mib: Option<f64>,
    published_ns: f64,
    source: String,
}

impl Case {
    /// The record that a simulator would give for it.
    fn record(&self) -> Record {
        let [ecalls, ocalls, faults] =
            [self.ecalls, self.ocalls, self.faults].map(|n| n.unwrap_or(0.0));
        let native_ns = self.native_ns.unwrap_or(1.0);
        let simulated_ns = self.simulated_ns.unwrap_or(
            native_ns + (ecalls + ocalls) * SIMULATED_CALL_NS + faults * SIMULATED_FAULT_NS,
        );
        let empty = |role: &str| {
            json!({"id": format!("{role}/sim-builtin"), "runtime": "sim-builtin", "status": "ok",
                   "role": role, "median_ns": SIMULATED_CALL_NS})
        };
        let case = json!({
            "id": "case/sim-builtin", "runtime": "sim-builtin", "status": "ok", "role": self.role,
            "median_ns": simulated_ns, "twin_median_ns": native_ns,
            "ecalls": ecalls, "ocalls": ocalls, "bytes_in": self.bytes_in.unwrap_or(0.0), "bytes_out": 0,
            "ereport": self.ereport, "faults": self.faults,
            "emulated_epc_bytes": self.faults.map(|_| 93 << 20),
            "working_set_bytes": self.working_set_bytes,
            "store_bypass_ratio": self.store_bypass_ratio,
            "committed_pages": self.committed_mib.map(|mib| mib * 256.0),
        });
        serde_json::from_value(json!({
            "format": 1, "complete": true, "machine": {"vendor": "GenuineIntel"}, "build": {},
            "results": [empty("empty-ecall"), empty("empty-ocall"), case],
        }))
        .unwrap()
    }

    fn estimate_ns(&self) -> Range {
        let record = self.record();
        let estimates = Estimates::new(&record, Profile::built_in(&self.profile).unwrap());
        let outcome = estimates.get("case/sim-builtin").unwrap();
        outcome.as_ref().expect(&self.case).total_ns()
    }

    fn is_hit(&self) -> bool {
        self.estimate_ns().contains(self.published_ns)
    }

    fn row(&self) -> String {
        let estimate = self.estimate_ns();
        let [low, high, published] =
            [estimate.low, estimate.high, self.published_ns].map(units::time);
        let verdict = if self.is_hit() { "within" } else { "**miss**" };
        let source = self.source.split(['/', '@']).next().unwrap();
        format!(
            "| {} | {} | {low} to {high} | {published} | {verdict} | {source} |",
            self.case, self.profile
        )
    }
}

fn cases() -> Vec<Case> {
    let mut reader = csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_reader(CASES.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_range_contains_four_in_five_published_times() {
    let cases = cases();
    let misses: Vec<String> = cases
        .iter()
        .filter(|case| !case.is_hit())
        .map(Case::row)
        .collect();
    assert!(
        cases.len() >= 50 && misses.len() * 5 <= cases.len(),
        "{misses:#?}"
    );
}

#[test]
fn no_high_end_is_more_than_three_and_a_half_times_its_low_end() {
    for case in cases() {
        let estimate = case.estimate_ns();
        assert!(estimate.high <= 3.5 * estimate.low, "{}", case.row());
    }
}

#[test]
fn the_docs_give_every_case_and_the_counts_of_hits() {
    let mut outdated = String::new();
    for held_out in [false, true] {
        let mut cases = cases();
        cases.retain(|case| case.held_out == held_out);
        let table: Vec<String> = cases.iter().map(Case::row).collect();
        let table = table.join("\n");
        let hits = cases.iter().filter(|case| case.is_hit()).count();
        let count = format!("{hits} of {}", cases.len());
        if !DOCS.contains(&table) || !DOCS.contains(&count) {
            outdated += &format!("\n{count}:\n{table}\n");
        }
    }
    assert!(
        outdated.is_empty(),
        "docs/estimate.md should have{outdated}"
    );
}
