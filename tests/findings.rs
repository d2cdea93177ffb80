//! The families' findings and tables, on records of planted values.

#[allow(dead_code)]
#[path = "../crates/report/tests/common/planted.rs"]
mod planted;
mod support;

use planted::*;
use sgx_bench_record::{Measurement, Ratio, Record, Status};
use support::TestDir;

fn export(record: &Record, format: &str) -> String {
    let dir = TestDir::new();
    record.write(&dir.path("run.json")).unwrap();
    dir.run(&["export", "run.json", "--format", format])
        .exits(0)
        .out
}

/// The summary, which is checked to fit 30 lines.
fn summary(record: &Record) -> String {
    let text = export(record, "text");
    let summary = &text[text.rfind("\nSummary").unwrap() + 1..];
    assert!(summary.lines().count() <= 30, "{summary}");
    summary.to_owned()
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
fn the_summary_the_report_and_markdown_give_the_same_answers() {
    let (record, dir) = (full("hw", 2000.0), TestDir::new());
    record.write(&dir.path("run.json")).unwrap();
    dir.run(&["report", "run.json", "--out", "."]).exits(0);
    let page = std::fs::read_to_string(dir.path("index.html")).unwrap();
    for text in [summary(&record), page, export(&record, "markdown")] {
        assert_has(
            &text,
            &[
                "An empty ECALL takes 2.00 µs and an empty OCALL 2.00 µs (a function call: 2.00 ns).",
                "In key creation, ring is faster than OpenSSL at P-256 (2.00×), Ed25519 (2.00×) and",
                "OpenSSL is within 5% of native from 4 operations an ECALL, and not at 1 (ratio 1.025",
                "ring is within 5% of native from 4 operations an ECALL",
                "A pipe moves 5.91 MB/s in writes of 16 B (3.82× native time)",
                "A pipe is within 10% of native from writes of 64 KiB (ratio 1.060",
                "takes 402 µs (1.00× native time)",
                "an enclave takes 1.57 ms with 1 MiB of heap and 403 ms with 256 MiB of heap",
                "Random access has its EPC knee between 64 MiB and 256 MiB",
            ],
        );
    }
}

#[test]
fn advice_for_a_simulator_rests_on_estimates_whatever_its_own_calls_cost() {
    for ecall_ns in [200.0, 900.0] {
        let summary = summary(&full("sim-builtin", ecall_ns));
        assert_has(
            &summary,
            &[
                &format!("An empty ECALL takes {ecall_ns} ns [est. ~3.8–9.5 µs]"),
                "an ECALL adds an estimated 15–50% to a signature with OpenSSL and 29–100% with ring",
                "Batches of 20 bring that under 5%.",
                "On hardware a pipe is not cheap even in writes of 128 KiB",
                "a switchless ECALL takes an estimated 250–760 ns in place of 2.1–6.9 µs",
                "A simulator has no EPC",
                "not hardware costs: sim-builtin. \"est.\" is an estimate for SGX hardware",
            ],
        );
        assert!(
            !squeezed(&summary).contains("without batching"),
            "{summary}"
        );
    }
}

#[test]
fn estimates_stand_beside_simulated_times_only_and_stay_out_of_the_data() {
    let simulated = full("sim-builtin", 200.0);
    for format in ["text", "markdown"] {
        assert_has(&export(&simulated, format), &["3.8–9.5 µs"]);
        assert!(!export(&full("hw", 2000.0), format).contains("est. "));
    }
    assert_has(
        &export(&simulated, "text"),
        &["est. on SGX", "est. vs native"],
    );
    for format in ["csv", "bencher", "github"] {
        assert!(!export(&simulated, format).contains("3800"));
    }
}

fn own(
    name: &str,
    runtime: &str,
    native_ns: f64,
    factor: f64,
    bypass_ratio: f64,
) -> [Measurement; 2] {
    pair(&format!("{name}/RT"), runtime, native_ns, factor).map(|result| Measurement {
        family: Some("own".into()),
        bytes_in: Some(0.0),
        working_set_bytes: Some(4096),
        store_bypass_ratio: Some(bypass_ratio),
        ..result
    })
}

fn own_run(runtime: &str, ecall_ns: f64, benchmarks: &[(&str, f64, f64)]) -> Record {
    let mut record = full(runtime, ecall_ns);
    record
        .results
        .retain(|result| result.id.starts_with("ecall_empty/"));
    for &(name, native_ns, bypass_ratio) in benchmarks {
        let factor = 1.0 + ecall_ns / native_ns;
        record
            .results
            .extend(own(name, runtime, native_ns, factor, bypass_ratio));
    }
    record
}

#[test]
fn a_users_benchmarks_get_advice_from_estimates_or_from_hardware() {
    let benchmarks = [("compress", 1e6, 4.0), ("lookup", 1000.0, 1.0)];
    let simulated = summary(&own_run("sim-builtin", 200.0, &benchmarks));
    assert_has(
        &simulated,
        &[
            "Your code lookup takes 1.20 µs (1.20× native time) [est. ~4.8–11 µs].",
            "the largest part is transitions. The ECALL adds an estimated 290–1000%.",
            "switchless calls would pay. compress takes",
            "the largest part is probably store bypass.",
            "It needs neither batching nor switchless calls.",
        ],
    );
    assert_has(
        &summary(&own_run("hw", 2000.0, &benchmarks)),
        &["The ECALL adds 200%. Batches of 40 bring that under 5%"],
    );
}

#[test]
fn many_own_benchmarks_all_get_their_figure_before_any_advice() {
    let names: Vec<String> = (10..28).map(|number| format!("job{number}")).collect();
    let benchmarks: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), 1000.0, 1.0))
        .collect();
    let summary = summary(&own_run("sim-builtin", 200.0, &benchmarks));
    assert_eq!(
        summary.matches("[est. ~4.8–11 µs]").count(),
        names.len(),
        "{summary}"
    );
}

