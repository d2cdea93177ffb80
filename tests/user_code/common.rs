//! Building a user's C library or crate, and running its benchmarks.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{ENCLAVE, Ran, TestDir, result, skipped};

/// Compiles each source with the flags, into the static library `name`.
pub fn library(dir: &TestDir, name: &str, flags: &str, sources: &[&str]) {
    fs::write(dir.path("sgx_bench.h"), dir.run(&["header"]).exits(0).out).unwrap();
    let _ = fs::remove_file(dir.path(name));
    for (index, source) in sources.iter().enumerate() {
        let (file, object) = (format!("part{index}.c"), format!("part{index}.o"));
        fs::write(dir.path(&file), source).unwrap();
        let mut compile = Command::new("cc");
        compile
            .args(["-O2", "-w", "-c", &file])
            .args(flags.split_whitespace());
        Ran::from(compile.current_dir(dir.path(""))).exits(0);
        Ran::from(
            Command::new("ar")
                .args(["rcs", name, &object])
                .current_dir(dir.path("")),
        )
        .exits(0);
    }
}

/// A folder with the library `lib.a`.
pub fn with_library(source: &str) -> TestDir {
    let dir = TestDir::new();
    library(&dir, "lib.a", "-fPIC -fno-builtin", &[source]);
    dir
}

/// A source from the sample data beside the checkout, if that is there.
pub fn shared(name: &str) -> Option<String> {
    let path = format!("{}/../shared/{name}", env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(path)
        .inspect_err(|_| skipped("../shared is absent"))
        .ok()
}

/// The entry for a system call in a result.
#[track_caller]
pub fn call<'a>(result: &'a Value, name: &str) -> &'a Value {
    let calls = result["calls"].as_array().unwrap();
    calls
        .iter()
        .find(|call| call["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {result}"))
}

/// A crate in the folder `name`, with more lines for its manifest.
pub fn package(dir: &TestDir, name: &str, more: &str) {
    fs::create_dir_all(dir.path(name).join("src")).unwrap();
    fs::write(dir.path(name).join("src/lib.rs"), "").unwrap();
    let title = name.rsplit('/').next().unwrap();
    let manifest =
        format!("[package]\nname = \"{title}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}");
    fs::write(dir.path(name).join("Cargo.toml"), manifest).unwrap();
}

/// A user's Cargo builds into the crate's own folder, whatever the build of these tests does.
pub fn run(dir: &TestDir, arguments: &[&str]) -> Ran {
    Ran::from(
        dir.command(arguments)
            .env_remove("CARGO_TARGET_DIR")
            .env("CARGO_NET_OFFLINE", "true"),
    )
}

/// A short run that ends with this status, and its record.
#[track_caller]
pub fn measure(dir: &TestDir, arguments: &[&str], status: i32) -> (Ran, Value) {
    let _ = fs::remove_file(dir.path("run.json"));
    let short = [
        "run",
        "--quick",
        "--measurement-time",
        "0.02",
        "--record",
        "run.json",
    ];
    let ran = run(dir, &[&short, arguments].concat());
    assert_eq!(ran.status, Some(status), "{}\n{}", ran.out, ran.err);
    (ran, dir.json("run.json"))
}

/// The enclave's result for an id such as `name` or `name/64`.
#[track_caller]
pub fn inside<'a>(record: &'a Value, name: &str) -> &'a Value {
    match name.split_once('/') {
        Some((name, size)) => result(record, &format!("{name}/{ENCLAVE}/{size}")),
        None => result(record, &format!("{name}/{ENCLAVE}")),
    }
}

#[track_caller]
pub fn assert_fails(result: &Value, words: &[&str]) {
    let reason = result["reason"].as_str().unwrap_or_default();
    assert_eq!(result["status"], "failed", "{}", result["id"]);
    assert!(
        words.iter().all(|word| reason.contains(word)),
        "{words:?} are not all in: {reason}"
    );
}
