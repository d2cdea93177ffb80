//! `sgx-bench estimate -- PROGRAM`, on the distribution's programs and on `calls.c`.

mod counts;
mod failures;
mod files;
mod prices;
mod servers;
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use serde_json::Value;
use support::{Ran, TestDir};

/// A folder with the program `./calls`, whose first argument says what it does.
fn with_calls(flags: &[&str]) -> TestDir {
    let folder = TestDir::new();
    std::fs::write(folder.path("calls.c"), include_str!("calls.c")).unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(folder.path(""))
        .args(["-O1", "-w", "-pthread", "calls.c", "-o", "calls"]);
    Ran::from(cc.args(flags)).exits(0);
    folder
}

/// The same with the program in `bin`, and a file of 1 MiB in `data`.
fn with_table() -> TestDir {
    let folder = with_calls(&[]);
    std::fs::create_dir_all(folder.path("bin")).unwrap();
    std::fs::rename(folder.path("calls"), folder.path("bin/calls")).unwrap();
    std::fs::create_dir(folder.path("data")).unwrap();
    std::fs::write(folder.path("data/table"), vec![0; 1 << 20]).unwrap();
    folder
}

fn part(program: &Value, name: &str) -> f64 {
    number(&program["parts"][name]["low_ns"])
}

/// Runs `estimate` with one timed run of each kind.
fn estimate(folder: &TestDir, options: &[&str], command: &[&str]) -> Ran {
    let mut estimate =
        folder.command(&[&["estimate", "--runs", "1"], options, &["--"], command].concat());
    // Cargo sets it, and the loader would look for each library in all its folders.
    Ran::from(estimate.env_remove("LD_LIBRARY_PATH"))
}

fn observe(folder: &TestDir, options: &[&str], command: &[&str]) -> Value {
    let _ = std::fs::remove_file(folder.path("record.json"));
    program_in(estimate(
        folder,
        &[&["--json", "--record", "record.json"], options].concat(),
        command,
    ))
}

/// Prices the record of the last [`observe`] again.
fn again(folder: &TestDir, options: &[&str]) -> Value {
    program_in(folder.run(&[&["estimate", "record.json", "--json"], options].concat()))
}

#[track_caller]
fn program_in(ran: Ran) -> Value {
    serde_json::from_str::<Value>(&ran.exits(0).out).unwrap()["program"].take()
}

/// The entry with this name in a list such as `calls`, or null.
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let mut entries = list.as_array().unwrap().iter();
    entries
        .find(|entry| entry["name"] == name)
        .unwrap_or(&Value::Null)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}
