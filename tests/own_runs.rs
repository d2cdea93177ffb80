//! Measuring a user's own code: what works, and what fails alone.

mod own;
mod support;

use std::fs;
use std::process::Stdio;

use sgx_bench_process::process::Owned;
use sgx_bench_series::trend::MIN_ROUNDS;

use own::{assert_fails, inside, library, measure, package};
use support::{ENCLAVE, TestDir, result};

const WORKING: &str = include_str!("own/working.c");
const FAILING: &str = include_str!("own/failing.c");

fn with_library(source: &str) -> TestDir {
    let dir = TestDir::new();
    library(&dir, "lib.a", "-fPIC -fno-builtin", &[source]);
    dir
}

#[test]
fn c_code_gives_the_native_answers_and_is_a_full_benchmark() {
    let dir = with_library(WORKING);
    let (ran, record) = measure(&dir, &["--library", "lib.a", "--save-image", "image.so"], 0);
    assert!(!(ran.out + &ran.err).contains("a line from the benchmark"));
    assert!(!ran.err.contains("CPUID"), "{}", ran.err);

    let results = record["results"].as_array().unwrap();
    let others = results.iter().filter(|result| result["family"] != "own");
    let mut roles: Vec<_> = others
        .map(|result| result["role"].as_str().unwrap())
        .collect();
    roles.dedup();
    assert_eq!(roles, ["control", "empty-ecall", "empty-ocall"]);
    assert!(results.iter().all(|result| result["status"] == "ok"));

    let talks = inside(&record, "talks");
    assert_eq!(
        (&talks["ecalls"], &talks["ocalls"]),
        (&1.0.into(), &2.0.into())
    );
    assert_eq!(talks["twin"], "talks/native");
    assert_eq!(talks["rounds"].as_array().unwrap().len(), 10);
    assert!(talks["ratio"]["value"].is_f64() && talks["tails"]["min_ns"].is_f64());
    assert!(
        inside(&record, "strings")["notes"]
            .to_string()
            .contains("memcmp")
    );

    let (small, large) = (
        inside(&record, "holds/4096"),
        inside(&record, "holds/25165824"),
    );
    assert_eq!(large["ecalls"], 1.0 / 16.0);
    assert!((23 << 20..27 << 20).contains(&large["working_set_bytes"].as_u64().unwrap()));
    assert!(small["working_set_bytes"].as_u64().unwrap() < 3 << 20);

    let audit = dir.run(&["audit", "image.so"]).out;
    for function in ["leaves", "features", "__cpu_indicator_init"] {
        assert!(!audit.contains(function), "{audit}");
    }
    dir.run(&["compare", "run.json", "run.json"]).exits(0);
    assert_eq!(dir.processes(), [""; 0]);
}

#[test]
fn fortified_c_code_works_too() {
    let dir = TestDir::new();
    library(
        &dir,
        "lib.a",
        "-fPIC -D_FORTIFY_SOURCE=2 -fstack-protector-all",
        &[WORKING],
    );
    let filter = "^(formats|strings|runtime|talks)/";
    measure(&dir, &["--library", "lib.a", filter], 0);
}

#[test]
fn misbehaving_c_code_fails_alone_and_says_why() {
    let dir = with_library(FAILING);
    let (ran, record) = measure(&dir, &["--library", "lib.a", "--family", "own", "^[^l]"], 1);
    assert!(!(ran.out + &ran.err).contains('\x1b'));
    for name in ["fine", "needs_heap", "needs_stack"] {
        assert_eq!(inside(&record, name)["status"], "ok", "{name}");
    }
    for (name, word) in [
        ("crashes", "SIGSEGV"),
        ("exits", "exit(0)"),
        ("aborts", "last words"),
    ] {
        assert_fails(result(&record, &format!("{name}/native")), &[word]);
        assert_fails(inside(&record, name), &["natively", word]);
    }
    for (name, words) in [
        ("crashes_inside", &["crashed"][..]),
        ("differs", &["wrong answer", "111", "222"]),
        (
            "reads_file",
            &["`reads_file`", "`open`", "`load_settings`", "no files"],
        ),
        ("opens_socket", &["`socket`", "no sockets"]),
        ("starts_thread", &["`pthread_create`", "threads"]),
    ] {
        assert_eq!(
            result(&record, &format!("{name}/native"))["status"],
            "ok",
            "{name}"
        );
        assert_fails(inside(&record, name), words);
    }
}