#[test]
fn the_report_draws_the_parts_of_own_benchmarks_first() {
    let (mut record, dir) = (full("sim-builtin", 200.0), TestDir::new());
    record
        .results
        .extend(own("lookup", "sim-builtin", 1000.0, 1.2, 1.0));
    record.write(&dir.path("run.json")).unwrap();
    dir.run(&["report", "run.json", "--out", "."]).exits(0);
    let page = std::fs::read_to_string(dir.path("index.html")).unwrap();
    let section = &page[page.find("id=\"estimates\"").unwrap()..];
    let first_row = section.split("<div class=\"row\">").nth(1).unwrap();
    assert_has(
        first_row,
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
    result(&mut record, "pipe_write/hw/32").ratio = Some(ratio(1.0));
    result(&mut record, "pipe_write/hw/65536").ratio = Some(Ratio {
        value: 1.09,
        low: 1.0,
        high: 1.2,
    });
    result(&mut record, "p256_sign_batch/ring/hw/1024").ratio = Some(ratio(1.2));
    assert_has(
        &summary(&record),
        &[
            "from writes of 64 KiB (ratio 1.090 [1.000, 1.200], too close to be sure)",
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
        .for_each(|result| result.versus = None);
    assert_has(
        &summary(&record),
        &[
            "ring is within 5% of native from 64 operations an ECALL",
            "not paired at P-256 (OpenSSL 22.0 µs, ring 12.0 µs)",
        ],
    );
}

fn steady_write(runtime: &str, factor: f64) -> [Measurement; 2] {
    pair("pipe_write/steady/RT/16", runtime, 160.0, factor).map(|result| Measurement {
        bytes_per_operation: Some(16),
        ..result
    })
}

#[test]
fn pipe_findings_rest_on_the_steady_variant_where_it_was_measured() {
    let mut record = full("hw", 2000.0);
    record.results.extend(steady_write("hw", 2.0));
    assert_has(
        &summary(&record),
        &["50.0 MB/s in writes of 16 B (2.00× native time), with the reader on the same CPU"],
    );
}

fn of_runtimes(runtimes: &[&str]) -> Record {
    let mut record = full(runtimes[0], 2000.0);
    for runtime in &runtimes[1..] {
        let results = full(runtime, 8000.0).results.into_iter();
        record
            .results
            .extend(results.filter(|result| result.runtime == *runtime));
    }
    record
}

#[test]
fn several_runtimes_share_the_thirty_lines() {
    let two = summary(&of_runtimes(&["hw", "gramine-sgx"]));
    for runtime in ["hw", "gramine-sgx"] {
        for start in [
            "An empty ECALL",
            "In key creation",
            "A pipe moves",
            "An OCALL",
            "Creating",
            "Random access",
        ] {
            assert_has(&two, &[&format!("{runtime}: {start}")]);
        }
    }
    let mut many = of_runtimes(&[
        "sim-builtin",
        "gramine-direct",
        "gramine-sgx",
        "occlum-hw",
        "wamr",
    ]);
    many.complete = false;
    many.results
        .push(unmeasured("x/RT", "wamr", Status::Failed, "wrong answer"));
    assert_has(
        &summary(&many),
        &["more findings", "incomplete", "1 benchmark FAILED"],
    );
    assert!(!summary(&hostile()).contains('\u{1b}'));
}

#[test]
fn a_users_benchmarks_come_first() {
    let mut record = full("hw", 2000.0);
    let own = pair("sign_token/RT", "hw", 1000.0, 3.0);
    record.results.extend(own.map(|result| Measurement {
        family: Some("own".into()),
        ..result
    }));
    let summary = summary(&record);
    assert_has(
        summary.lines().nth(1).unwrap(),
        &["sign_token takes 3.00 µs (3.00× native time)."],
    );
}

#[test]
fn the_libraries_table_has_the_four_combinations() {
    let mut record = full("hw", 2000.0);
    result(&mut record, "p256_sign/ring/hw")
        .tails
        .as_mut()
        .unwrap()
        .mean_ns = Some(13_000.0);
    assert_has(
        &export(&record, "text"),
        &[
            "p256_sign op/s vs native vs OpenSSL average minimum maximum \
         OpenSSL, native 50000 - - - 18.0 µs 600 µs \
         OpenSSL, hw (hardware) 45455 +10.0% - - 19.8 µs 660 µs \
         ring, native 100000 - -50.0% - 9.00 µs 300 µs \
         ring, hw (hardware) 83333 +20.0% -50.0% 13.0 µs 10.8 µs 360 µs",
        ],
    );
    assert_has(
        &export(&record, "markdown"),
        &["| ring, hw (hardware) | 83333 | +20.0% | -50.0% | 13.0 µs | 10.8 µs | 360 µs |"],
    );
}

#[test]
fn a_column_of_runtimes_shows_one_benchmark_for_all() {
    let mut record = of_runtimes(&["occlum-hw", "gramine-sgx"]);
    record.results.extend(steady_write("occlum-hw", 2.0));
    assert_has(
        &export(&record, "text"),
        &["occlum-hw (hardware) 5.91 11.8 23.4 2488 gramine-sgx (hardware) 1.84 3.67 7.33 2451"],
    );
    record
        .results
        .push(steady_write("gramine-sgx", 4.0)[1].clone());
    assert_has(
        &export(&record, "markdown"),
        &["| gramine-sgx (hardware) | 25.0 | 3.67 | 7.33 | 2451 |"],
    );
}
