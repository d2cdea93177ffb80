//! Replays published hardware times through the model. `published-cases.csv` holds each case with its
//! estimate, and `docs/estimate.md` the counts of hits.

use serde::Deserialize;
use sgx_bench_estimate::{Faults, Pattern, Profile, Range, StoreBypass, Usage, estimate};

const CASES: &str = include_str!("published-cases.csv");
const DOCS: &str = include_str!("../../../docs/estimate.md");

#[derive(Deserialize)]
struct Case {
    case: String,
    cost: String,
    held_out: bool,
    low_ns: f64,
    high_ns: f64,
    published_ns: f64,
    within: bool,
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
    committed_mib: Option<u64>,
}

impl Case {
    fn estimate_ns(&self) -> Range {
        let count = |count: Option<f64>| Range::exactly(count.unwrap_or(0.0));
        let slowdown = |ratio: f64| StoreBypass::Slowdown {
            added: ratio - 1.0,
            on_intel: true,
        };
        let usage = Usage {
            work_ns: count(self.simulated_ns.or(self.native_ns)),
            store_bypass: self.store_bypass_ratio.map(slowdown).unwrap_or_default(),
            ecalls: count(self.ecalls),
            ocalls: count(self.ocalls),
            bytes_in: count(self.bytes_in),
            working_set_bytes: self.working_set_bytes,
            pattern: match &*self.role {
                "random-access" => Pattern::Random,
                "sequential-access" => Pattern::Sequential,
                _ => Pattern::Unknown,
            },
            faults: self.faults.map(|count| Faults {
                count: count.into(),
                epc_bytes: 93 << 20,
            }),
            enclaves: self.committed_mib.is_some().into(),
            enclave_bytes: self.committed_mib.unwrap_or(0) << 20,
            ereport: self.ereport.unwrap_or(0.0),
            ..Usage::default()
        };
        estimate(&usage, &Profile::built_in(&self.profile).unwrap()).total_ns()
    }
}

fn cases() -> Vec<Case> {
    let mut reader = csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_reader(CASES.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_file_gives_the_estimate_of_each_case_and_none_is_over_three_and_a_half_times_wide() {
    let mut outdated = String::new();
    for case in cases() {
        let range @ Range { low, high } = case.estimate_ns();
        assert!(high <= 3.5 * low, "{}", case.case);
        let (is_near, within) = (
            |a: f64, b: f64| (a / b - 1.0).abs() < 0.01,
            range.contains(case.published_ns),
        );
        if !(is_near(case.low_ns, low) && is_near(case.high_ns, high) && case.within == within) {
            outdated += &format!("{}|{low:.2e}|{high:.2e}|{within}\n", case.case);
        }
    }
    assert!(
        outdated.is_empty(),
        "low_ns, high_ns and within should be:\n{outdated}"
    );
}

#[test]
fn the_docs_count_the_hits_for_each_kind_of_cost() {
    let cases = cases();
    for Case { cost, .. } in &cases {
        let [unseen, fitted] = [true, false].map(|held_out| {
            let of_kind = cases
                .iter()
                .filter(|case| case.cost == *cost && case.held_out == held_out);
            match (
                of_kind.clone().filter(|case| case.within).count(),
                of_kind.count(),
            ) {
                (_, 0) => "no case".to_owned(),
                (hits, all) => format!("{hits} of {all}"),
            }
        });
        let row = format!("| {cost} | {unseen} | {fitted} |");
        assert!(DOCS.contains(&row), "docs/estimate.md should have {row}");
    }
}
