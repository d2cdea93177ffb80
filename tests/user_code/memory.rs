//! The enclave's heap and stack, and the emulated EPC.

use std::fs;
use std::process::Stdio;

use sgx_bench_process::child::Owned;
use sgx_bench_series::trend::MIN_ROUNDS;

use crate::common::{assert_fails, inside, measure, with_library};
use crate::failures::FAILING;
use crate::support::{self, ENCLAVE};

#[test]
fn running_out_of_memory_names_the_option() {
    let dir = with_library(FAILING);
    let arguments = [
        "--library",
        "lib.a",
        "--heap",
        "1MiB",
        "--stack",
        "256KiB",
        "^(needs|fine)",
    ];
    let (_, record) = measure(&dir, &arguments, 1);
    assert_fails(inside(&record, "needs_heap"), &["--heap"]);
    assert_fails(inside(&record, "needs_stack"), &["--stack"]);
    assert_eq!(inside(&record, "fine")["status"], "ok");
    let settings = &record["runtimes"][1]["settings"];
    assert_eq!(
        (&settings["heap_bytes"], &settings["stack_bytes"]),
        (&(1 << 20).into(), &(256 << 10).into())
    );
}

#[test]
fn an_emulated_epc_counts_the_faults_of_a_users_benchmark() {
    if ENCLAVE != "sim-builtin" {
        return support::skipped("only sim-builtin emulates an EPC");
    }
    let dir = with_library(include_str!("sources/pages.c"));
    for (epc, faults) in [("1MiB", 0.98..1.02), ("16MiB", 0.0..0.001)] {
        let (_, record) = measure(
            &dir,
            &["--library", "lib.a", "--emulated-epc", epc, "^walks"],
            0,
        );
        for name in [
            "walks_heap",
            "walks_fresh",
            "walks_statics",
            "walks_stack",
            "walks_code",
        ] {
            let counted = inside(&record, name)["faults"].as_f64().unwrap();
            let pages = if name == "walks_stack" { 1024.0 } else { 1.0 };
            assert!(
                faults.contains(&(counted / pages)),
                "{name} in {epc}: {counted}"
            );
        }
    }
}

#[test]
fn memory_that_is_only_read_takes_faults_too() {
    if ENCLAVE != "sim-builtin" {
        return support::skipped("only sim-builtin emulates an EPC");
    }
    let dir = with_library(include_str!("sources/pages.c"));
    let (_, record) = measure(
        &dir,
        &["--library", "lib.a", "--emulated-epc", "2MiB", "^reads"],
        0,
    );
    for name in ["reads_constants", "reads_zeros"] {
        let result = inside(&record, name);
        assert!(
            (0.4..0.65).contains(&result["faults"].as_f64().unwrap()),
            "{result}"
        );
        assert!(
            result["working_set_bytes"].as_u64() > Some(7 << 19),
            "{result}"
        );
    }
}

#[test]
fn memory_that_the_operations_leave_alone_is_not_priced() {
    let dir = with_library(include_str!("sources/pages.c"));
    let (_, record) = measure(&dir, &["--library", "lib.a", "^uses"], 0);
    let mib = |name, field| {
        inside(&record, name)[field]
            .as_u64()
            .map(|bytes| bytes >> 20)
    };
    assert_eq!(mib("uses_little", "touched_bytes"), Some(0));
    assert_eq!(mib("uses_all_slowly", "touched_bytes"), None);
    assert!(mib("uses_little", "working_set_bytes") >= Some(64));
}

#[test]
fn a_heap_that_cannot_hold_the_input_names_the_option() {
    let dir = with_library(include_str!("sources/boundary.c"));
    let (_, record) = measure(
        &dir,
        &["--library", "lib.a", "--heap", "1MiB", "^request/.*1048576"],
        1,
    );
    assert_fails(inside(&record, "request/1048576"), &["Raise --heap"]);
}

#[test]
fn memory_that_the_set_up_leaves_untouched_is_touched_before_the_timing() {
    let dir = with_library(
        "#include <stdlib.h>\n#include \"sgx_bench.h\"\n\
         static void *zeros(void) { return calloc(64, 1 << 20); }\n\
         static uint64_t count(void *table) { return ((char *)table)[random() % (64 << 20)]++; }\n\
         SGX_BENCH(counts, zeros, count);",
    );
    let (_, record) = measure(&dir, &["--library", "lib.a", "^counts"], 0);
    let counts = inside(&record, "counts");
    assert!(
        counts["working_set_bytes"].as_u64() > Some(63 << 20),
        "{counts}"
    );
    assert!(counts["native_faults"].as_f64().unwrap() < 0.01, "{counts}");
}

#[test]
fn the_heap_follows_the_memory_that_is_used() {
    if ENCLAVE != "sim-builtin" {
        return support::skipped("only sim-builtin gives reserved address space no memory");
    }
    let dir = with_library(include_str!("sources/pages.c"));
    let (_, record) = measure(
        &dir,
        &["--library", "lib.a", "^(reserves|sets_errno|grows|churns)"],
        0,
    );
    assert!(
        record["runtimes"][1]["settings"]["heap_bytes"]
            .as_u64()
            .unwrap()
            < 2 << 30
    );
    assert!(
        inside(&record, "reserves")["notes"]
            .to_string()
            .contains("address space")
    );
    assert!(
        inside(&record, "churns")["notes"]
            .to_string()
            .contains("gives 1 MiB of memory back")
    );
}

#[test]
fn a_soak_in_one_enclave_finds_a_planted_leak() {
    let dir = with_library(
        "#include <stdlib.h>\n#include \"sgx_bench.h\"\n\
         static void *never_freed(void) { return malloc(200 << 10); }\n\
         static uint64_t step(void *state) { return 0; }\n\
         SGX_BENCH(leaks, never_freed, step);",
    );
    let mut soak = dir.command(&[
        "soak",
        "--library",
        "lib.a",
        "--keep-enclave",
        "--heap",
        "64MiB",
    ]);
    soak.args(["--duration", "1h", "--log", "soak.log"]);
    let soak = Owned::spawn(soak.stdout(Stdio::null()).stderr(Stdio::null())).unwrap();
    // A loaded machine takes longer for a round, so the soak is ended by its rounds and not by time.
    let logged = || fs::read_to_string(dir.path("soak.log")).unwrap_or_default();
    support::eventually("enough rounds for a verdict", || {
        logged().matches("leaks/").count() > MIN_ROUNDS + 2
    });
    drop(soak);
    let verdict = dir.run(&["trend", "soak.log"]).exits(1).out;
    assert!(verdict.contains("leak of"), "{verdict}");
}
