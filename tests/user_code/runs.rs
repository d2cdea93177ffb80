//! What works.

use std::fs;

use crate::common::{
    self, assert_fails, call, inside, library, measure, package, shared, with_library,
};
use crate::support::{ENCLAVE, TestDir, result};

const WORKING: &str = include_str!("sources/working.c");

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
    assert_eq!(call(talks, "write")["callers"][0], "talks");
    assert_eq!(inside(&record, "formats")["calls"], serde_json::json!([]));

    let (small, large) = (
        inside(&record, "holds/4096"),
        inside(&record, "holds/25165824"),
    );
    assert_eq!(large["ecalls"], 1.0 / 16.0);
    assert!((23 << 20..27 << 20).contains(&large["working_set_bytes"].as_u64().unwrap()));
    assert!(small["working_set_bytes"].as_u64().unwrap() < 3 << 20);

    if ENCLAVE != "sim-intel" {
        dir.run(&["audit", "image.so"]).exits(0);
    }
    dir.run(&["compare", "run.json", "run.json"]).exits(0);
    let code = |record: &serde_json::Value| record["runtimes"][0]["settings"]["own_code"].clone();
    let (_, again) = measure(&dir, &["--library", "lib.a", "^talks/native"], 0);
    assert!(code(&record).is_string() && code(&record) == code(&again));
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
fn cpp_code_gets_its_runtime_and_readable_names() {
    let dir = TestDir::new();
    library(&dir, "lib.a", "-fPIC", &[]);
    fs::write(dir.path("shop.cpp"), include_str!("sources/shop.cpp")).unwrap();
    let build = ["-c", "c++ -O2 -fPIC -c shop.cpp && ar rcs lib.a shop.o"];
    crate::support::Ran::from(
        std::process::Command::new("sh")
            .args(build)
            .current_dir(dir.path("")),
    )
    .exits(0);
    let (_, record) = measure(&dir, &["--library", "lib.a", "--family", "own"], 0);
    assert_eq!(inside(&record, "streams")["status"], "ok");
    let callers = call(inside(&record, "stamps"), "clock_gettime")["callers"].to_string();
    assert!(callers.contains("shop::Order::stamp"), "{callers}");
}

#[test]
fn code_that_a_smaller_c_library_got_wrong_runs() {
    let names = [
        "long-strings",
        "high-bytes",
        "imported-variable",
        "maths",
        "shared-static",
        "environment",
    ];
    let Some(sources) = names
        .iter()
        .map(|name| shared(&format!("data/own-code/{name}.c")))
        .collect::<Option<Vec<_>>>()
    else {
        return;
    };
    let dir = TestDir::new();
    library(
        &dir,
        "lib.a",
        "-fPIC",
        &sources.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    let (_, record) = measure(&dir, &["--library", "lib.a", "--family", "own"], 0);
    // Work that differs a hundredfold between the sides shows through any noise.
    for name in [
        "count_words",
        "powers",
        "a_raises",
        "c_raises",
        "trace_if_asked",
    ] {
        let ratio = inside(&record, name)["ratio"]["value"].as_f64().unwrap();
        assert!((0.1..10.0).contains(&ratio), "{name}: {ratio}");
    }
    let native = |name| {
        result(&record, &format!("{name}/native"))["best_ns"]
            .as_f64()
            .unwrap()
    };
    assert!(native("b_expects_a_fresh_start") * 50.0 < native("a_raises"));
}

#[test]
fn a_library_that_was_built_with_the_first_header_runs() {
    let dir = TestDir::new();
    let source = "#include <stdint.h>\n\
        static uint64_t step(void *state) { return 7; }\n\
        const struct { uint64_t words[37]; void *functions[6]; } sgx_bench_entry_old = {{1, 64, 4, 1}, {0, 0, step}};";
    library(&dir, "lib.a", "-fPIC", &[source]);
    let (_, record) = measure(&dir, &["--library", "lib.a", "^old"], 0);
    let old = inside(&record, "old");
    assert_eq!(
        (&old["ecalls"], &old["bytes_may_cross"]),
        (&0.25.into(), &64.0.into())
    );
}

#[test]
fn rust_code_runs_with_the_stock_std_whether_panics_unwind_or_abort() {
    for profile in ["", "[profile.release]\npanic = \"abort\"\nlto = true\n"] {
        let dir = TestDir::new();
        package(&dir, "mine", profile);
        common::run(&dir, &["init", "mine"]).exits(0);
        fs::write(
            dir.path("mine/examples/enclave.rs"),
            include_str!("sources/benchmarks.rs"),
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
        assert_eq!(copies["bytes_in"], 4096.0);
        let callers = call(talks, "clock_gettime")["callers"].to_string();
        assert!(
            callers.contains("now") && !callers.contains("sgx_bench"),
            "{callers}"
        );

        assert_fails(
            result(&record, "panics/native"),
            &["on both sides", "enclave.rs"],
        );
        assert_fails(inside(&record, "panics_inside"), &["only in the enclave"]);
        assert_fails(
            inside(&record, "reads_file"),
            &["/etc/passwd", "enclave::load_settings"],
        );
        assert_eq!(inside(&record, "starts_thread")["status"], "skipped");
        assert_eq!(result(&record, "starts_thread/native")["status"], "ok");
    }
}
