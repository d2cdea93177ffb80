//! What a page of enclave memory costs. An operation touches one page, except in `epc_lifecycle`.

use std::time::Duration;

use sgx_bench_boundary::STATIC_BUFFER_BYTES;
use sgx_bench_harness::{KIB, MIB, Only, Phases, Shape, Suite, powers_of_four};
use sgx_bench_record::{Role, RuntimeKind};
use sgx_bench_report::findings::knee::{self, Outcome};
use sgx_bench_report::findings::phrases::size;
use sgx_bench_report::findings::{Results, Topic};
use sgx_bench_runtimes::Capabilities;
use sgx_bench_text::units;
use sgx_bench_workloads::PAGE_BYTES;
use sgx_bench_workloads::memory::{Order, Touch};

const BLOCK: Duration = Duration::from_millis(1);
const FIRST_TOUCH_BYTES: u64 = 16 * MIB;

pub fn benchmarks(suite: &mut Suite) {
    touch(suite);
    first_touch(suite);
    lifecycle(suite);
    paging(suite);
}

fn pages(bytes: u64) -> u64 {
    bytes / PAGE_BYTES as u64
}

fn touch(suite: &mut Suite) {
    let sweeps = suite.sweeps.clone();
    let mut sizes: Vec<_> = powers_of_four(256 * KIB, 256 * MIB)
        .chain(sweeps.around_epc)
        .collect();
    sizes.sort_unstable();
    sizes.dedup();

    if let Some(shortfall) = &sweeps.shortfall {
        suite.warn(shortfall);
    }
    let mut group = suite.benchmark_group("epc_touch");
    group.block_time(BLOCK).store_bypass().never_gates();
    for (variant, order, role) in [
        ("sequential", Order::Sequential, Role::SequentialAccess),
        ("random", Order::Random, Role::RandomAccess),
    ] {
        for &bytes in &sizes {
            let operations = pages(bytes);
            group
                .bench_function(variant, Touch::Again(bytes, order))
                .working_set(bytes)
                .shape(Shape::Passes { operations })
                .role(role);
        }
    }
}

fn first_touch(suite: &mut Suite) {
    let (operations, timed) = (pages(FIRST_TOUCH_BYTES), Phases::Running);
    suite
        .bench_function("epc_first_touch", Touch::First(FIRST_TOUCH_BYTES))
        .working_set(FIRST_TOUCH_BYTES)
        .shape(Shape::Fresh { operations, timed })
        .uses(Capabilities::UNTOUCHED_PAGES)
        .role(Role::FirstTouch)
        .never_gates();
}

fn lifecycle(suite: &mut Suite) {
    let (bytes, operations, timed) = (STATIC_BUFFER_BYTES as u64, 1, Phases::All);
    let case = suite.bench_function("epc_lifecycle", Touch::Overwrite(bytes));
    case.shape(Shape::Fresh { operations, timed })
        .role(Role::Lifecycle);
    case.note("The runtime's own memory, or a worker's start, comes on top of the buffer that both sides have.");
    case.detail(move |result, _| result.working_set_bytes = Some(bytes));
    case.trial.needs.static_buffer = true;
    case.trial.needs.own_process = true;
}

fn paging(suite: &mut Suite) {
    let Some(epc_bytes) = suite.sweeps.emulated_epc_bytes else {
        return;
    };
    let brief = suite.sweeps.brief;
    let mut group = suite.benchmark_group("epc_paging");
    group
        .only(Only::InProcess)
        .role(Role::RandomAccess)
        .block_time(BLOCK)
        .never_gates();
    group.trial.needs.emulated_epc_bytes = Some(epc_bytes);
    for bytes in [1, 2, 4, 8, 16].map(|quarters| epc_bytes / 4 * quarters) {
        let case = group
            .bench(Touch::Again(bytes, Order::Random))
            .working_set(bytes);
        if bytes <= epc_bytes {
            case.shape(Shape::Passes {
                operations: pages(bytes),
            });
        } else {
            // Once the pages that the set-up left in the EPC have been touched, every touch faults. So a
            // part of a pass costs the same for each page as a whole one, which would take seconds.
            case.trial.warm_up_operations = pages(epc_bytes);
            let slow = bytes > (2 * epc_bytes).max(64 * MIB);
            case.skip_if(brief && slow, "it takes too long for --quick");
        }
    }
}

pub const EPC: Topic = Topic::new("EPC", findings);

fn findings(results: Results) -> Vec<String> {
    if results.kind() == RuntimeKind::Native {
        return Vec::new();
    }
    let findings = [
        access(results, "epc_touch/random", "Random access"),
        access(results, "epc_touch/sequential", "Sequential access"),
        emulated(results),
        largest_touch(results),
        first_touches(results),
    ];
    let mut findings: Vec<String> = findings.into_iter().flatten().collect();
    findings.dedup();
    findings
}

fn access(results: Results, stem: &str, subject: &str) -> Option<String> {
    let sweep = results.sweep(stem);
    let largest = sweep.last()?;
    match knee::find(results.record, &sweep) {
        Outcome::Flat(_) | Outcome::Unknown if results.is_simulated() => Some(format!(
            "A simulator has no EPC, so page touch up to {} cannot show the EPC's knee.",
            size(largest)
        )),
        outcome => outcome.in_words(subject),
    }
}

/// What encrypted memory would cost, which a simulator cannot show.
fn largest_touch(results: Results) -> Option<String> {
    let result = results
        .get("epc_touch/random")
        .filter(|_| results.is_simulated())?;
    Some(format!(
        "A random touch in {} takes {}.",
        size(result),
        results.time(result)
    ))
}

fn emulated(results: Results) -> Option<String> {
    let sweep = results.sweep("epc_paging");
    let subject = match sweep.first()?.emulated_epc_bytes {
        Some(bytes) => format!(
            "In an emulated EPC of {}, random access",
            units::bytes(bytes)
        ),
        None => "In the emulated EPC, random access".to_owned(),
    };
    knee::find(results.record, &sweep).in_words(&subject)
}

fn first_touches(results: Results) -> Option<String> {
    let result = results.get("epc_first_touch")?;
    let native = units::time(results.baseline_ns(result)?);
    // A touch that is several times faster than the native fault cannot have taken a fault.
    let cause = if result.ratio?.value < 0.25 {
        ", as it takes no fault"
    } else {
        ""
    };
    Some(format!(
        "A page's first touch takes {}, against {native} natively{cause}.",
        results.time(result)
    ))
}
