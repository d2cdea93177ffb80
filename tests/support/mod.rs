//! Running the `sgx-bench` program as a user does, in a folder of its own.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// The enclave runtime of this build.
pub const ENCLAVE: &str = env!("SGX_BENCH_RUNTIME");

pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn from(command: &mut Command) -> Self {
        let output = command.output().expect("the program starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(
            self.status == Some(status) && !self.err.contains("panicked"),
            "{:?}\n{}\n{}",
            self.status,
            self.out,
            self.err
        );
        self
    }

    /// Exit status 2, with these words in the message.
    #[track_caller]
    pub fn refuses(self, cause: &str) {
        let ran = self.exits(2);
        assert!(ran.err.contains(cause), "{cause:?} is not in: {}", ran.err);
    }
}

/// The working folder of a test. It is also the program's TMPDIR.
pub struct TestDir(TempDir);

impl TestDir {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Without Cargo's variables, as an installed program runs.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sgx-bench"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env("TMPDIR", self.0.path());
        command.env_remove("CARGO_PKG_NAME").env_remove("CARGO");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::from(&mut self.command(arguments))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// The live processes that were started from here, known by their TMPDIR.
    pub fn processes(&self) -> Vec<String> {
        let mark = format!("TMPDIR={}\0", self.0.path().display());
        let read = |path: PathBuf| {
            String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
        };
        let folders = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path());
        folders
            .filter(|folder| read(folder.join("environ")).contains(&mark))
            .map(|folder| read(folder.join("cmdline")))
            .collect()
    }
}

#[track_caller]
pub fn result<'a>(record: &'a Value, id: &str) -> &'a Value {
    record["results"]
        .as_array()
        .unwrap()
        .iter()
        .find(|result| result["id"] == id)
        .unwrap_or_else(|| panic!("no result {id}"))
}

/// Waits for something that must happen. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "this never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Says that a test is skipped, past the harness's capturing of output.
pub fn skipped(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let line = format!("skipped {test}: {reason}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

pub fn on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| Path::new(&folder).join(program).is_file())
}

/// For a tool that CI installs: without it a test is skipped, and fails in CI.
pub fn has_tool(program: &str) -> bool {
    let found = on_path(program);
    assert!(
        found || std::env::var_os("CI").is_none(),
        "CI must install {program}"
    );
    if !found {
        skipped(&format!("{program} is not installed"));
    }
    found
}

pub fn is_root() -> bool {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata("/proc/self").unwrap().uid() == 0
}