#[test]
fn an_endless_loop_fails_at_the_timeout() {
    let dir = with_library(FAILING);
    let (_, record) = measure(
        &dir,
        &["--library", "lib.a", "--timeout", "3s", "^loops/"],
        1,
    );
    assert_fails(inside(&record, "loops"), &["--timeout"]);
    assert_eq!(dir.processes(), [""; 0]);
}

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
    let dir = with_library(
        "#include <stdlib.h>\n#include <string.h>\n#include \"sgx_bench.h\"\n\
         static void *fill(uint64_t size) { return memset(malloc(size), 1, size); }\n\
         static uint64_t next(void *pages) { static unsigned n; return ((char *)pages)[n++ % 1024 * 4096]; }\n\
         SGX_BENCH_WITH(walk, .setup_sized = fill, .step = next, SGX_BENCH_SIZES(4 << 20));",
    );
    for (epc, faults) in [("1MiB", 0.99..1.01), ("16MiB", 0.0..0.01)] {
        let (_, record) = measure(
            &dir,
            &["--library", "lib.a", "--emulated-epc", epc, "^walk"],
            0,
        );
        let counted = inside(&record, "walk/4194304")["faults"].as_f64().unwrap();
        assert!(faults.contains(&counted), "{epc}: {counted}");
    }
}

#[test]
fn workers_list_soak_and_flamegraphs_take_a_library() {
    let dir = with_library(WORKING);
    let listed = dir
        .run(&["list", "--library", "lib.a", "holds"])
        .exits(0)
        .out;
    assert!(
        listed.contains(&format!("holds/{ENCLAVE}/4096\n")),
        "{listed}"
    );

    let (_, record) = measure(
        &dir,
        &[
            "--library",
            "lib.a",
            "--wrap",
            "plain=env",
            "^(runtime|talks)/plain",
        ],
        0,
    );
    assert_eq!(
        result(&record, "talks/plain")["twin"],
        "talks/native-worker"
    );

    let soak = [
        "soak",
        "--library",
        "lib.a",
        "--duration",
        "1s",
        "--log",
        "soak.log",
        "^runtime",
    ];
    dir.run(&soak).exits(0);
    assert!(
        fs::read_to_string(dir.path("soak.log"))
            .unwrap()
            .contains(&format!("runtime/{ENCLAVE}"))
    );

    let profile = [
        "run",
        "--library",
        "lib.a",
        "--profile-time",
        "1",
        "--out",
        "out",
        "^strings",
    ];
    let written = dir.run(&profile).exits(0).out;
    let graphs: Vec<_> = written
        .split_whitespace()
        .filter(|word| word.ends_with(".svg"))
        .collect();
    assert_eq!(
        graphs.len(),
        if ENCLAVE == "sim-builtin" { 2 } else { 1 },
        "{written}"
    );
    for graph in graphs {
        assert!(
            fs::read_to_string(dir.path(graph))
                .unwrap()
                .contains("<title>strings ("),
            "{graph}"
        );
    }
}

#[test]
fn a_soak_in_one_enclave_finds_a_planted_leak() {
    let dir = with_library(
        "#include <stdlib.h>\n#include \"sgx_bench.h\"\n\
         static void *never_freed(void) { return malloc(16 << 10); }\n\
         static uint64_t step(void *state) { return 0; }\n\
         SGX_BENCH(leaks, never_freed, step);",
    );
    let mut soak = dir.command(&["soak", "--library", "lib.a", "--keep-enclave"]);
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

#[test]
fn rust_code_runs_with_the_stock_std_whether_panics_unwind_or_abort() {
    for profile in ["", "[profile.release]\npanic = \"abort\"\nlto = true\n"] {
        let dir = TestDir::new();
        package(&dir, "mine", profile);
        own::run(&dir, &["init", "mine"]).exits(0);
        fs::write(
            dir.path("mine/examples/enclave.rs"),
            include_str!("own/benchmarks.rs"),
        )
        .unwrap();
        let (_, record) = measure(&dir, &["--crate", "mine", "--family", "own"], 1);

        assert_eq!(inside(&record, "standard_library")["status"], "ok");
        let talks = inside(&record, "talks");
        assert_eq!(
            (&talks["ecalls"], &talks["ocalls"]),
            (&0.25.into(), &2.0.into())
        );
        let copies = inside(&record, "copies/4096");
        assert_eq!(copies["bytes_per_operation"], 4096);
        assert!(copies["notes"].to_string().contains("1 malloc"), "{copies}");

        assert_fails(
            result(&record, "panics/native"),
            &["on both sides", "enclave.rs"],
        );
        assert_fails(inside(&record, "panics_inside"), &["only in the enclave"]);
        assert_fails(
            inside(&record, "reads_file"),
            &["`open64`", "enclave::load_settings"],
        );
        assert_fails(
            inside(&record, "starts_thread"),
            &["`starts_thread`", "`pthread_create`"],
        );
    }
}
