//! The commands that measure nothing: their exit statuses and their output's form.

mod support;

use std::fs;

use serde_json::{Value, json};
use support::TestDir;

fn record(dir: &TestDir, name: &str, id: &str, ratio: f64) {
    let result = json!({ "id": id, "runtime": "sim-builtin", "status": "ok", "reason": null, "median_ns": 100.0 * ratio,
                         "twin": id.replace("sim-builtin", "native"), "ecalls": 1, "ocalls": 0,
                         "ratio": { "value": ratio, "low": ratio * 0.999, "high": ratio * 1.001 } });
    let record = json!({ "format": 1, "complete": true, "machine": { "cpu": "planted" }, "build": {}, "results": [result] });
    fs::write(dir.path(name), record.to_string()).unwrap();
}

#[test]
fn compare_exits_by_what_it_finds() {
    let dir = TestDir::new();
    record(&dir, "old.json", "p256_sign/ring/sim-builtin", 1.0);
    record(&dir, "slow.json", "p256_sign/ring/sim-builtin", 1.2);
    record(&dir, "other.json", "sha256/ring/sim-builtin/64", 1.0);
    dir.run(&["compare", "old.json", "old.json"]).exits(0);
    assert!(
        dir.run(&["compare", "old.json", "slow.json"])
            .exits(1)
            .out
            .contains("p256_sign/ring")
    );
    dir.run(&["compare", "old.json", "slow.json", "--fail-over", "30"])
        .exits(0);
    dir.run(&["compare", "old.json", "other.json"])
        .refuses("other.json");
    dir.run(&["compare", "old.json", "old.json", "--fail-over", "-1"])
        .refuses("0 or more");
    dir.run(&["compare", "old.json", "absent.json"])
        .refuses("absent.json");
}

#[test]
fn report_and_export_read_a_record() {
    let dir = TestDir::new();
    record(&dir, "run.json", "p256_sign/ring/sim-builtin", 1.5);
    assert_eq!(
        dir.run(&["report", "run.json", "--out", "site"])
            .exits(0)
            .out,
        "site/index.html\n"
    );
    assert!(
        fs::read_to_string(dir.path("site/index.html"))
            .unwrap()
            .contains("p256_sign")
    );
    for format in ["csv", "markdown", "bencher", "github"] {
        assert!(
            dir.run(&["export", "run.json", "--format", format])
                .exits(0)
                .out
                .contains("sim-builtin"),
            "{format}"
        );
    }
    fs::write(dir.path("empty.json"), "").unwrap();
    dir.run(&["report", "empty.json", "--out", "site"])
        .refuses("empty.json");
}

#[test]
fn trend_exits_1_on_creep_and_histogram_reads_a_file() {
    let dir = TestDir::new();
    let column = |slope: f64| {
        (0..2000)
            .map(|round| {
                format!(
                    "{:.5}\n",
                    2.0 + slope * f64::from(round) + f64::from(round * 7919 % 13) / 1e3
                )
            })
            .collect::<String>()
    };
    for (slope, status, verdict) in [(0.0, 0, "stable"), (1e-4, 1, "creep")] {
        fs::write(dir.path("times"), column(slope)).unwrap();
        let trend: Value =
            serde_json::from_str(&dir.run(&["trend", "times", "--json"]).exits(status).out)
                .unwrap();
        assert_eq!(trend["verdict"], verdict);
    }
    fs::write(
        dir.path("run.ct"),
        "# Histogram\n000004 000030\n000005 000070\n",
    )
    .unwrap();
    let histogram: Value =
        serde_json::from_str(&dir.run(&["histogram", "run.ct", "--json"]).exits(0).out).unwrap();
    assert_eq!(histogram["threads"][0]["samples"], 100);
}

#[test]
fn audit_and_doctor_give_their_json() {
    let dir = TestDir::new();
    let audit: Value = serde_json::from_str(
        &dir.run(&["audit", env!("CARGO_BIN_EXE_sgx-bench"), "--json"])
            .exits(1)
            .out,
    )
    .unwrap();
    assert!(
        audit["findings"]
            .as_array()
            .unwrap()
            .iter()
            .any(|finding| finding["instruction"] == "cpuid")
    );
    fs::write(dir.path("text"), "no image").unwrap();
    dir.run(&["audit", "text"]).refuses("ELF");

    let ran = dir.run(&["doctor", "--json"]);
    let doctor: Value = serde_json::from_str(&ran.out).unwrap();
    let blocked = !doctor["hw_blocked_by"].as_array().unwrap().is_empty();
    ran.exits(blocked.into());
}

#[test]
fn the_program_describes_itself() {
    let dir = TestDir::new();
    assert_eq!(
        dir.run(&["--version"]).exits(0).out,
        format!("sgx-bench {}\n", env!("CARGO_PKG_VERSION"))
    );
    assert!(dir.run(&["--help"]).exits(0).out.contains("Examples:"));
    assert!(
        dir.run(&["completions", "bash"])
            .exits(0)
            .out
            .contains("--fail-over")
    );
    let page = dir.run(&["man"]).exits(0).out;
    assert!(
        page.contains(".TH sgx-bench 1")
            && page.contains("SGX-BENCH COMPARE")
            && page.contains("\\-\\-fail\\-over")
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let dir = TestDir::new();
    for arguments in [&["list"][..], &["man"], &["run", "--quick", "ecall_empty"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = dir
            .command(arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status()
            .unwrap();
        assert_eq!(status.code(), Some(0), "{arguments:?}");
    }
}
