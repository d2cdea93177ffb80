//! What the tests of this folder share.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::{Ran, TestDir, eventually, is_root, skipped};

pub fn read(dir: &TestDir, file: &str) -> String {
    fs::read_to_string(dir.path(file)).unwrap()
}

/// The folder that `latency-matrix --out o` has created.
pub fn matrix_folder(dir: &TestDir) -> PathBuf {
    let mut entries = fs::read_dir(dir.path("o")).unwrap();
    entries.next().unwrap().unwrap().path()
}

pub fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

pub fn latency(dir: &TestDir, line: &str) -> Ran {
    dir.run(&words(&format!("latency {line}")))
}

pub fn summary(dir: &TestDir, file: &str) -> Value {
    serde_json::from_str(&dir.run(&["histogram", file, "--json"]).exits(0).out).unwrap()
}

pub fn may_use_real_time() -> bool {
    let tried = Command::new("chrt").args(["-f", "10", "true"]).output();
    let may = tried.is_ok_and(|output| output.status.success());
    if !may {
        skipped("this user may not use real-time priorities");
    }
    may
}

/// The command, without the rights to real-time priorities and locked memory.
pub fn unprivileged(dir: &TestDir, line: &str) -> Command {
    let drop = "setpriv --bounding-set=-sys_nice,-ipc_lock";
    let script = format!(
        "ulimit -r 0; ulimit -l 64; exec {} \"$@\"",
        if is_root() { drop } else { "" }
    );
    let mut command = Command::new("bash");
    command.args(["-c", &script, "bash", env!("CARGO_BIN_EXE_sgx-bench")]);
    command
        .args(words(line))
        .current_dir(dir.path(""))
        .env("TMPDIR", dir.path(""));
    command
}

/// Puts scripts in place of the stressors, and returns the PATH that finds them first.
pub fn stressors(dir: &TestDir, body: &str) -> String {
    fs::create_dir(dir.path("bin")).unwrap();
    fs::write(dir.path("script"), format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(dir.path("script"), fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["bin/hackbench", "bin/stress-ng"] {
        // Another process copies it, because a file that this one has just written may still be busy.
        let mut copy = Command::new("cp");
        assert!(
            copy.args([dir.path("script"), dir.path(name)])
                .status()
                .unwrap()
                .success()
        );
    }
    format!(
        "{}:{}",
        dir.path("bin").display(),
        std::env::var("PATH").unwrap()
    )
}

/// A run that is killed if its test fails.
pub struct Running(pub Child);

impl Running {
    pub fn start(dir: &TestDir, command: &mut Command) -> Self {
        let output = fs::File::create(dir.path("out")).unwrap();
        Self(
            command
                .stdout(output)
                .stderr(fs::File::create(dir.path("err")).unwrap())
                .spawn()
                .unwrap(),
        )
    }

    /// Waits until a measuring thread has slept a few times.
    pub fn measuring(self, sleeps: u64) -> Self {
        eventually("a thread measures", || {
            let threads = fs::read_dir(format!("/proc/{}/task", self.0.id())).unwrap();
            threads.flatten().any(|thread| {
                let status = fs::read_to_string(thread.path().join("status")).unwrap_or_default();
                let mut lines = status.lines();
                let count = lines.find_map(|line| line.strip_prefix("voluntary_ctxt_switches:\t"));
                status.starts_with("Name:\tlatency\n")
                    && count.is_some_and(|count| count.parse::<u64>().unwrap() >= sleeps)
            })
        });
        self
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }

    pub fn end_with(self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.status()
    }

    pub fn status(mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
