//! What the tracer counts.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};

use crate::support::{Ran, TestDir, has_tool};
use crate::{again, named, number, observe, with_calls};

/// They are counted in the vDSO too, where strace does not see them.
const CLOCKS: [&str; 3] = ["clock_gettime", "gettimeofday", "time"];

#[track_caller]
fn counts_equal_straces(folder: &TestDir, prepare: &str, command: &[&str]) {
    if !has_tool("strace") || !command[0].contains('/') && !has_tool(command[0]) {
        return;
    }
    let program = observe(folder, &["--prepare", prepare], command);
    let calls = program["calls"].as_array().unwrap().iter();
    let mut ours: BTreeMap<_, _> = calls
        .map(|call| {
            (
                call["name"].as_str().unwrap(),
                call["count"].as_u64().unwrap(),
            )
        })
        .collect();

    let mut strace = Command::new("sh");
    // A program sets no handler for a signal that is ignored, and sgx-bench passes on neither of these.
    let script = format!(
        "{prepare}; exec env --default-signal=INT,TERM strace -f -c -U name,calls -o strace.txt \"$@\""
    );
    strace
        .args(["-c", &script, "sh"])
        .args(command)
        .current_dir(folder.path(""));
    Ran::from(
        strace
            .env("TMPDIR", folder.path(""))
            .env_remove("LD_LIBRARY_PATH")
            .stdin(Stdio::null())
            .stdout(Stdio::null()),
    )
    .exits(0);
    let table = fs::read_to_string(folder.path("strace.txt")).unwrap();
    let rows = table.lines().filter_map(|line| line.split_once(' '));
    let mut theirs: BTreeMap<_, _> = rows
        .filter_map(|(name, count)| Some((name, count.trim().parse().ok()?)))
        .collect();
    for name in CLOCKS.into_iter().chain(["total"]) {
        ours.remove(name);
        theirs.remove(name);
    }
    assert!(theirs.len() > 5, "{table}");
    assert_eq!(ours, theirs);
}

#[test]
fn sqlite_is_counted_as_strace_counts_it() {
    let script = "pragma synchronous = off; create table t(x); insert into t select zeroblob(900) from generate_series(1, 2000); select sum(length(x)) from t";
    counts_equal_straces(
        &TestDir::new(),
        "rm -f shop.db",
        &["sqlite3", "shop.db", script],
    );
}

#[test]
fn gzip_is_counted_as_strace_counts_it() {
    counts_equal_straces(
        &TestDir::new(),
        "seq 50000 >numbers",
        &["gzip", "-c", "numbers"],
    );
}

#[test]
fn python_is_counted_as_strace_counts_it_and_its_modules_are_hashed_at_start_up() {
    let python = "/usr/bin/python3";
    if !std::path::Path::new(python).exists() {
        assert!(std::env::var_os("CI").is_none(), "CI must install python3");
        return crate::support::skipped("the distribution's Python is not installed");
    }
    let folder = TestDir::new();
    let script = "import json; open('out', 'w').write(json.dumps(list(range(9999))))";
    let command = [python, "-BIS", "-c", script];
    counts_equal_straces(&folder, "true", &command);
    let program = observe(&folder, &[], &command);
    assert!(
        number(&program["start_up"]["parts"]["hashing"]["low_ns"])
            > 10.0 * number(&program["parts"]["hashing"]["low_ns"])
    );
}

#[test]
fn a_static_program_is_counted_too_and_its_calls_trap() {
    let traps = |flags| {
        let folder = with_calls(flags);
        counts_equal_straces(&folder, "true", &["./calls", "pipe", "50"]);
        let program = observe(&folder, &[], &["./calls", "pipe", "50"]);
        // One for each record that is written, and two for each that is read.
        assert_eq!(named(&program["calls"], "write")["ocalls"], 50);
        assert!(number(&program["parts"]["encryption"]["low_ns"]) > 0.0);
        number(&program["parts"]["traps"]["low_ns"])
    };
    assert_eq!(traps(&[]), 0.0);
    assert!(traps(&["-static"]) > 100.0 * 8000.0);
}

#[test]
fn every_thread_and_child_is_followed() {
    let folder = with_calls(&[]);
    let program = observe(
        &folder,
        &[],
        &["sh", "-c", "./calls threads 100; ./calls threads 11; true"],
    );
    // The shell asks for its parent too.
    assert!((333.0..340.0).contains(&number(&named(&program["calls"], "getppid")["count"])));
    assert_eq!(named(&program["calls"], "execve")["count"], 3);
    assert!((5.0..=7.0).contains(&number(&program["threads"])));
    let creation_ns = number(&program["start_up"]["parts"]["creation"]["low_ns"]);
    let enclaves = number(&program["parts"]["processes"]["high_ns"]) / creation_ns;
    assert!(enclaves > 2.0, "{enclaves}");
    assert!(
        program["advice"][0]["change"]
            .as_str()
            .unwrap()
            .starts_with("Spawn less")
    );
}

#[test]
fn clock_reads_are_counted_and_are_ocalls_only_on_sgx1() {
    for flags in [&[][..], &["-static"]] {
        let folder = with_calls(flags);
        let server = observe(&folder, &[], &["./calls", "clock", "100000"]);
        let [server, client] = [&server, &again(&folder, &["--on", "client"])]
            .map(|program| named(&program["calls"], "clock_gettime").clone());
        // A static program's allocator may read the clock once.
        assert!(
            (300_000.0..300_003.0).contains(&number(&server["count"])),
            "{server}"
        );
        assert_eq!(
            (&server["ocalls"], &client["ocalls"]),
            (&0.into(), &server["count"])
        );
    }
}

#[test]
fn calls_that_need_a_look_are_apart_from_those_that_glibc_does_without() {
    let program = observe(&with_calls(&[]), &[], &["./calls", "unsupported"]);
    assert_eq!(named(&program["unsupported"], "inotify_init1")["count"], 2);
    assert_eq!(named(&program["unsupported"], "mlock")["count"], 1);
    assert!(named(&program["unsupported"], "statx").is_null());
    assert_eq!(named(&program["fallbacks"], "statx")["count"], 1);
}

#[test]
fn the_record_does_not_grow_with_the_number_of_paths() {
    let folder = with_calls(&[]);
    let program = observe(&folder, &[], &["./calls", "paths", "6000"]);
    assert_eq!(
        named(&program["calls"], "access")["ocalls"],
        named(&program["calls"], "access")["count"]
    );
    assert!(number(&named(&program["calls"], "access")["count"]) >= 6000.0);
    assert!(
        folder.json("record.json")["program"]["activity"]["resources"]
            .as_array()
            .unwrap()
            .len()
            <= 2510
    );
}
