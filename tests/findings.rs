//! The families' findings and tables, on records of planted values.

#[allow(dead_code)]
#[path = "../crates/analysis/tests/common/planted.rs"]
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
fn a_simulators_transitions_give_no_advice() {
    let summary = summary(&full("sim-builtin", 200.0));
    assert_has(
        &summary,
        &[
            "An empty ECALL takes 200 ns",
            "A simulator has no EPC",
            "not hardware costs",
        ],
    );
    for advice in ["without batching", "from writes of 4 KiB"] {
        assert!(!squeezed(&summary).contains(advice), "{summary}");
    }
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
