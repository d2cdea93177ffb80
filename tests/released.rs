//! What has been released keeps working. `tests/released/` holds the ids, the flags, and files
//! that releases wrote.

mod support;

use std::collections::HashSet;
use std::process::Command;

use serde_json::Value;
use support::{ENCLAVE, TestDir};

fn fixture(name: &str) -> String {
    format!("{}/tests/released/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn read(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}

#[test]
fn every_id_is_still_listed() {
    let dir = TestDir::new();
    let listed = dir.run(&["list"]).exits(0).out
        + &dir
            .run(&["list", "--full", "--runtime", "native-worker"])
            .exits(0)
            .out;
    let listed: HashSet<_> = listed.lines().collect();
    let cpus = std::thread::available_parallelism().unwrap().get();
    for id in read("ids.txt").lines() {
        // The list is that of sim-builtin on two CPUs.
        let two_threads = id.starts_with("ecall_threads") && id.ends_with("/2");
        if (two_threads && cpus != 2) || (id.starts_with("epc_paging") && ENCLAVE != "sim-builtin")
        {
            continue;
        }
        assert!(
            listed.contains(&*id.replace("sim-builtin", ENCLAVE)),
            "{id}"
        );
    }
}

#[test]
fn every_command_still_takes_its_flags() {
    let dir = TestDir::new();
    for line in read("flags.txt").lines() {
        let (command, flags) = line.split_once(' ').unwrap();
        let help = dir.run(&[command, "--help"]).exits(0).out;
        let words: HashSet<_> = help
            .split(|c: char| c.is_whitespace() || ",[=_".contains(c))
            .collect();
        for flag in flags.split(' ') {
            assert!(words.contains(flag), "{command} {flag}");
        }
    }
}

#[test]
fn every_make_target_and_variable_still_exists() {
    let makefile = include_str!("../Makefile");
    for target in
        "help bench-sim bench-hw bench-rt soak flamegraph calibrate doctor test dist".split(' ')
    {
        assert!(makefile.contains(&format!("\n{target}:")), "{target}");
    }
    for variable in "FILTER QUICK FULL RUNTIMES DURATION ARGS SGX_MODE SGX_SDK".split(' ') {
        assert!(
            makefile.contains(&format!("$({variable})"))
                || makefile.contains(&format!("$${variable}")),
            "{variable}"
        );
    }
}

#[test]
fn each_record_is_read_whole_and_exports_what_it_stored() {
    for name in ["record", "0bf15fe/record", "0bf15fe/own-code"] {
        let (dir, record) = (TestDir::new(), fixture(&format!("{name}.json")));
        let export = |format| {
            dir.run(&["export", &record, "--format", format])
                .exits(0)
                .out
        };
        let (now, then) = (export("csv"), read(&format!("{name}.csv")));
        assert_eq!(now.lines().count(), then.lines().count());
        for (now, then) in now.lines().zip(then.lines()) {
            assert!(now.starts_with(&format!("{then},")), "{now}\n{then}");
        }
        dir.run(&["compare", &record, &record]).exits(0);
        dir.run(&["report", &record, "--out", "site"]).exits(0);
        let page = std::fs::read_to_string(dir.path("site/index.html")).unwrap();
        let (page, markdown) = (page.replace("<wbr>", ""), export("markdown"));
        let estimates = dir.run(&["estimate", &record, "--json"]).exits(0).out;
        let stored: Value = serde_json::from_str(&read(&format!("{name}.json"))).unwrap();
        for result in stored["results"].as_array().unwrap() {
            let id = result["id"].as_str().unwrap();
            assert!(page.contains(id) && markdown.contains(id), "{id}");
            let is_simulated = result["runtime"] == "sim-builtin" && result["status"] == "ok";
            assert_eq!(estimates.contains(id), is_simulated, "{id}");
        }
    }
}

#[test]
fn a_library_that_was_built_with_the_released_header_runs() {
    let dir = TestDir::new();
    let (source, object) = (fixture("0bf15fe/own-code.c"), dir.path("own-code.o"));
    let succeeds = |command: &mut Command| assert!(command.status().unwrap().success());
    succeeds(
        Command::new("cc")
            .args(["-O2", "-fPIC", "-c", &source, "-o"])
            .arg(&object),
    );
    succeeds(
        Command::new("ar")
            .arg("rcs")
            .arg(dir.path("own-code.a"))
            .arg(&object),
    );
    dir.run(&[
        "run",
        "--quick",
        "--library",
        "own-code.a",
        "--record",
        "new.json",
    ])
    .exits(0);
    let record = dir.json("new.json");
    for name in ["copy", "stamp"] {
        assert_eq!(
            support::result(&record, &format!("{name}/{ENCLAVE}"))["status"],
            "ok"
        );
    }
}

#[test]
fn a_new_record_has_every_field_of_the_old() {
    let dir = TestDir::new();
    dir.run(&["run", "--quick", "^p256_sign/", "--record", "new.json"])
        .exits(0);
    let (new, old): (Value, Value) = (
        dir.json("new.json"),
        serde_json::from_str(&read("0bf15fe/record.json")).unwrap(),
    );
    let signing = |record: &Value| support::result(record, "p256_sign/ring/native").clone();
    let (new_result, old_result) = (signing(&new), signing(&old));
    for (new, old) in [
        (&new, &old),
        (&new["machine"], &old["machine"]),
        (&new["build"], &old["build"]),
        (&new_result, &old_result),
        (&new_result["tails"], &old_result["tails"]),
        (&new_result["versus"], &old_result["versus"]),
    ] {
        for field in old.as_object().unwrap().keys() {
            assert!(new.get(field).is_some(), "{field}");
        }
    }
}

#[test]
fn the_soak_log_and_histograms_are_read_whole() {
    let dir = TestDir::new();
    let json = |command: &str, name: &str| -> Value {
        serde_json::from_str(&dir.run(&[command, &fixture(name), "--json"]).exits(0).out).unwrap()
    };
    assert_eq!(json("trend", "soak.log")["samples"], 95);
    for name in ["latency.ct", "latency.json"] {
        assert_eq!(
            json("histogram", name)["threads"].as_array().unwrap().len(),
            2
        );
    }
    let files = ["soak.log", "latency.ct", "latency.json"].map(fixture);
    dir.run(&["report", &files[0], &files[1], &files[2], "--out", "site"])
        .exits(0);
}
