//! The suite's questions and findings, on records of planted values.

#[allow(dead_code)]
#[path = "../crates/report/tests/all/common/planted.rs"]
mod planted;
mod support;

use planted::*;
use sgx_bench_record::{Measurement, Ratio, Record};
use support::TestDir;

fn export(record: &Record, format: &str) -> String {
    let dir = TestDir::new();
    record.write(&dir.path("run.json")).unwrap();
    dir.run(&["export", "run.json", "--format", format])
        .exits(0)
        .out
}

fn page(record: &Record) -> String {
    let dir = TestDir::new();
    record.write(&dir.path("run.json")).unwrap();
    dir.run(&["report", "run.json", "--out", "."]).exits(0);
    std::fs::read_to_string(dir.path("index.html")).unwrap()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(squeezed(text).contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn the_terminal_the_report_and_markdown_give_the_same_answers() {
    let record = full("hw", 2000.0);
    for text in [
        export(&record, "text"),
        page(&record),
        export(&record, "markdown"),
    ] {
        assert_has(
            &text,
            &[
                "Empty ECALL",
                "Creating an enclave, 256 MiB",
                "ring is faster than OpenSSL at P-256 keys (2.0×), Ed25519 keys (2.0×),",
                "OpenSSL is within 5% of native from 4 operations in each ECALL, and not at 1 (ratio 1.02",
                "A pipe is within 10% of native from writes of 64 KiB (ratio 1.06",
                "Random access has its EPC knee between 64 MiB and 256 MiB",
            ],
        );
    }
}

#[test]
fn advice_for_a_simulator_rests_on_estimates_whatever_its_own_calls_cost() {
    for ecall_ns in [200.0, 900.0] {
        let mut record = full("sim-builtin", ecall_ns);
        record
            .results
            .extend(pair("ecall_switchless/RT", "sim-builtin", 80.0, 1.0));
        assert_has(
            &export(&record, "text"),
            &[
                &format!("Empty ECALL 2.00 ns {ecall_ns} ns ~3.8–9.5 µs ECALLs"),
                "an ECALL makes a signature with OpenSSL an estimated 15–50% slower. With 10 operations",
                "On hardware a pipe is not cheap in writes of up to 128 KiB",
                "a switchless ECALL takes an estimated 250–760 ns in place of 2.1–6.9 µs",
                "A simulator has no EPC",
                "not hardware costs: sim-builtin.",
            ],
        );
    }
}

#[test]
fn estimates_stand_beside_simulated_times_only_and_stay_out_of_the_data() {
    let simulated = full("sim-builtin", 200.0);
    for format in ["text", "markdown"] {
        assert_has(&export(&simulated, format), &["3.8–9.5 µs", "est. on SGX"]);
        assert!(!export(&full("hw", 2000.0), format).contains("est. "));
    }
    for format in ["csv", "bencher", "github"] {
        assert!(!export(&simulated, format).contains("3800"));
    }
}

#[test]
fn a_users_benchmark_does_not_get_the_findings_of_its_namesake() {
    let names = [
        "pipe_write",
        "enclave_create",
        "spawn_posix",
        "p256_sign/ring",
        "epc_touch/random",
    ];
    let mut results = Vec::from_iter(
        names
            .iter()
            .flat_map(|name| user_code(name, "hw", 700.0, 2000.0)),
    );
    for result in &mut results {
        (result.benchmark.size, result.counts.ocalls) = (Some(64), Some(1.0));
    }
    let text = export(&record(results), "markdown");
    for finding in [
        "Findings for",
        "Creating an enclave",
        "Spawning",
        "side by side",
    ] {
        assert!(!text.contains(finding), "{text}");
    }
}

#[test]
fn the_report_opens_with_the_overview_and_draws_a_users_parts_first() {
    let mut record = full("sim-builtin", 200.0);
    let suite = page(&record);
    let opening = suite.split("<section").nth(1).unwrap();
    assert_has(opening, &["<table>", "Empty ECALL", "~3.8–9.5 µs"]);
    assert_eq!(opening.matches("class=\"rows\"").count(), 1);

    record
        .results
        .extend(user_code("lookup", "sim-builtin", 1000.0, 200.0));
    let page = page(&record);
    let section = &page[page.find("id=\"estimates\"").unwrap()..];
    assert_has(
        section.split("<div class=\"row\">").nth(1).unwrap(),
        &[
            "lookup/",
            "x=\"0.00%\" width=\"14.4",
            "<title>transitions 3.8–9.5 µs</title>",
        ],
    );
}

#[test]
fn estimate_takes_a_built_in_profile_or_a_hardware_record_and_nothing_else() {
    let dir = TestDir::new();
    full("sim-builtin", 200.0)
        .write(&dir.path("sim.json"))
        .unwrap();
    full("hw", 2000.0).write(&dir.path("hw.json")).unwrap();
    let estimate = |on| dir.run(&["estimate", "sim.json", "--on", on]);
    assert_has(
        &estimate("client").exits(0).out,
        &["~2.1–6.9 µs", "--emulated-epc 93MiB"],
    );
    assert_has(
        &estimate("hw.json").exits(0).out,
        &["~1.8–3.0 µs", "Estimate against measurement"],
    );
    assert_has(
        &estimate("sim.json").exits(2).err,
        &["not a hardware record"],
    );
    assert_has(
        &estimate("sever").exits(2).err,
        &["client, server or a hardware record"],
    );
}

#[test]
fn a_limit_counts_as_met_only_where_it_stays_met() {
    let mut record = full("hw", 2000.0);
    let doubtful = Ratio {
        value: 1.09,
        low: 1.0,
        high: 1.2,
    };
    result(&mut record, "pipe_write/hw/32").pairing.ratio = Some(ratio(1.0));
    result(&mut record, "pipe_write/hw/65536").pairing.ratio = Some(doubtful);
    result(&mut record, "p256_sign_batch/ring/hw/1024")
        .pairing
        .ratio = Some(ratio(1.2));
    assert_has(
        &export(&record, "text"),
        &[
            "from writes of 64 KiB (ratio 1.1 [1.0, 1.2], too close to be sure)",
            "ring is not within 5% of native at the largest batch measured, 1024",
        ],
    );
}

#[test]
fn findings_do_without_the_batch_sweep_and_without_paired_libraries() {
    let mut record = full("hw", 2000.0);
    record
        .results
        .retain(|result| !result.id.starts_with("p256_sign_batch/"));
    record
        .results
        .iter_mut()
        .for_each(|result| result.pairing.versus = None);
    let text = export(&record, "text");
    assert_has(
        &text,
        &["ring is within 5% of native from 64 operations in each ECALL"],
    );
    assert!(!text.contains("is faster than"));
}

#[test]
fn the_store_bypass_finding_is_a_whole_sentence() {
    let results = [("plain", 7.612), ("unrolled", 1.444)].map(|(variant, ratio)| {
        with(
            timed(&format!("store_bypass/{variant}/RT"), "hw", 1e3),
            |it| it.times.store_bypass_ratio = Some(ratio),
        )
    });
    assert_has(
        &export(&record(results.into()), "text"),
        &["makes a simple histogram 7.6 times slower here, and an unrolled one 44% slower."],
    );
}

#[test]
fn the_libraries_table_has_the_four_combinations() {
    let record = full("hw", 2000.0);
    assert_has(
        &export(&record, "text"),
        &["p256_sign op/s vs native vs OpenSSL minimum maximum \
         OpenSSL, native 50,000 - - 18.0 µs 600 µs \
         OpenSSL, hw (hardware) 45,500 +10% - 19.8 µs 660 µs \
         ring, native 100,000 - -50.0% 9.00 µs 300 µs \
         ring, hw (hardware) 83,300 +20% -50.0% 10.8 µs 360 µs"],
    );
    assert_has(
        &export(&record, "markdown"),
        &["| ring, hw (hardware) | 83,300 | +20% | -50.0% | 10.8 µs | 360 µs |"],
    );
}

fn steady_write(runtime: &str, factor: f64) -> [Measurement; 2] {
    let both = pair("pipe_write/steady/RT/16", runtime, 160.0, factor);
    both.map(|result| with(result, |it| it.benchmark.bytes_per_operation = Some(16)))
}

#[test]
fn a_column_of_runtimes_shows_one_benchmark_for_all() {
    let mut record = full("occlum-hw", 2000.0);
    let others = full("gramine-sgx", 8000.0).results.into_iter();
    record
        .results
        .extend(others.filter(|result| !result.runtime.is_native()));
    record.results.extend(steady_write("occlum-hw", 2.0));
    assert_has(
        &export(&record, "text"),
        &["occlum-hw (hardware) 5.91 11.8 23.4 2,490 gramine-sgx (hardware) 1.84 3.67 7.33 2,450"],
    );
    record
        .results
        .push(steady_write("gramine-sgx", 4.0)[1].clone());
    assert_has(
        &export(&record, "markdown"),
        &["| gramine-sgx (hardware) | 25.0 | 3.67 | 7.33 | 2,450 |"],
    );
}
