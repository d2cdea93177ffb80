//! Creating processes and enclaves.

use sgx_bench_harness::{MIB, Only, Phases, Shape, Suite, powers_of_four};
use sgx_bench_record::{Role, RuntimeKind, SizeUnit};
use sgx_bench_report::findings::phrases::{ends, list, size};
use sgx_bench_report::findings::{Rate, Results, Topic};
use sgx_bench_runtimes::{Capabilities, Heap};
use sgx_bench_text::units;
use sgx_bench_workloads::Spawn;
use sgx_bench_workloads::calls::OneCall;

pub fn benchmarks(suite: &mut Suite) {
    for (name, how, capabilities) in [
        ("spawn_fork", Spawn::Fork, Capabilities::FORK),
        ("spawn_fork_exec", Spawn::ForkExec, Capabilities::FORK),
        ("spawn_posix", Spawn::Posix, Capabilities::empty()),
    ] {
        suite
            .bench_function(name, OneCall::Spawn(how))
            .uses(Capabilities::CHILD_PROCESS | capabilities)
            // A child would inherit the pinning.
            .unpinned()
            .shares_cpu(true)
            .tails();
    }

    // Each new instance makes one empty call, which is not timed, to show that it runs.
    let creation = |timed| Shape::Fresh {
        operations: 1,
        timed,
    };
    let case = suite.bench_function("runtime_start", OneCall::Empty);
    case.only(Only::Workers)
        .shape(creation(Phases::Opening))
        .role(Role::Creation)
        .unpinned();
    case.trial.needs.own_process = true;

    let mut group = suite.benchmark_group("enclave_create");
    group
        .only(Only::InProcess)
        .shape(creation(Phases::OpeningAndClosing))
        .role(Role::Creation)
        .unpinned();
    group.note("The enclave also loads its image and commits a stack for each CPU. The baseline commits only the heap.");
    for bytes in powers_of_four(MIB, 256 * MIB) {
        group
            .bench(OneCall::Empty)
            .size(bytes, SizeUnit::Bytes)
            .heap(Heap::Exactly(bytes));
    }
}

pub const SPAWNING: Topic = Topic::new("Spawning", spawning).with_rates(&[Rate {
    title: "spawns a second",
    stems: &["spawn_posix"],
    size: None,
}]);

pub const CREATION: Topic = Topic::new("Creation", creation);

fn spawning(results: Results) -> Vec<String> {
    let ways = [
        ("spawn_posix", "posix_spawn"),
        ("spawn_fork_exec", "fork and exec"),
        ("spawn_fork", "fork"),
    ];
    let findings = ways.into_iter().filter_map(|(stem, way)| {
        let result = results.get(stem)?;
        let time = results.time_and_ratio(result);
        Some(if result.ocalls.is_some_and(|ocalls| ocalls > 0.0) {
            format!("An OCALL to {way}, whose child runs outside, takes {time}.")
        } else {
            format!("A child process from {way} takes {time}.")
        })
    });
    findings.collect()
}

fn creation(results: Results) -> Vec<String> {
    let heaps = ends(&results.sweep("enclave_create"));
    let times = heaps
        .iter()
        .map(|result| format!("{} with {} of heap", results.time(result), size(result)));
    let enclave = list(times).map(|times| match results.kind() {
        RuntimeKind::Native => format!("Committing and freeing memory takes {times}."),
        _ => format!("Creating and destroying an enclave takes {times}."),
    });
    let runtime = results.get("runtime_start").map(|result| {
        let baseline = results
            .baseline_ns(result)
            .map(|ns| format!(" (baseline: a native process, {})", units::time(ns)));
        format!(
            "Starting the runtime takes {}{}.",
            results.time(result),
            baseline.unwrap_or_default()
        )
    });
    enclave.into_iter().chain(runtime).collect()
}
