//! `latency` and `latency-matrix`, as a user runs them.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use support::{ENCLAVE, Ran, TestDir, eventually, has_tool, on_path, skipped};

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn latency(dir: &TestDir, line: &str) -> Ran {
    dir.run(&words(&format!("latency {line}")))
}

fn summary(dir: &TestDir, file: &str) -> Value {
    serde_json::from_str(&dir.run(&["histogram", file, "--json"]).exits(0).out).unwrap()
}

fn may_use_real_time() -> bool {
    let tried = Command::new("chrt").args(["-f", "10", "true"]).output();
    let may = tried.is_ok_and(|output| output.status.success());
    if !may {
        skipped("this user may not use real-time priorities");
    }
    may
}

/// The command, without the rights to real-time priorities and locked memory.
fn unprivileged(dir: &TestDir, line: &str) -> Command {
    let is_root = own_status("Uid").starts_with("0\t");
    let drop = "setpriv --bounding-set=-sys_nice,-ipc_lock";
    let script = format!(
        "ulimit -r 0; ulimit -l 64; exec {} \"$@\"",
        if is_root { drop } else { "" }
    );
    let mut command = Command::new("bash");
    command.args(["-c", &script, "bash", env!("CARGO_BIN_EXE_sgx-bench")]);
    command
        .args(words(line))
        .current_dir(dir.path(""))
        .env("TMPDIR", dir.path(""));
    command
}

fn own_status(name: &str) -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name));
    line.unwrap().trim_start_matches([':', '\t']).into()
}

/// Puts scripts in the stressors' place, and returns the PATH that finds them first.
fn stressors(dir: &TestDir, body: &str) -> String {
    fs::create_dir(dir.path("bin")).unwrap();
    fs::write(dir.path("script"), format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(dir.path("script"), fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["bin/hackbench", "bin/stress-ng"] {
        // By another process, as a file that this one has had open for writing may still be busy.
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
struct Running(Child);

impl Running {
    fn start(dir: &TestDir, command: &mut Command) -> Self {
        let output = fs::File::create(dir.path("out")).unwrap();
        Self(
            command
                .stdout(output)
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// Waits until a measuring thread has slept a few times.
    fn measuring(self, sleeps: u64) -> Self {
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

    fn end_with(mut self, signal: Signal) -> Option<i32> {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn every_wake_up_is_counted_in_each_kind_of_runtime() {
    for (options, runtime) in [
        ("-n".into(), "native"),
        (format!("--runtime {ENCLAVE}"), ENCLAVE),
        ("--runtime native-worker -r".into(), "native-worker"),
        ("--wrap plain=env".into(), "plain"),
    ] {
        let dir = TestDir::new();
        let line = format!("-q -a -t2 -i200 -l 700 -H 300 --histfile h --json j {options}");
        let ran = latency(&dir, &line).exits(0);
        assert!(ran.err.contains("PREEMPT_RT") && ran.err.contains("resolution"));
        assert!(!ran.out.contains("# Histogram") && !ran.err.contains("request"));
        for file in ["h", "j"] {
            let summary = summary(&dir, file);
            assert_eq!(summary["runtime"], runtime);
            assert_eq!(summary["simulated"] == true, runtime.starts_with("sim-"));
            let threads = summary["threads"].as_array().unwrap();
            let counts = threads.iter().map(|thread| {
                thread["samples"].as_u64().unwrap() + thread["overflows"].as_u64().unwrap()
            });
            assert_eq!(counts.collect::<Vec<_>>(), [700, 700], "{runtime} {file}");
        }
        assert_eq!(dir.processes(), [""; 0]);
    }
}

#[test]
fn the_output_has_the_lines_of_the_real_cyclictest() {
    if !has_tool("cyclictest") || !may_use_real_time() {
        return;
    }
    // Figures differ from run to run, and with them the padding.
    let shape = |text: &str| -> Vec<String> {
        let figure = regex::Regex::new(r"(\(|C:|Min:|Act:|Avg:|Max:) *\d+|\d{5,}").unwrap();
        let lines = text.lines().filter(|line| !line.starts_with("# sgx-bench"));
        lines
            .map(|line| figure.replace_all(line, "${1}N").into())
            .collect()
    };
    let version = Ran::from(Command::new("cyclictest").arg("--help")).out;
    if !version.contains("V 2.40") {
        return skipped("this cyclictest is not version 2.4");
    }
    for line in [
        "-q -t3 -p5 --priospread -l 20",
        "-q -t 2 -a --policy=rr -i 300 -d 50 -l20",
        "-q -t1 -N -h 4 -l 30",
        "-q --threads=2 -N --histofall=3 --loops=3000 --interval=100",
    ] {
        let real = Ran::from(Command::new("cyclictest").args(words(line))).exits(0);
        let own = latency(&TestDir::new(), line).exits(0);
        assert_eq!(shape(&own.out), shape(&real.out), "{line}");
    }
}

#[test]
fn bad_input_is_refused_and_leaves_files_alone() {
    let dir = TestDir::new();
    fs::write(dir.path("kept"), "old").unwrap();
    for (line, cause) in [
        ("-i 0", "--interval"),
        ("-p 100", "--priority"),
        ("-h 0", "--histogram"),
        ("-D soon", "a time is"),
        ("-t 5000", "at most"),
        ("-a 0,1000", "CPU 1000 does not exist"),
        ("-a 3-1", "no list of CPUs"),
        ("--policy fast", "--policy"),
        ("--stress disk", "--stress"),
        ("--histfile h", "needs a histogram"),
        ("-h 9 --histfile new --json no/such", "cannot write"),
        ("-h 9 --histfile kept --json no/such", "cannot write"),
        ("--runtime nonesuch", "no runtime named"),
        ("--runtime native --runtime native-worker", "one runtime"),
    ] {
        latency(&dir, &format!("-l 1 {line}")).refuses(cause);
    }
    assert_eq!(fs::read(dir.path("kept")).unwrap(), b"old");
    assert!(!dir.path("new").exists());
    assert!(
        latency(&dir, "--help")
            .exits(0)
            .out
            .contains("-h, --histogram")
    );
}

#[test]
fn a_refused_setting_is_an_error_with_its_remedy() {
    if !has_tool("setpriv") {
        return;
    }
    for runtime in ["native", "native-worker"] {
        for (flag, remedy) in [("-p 10", "CAP_SYS_NICE"), ("-m", "CAP_IPC_LOCK")] {
            let line = format!("latency -l 1 {flag} --runtime {runtime}");
            Ran::from(&mut unprivileged(&TestDir::new(), &line)).refuses(remedy);
        }
    }
}

#[test]
fn ctrl_c_still_prints_the_histogram() {
    for runtime in [ENCLAVE, "native-worker"] {
        let dir = TestDir::new();
        let line = format!("latency -q -h 50 --runtime {runtime}");
        let running = Running::start(&dir, &mut dir.command(&words(&line))).measuring(6);
        assert_eq!(running.end_with(Signal::SIGINT), Some(130));
        assert!(summary(&dir, "out")["threads"][0]["cycles"].as_u64() > Some(0));
    }
}

#[test]
fn a_long_period_neither_trips_the_time_limit_nor_outlasts_the_duration() {
    let dir = TestDir::new();
    let line = "-q -l 1 -i 3000000 --runtime native-worker --worker-timeout 2s";
    assert!(latency(&dir, line).exits(0).out.contains("C:      1 "));
    for runtime in [ENCLAVE, "native-worker"] {
        let line = format!("-q -D 200ms -i 2000000000 --runtime {runtime}");
        assert!(latency(&dir, &line).exits(0).out.contains("C:      0 "));
    }
    assert_eq!(dir.processes(), [""; 0]);
}

#[test]
fn a_stressor_that_is_missing_or_ends_early_is_an_error() {
    let dir = TestDir::new();
    let mut command = dir.command(&words("latency -q -D 100 --stress hackbench"));
    Ran::from(command.env("PATH", dir.path("nothing"))).refuses("rt-tests");
    let path = stressors(&dir, "sleep 0.6; echo I give up");
    Ran::from(command.env("PATH", path)).refuses("I give up");

    let mut matrix = dir.command(&words("latency-matrix --duration 1h --out o"));
    Ran::from(matrix.env("PATH", dir.path("nothing"))).refuses("rt-tests");
    assert!(!dir.path("o").exists());
}

#[test]
fn a_stressor_and_all_that_it_started_end_with_the_run() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let dir = TestDir::new();
        let path = stressors(&dir, "(setsid sleep 601 &); sleep 602");
        let mut command = dir.command(&words("latency -q --stress irq"));
        let running = Running::start(&dir, command.env("PATH", path));
        eventually("the stressor's children run", || {
            dir.processes()
                .iter()
                .filter(|line| line.starts_with("sleep"))
                .count()
                == 2
        });
        running.end_with(signal);
        eventually("all processes end", || dir.processes().is_empty());
    }
}

#[test]
fn the_real_stressors_take_their_arguments() {
    for (load, tool) in [
        ("hackbench", "hackbench"),
        ("irq", "stress-ng"),
        ("vm", "stress-ng"),
    ] {
        if has_tool(tool) {
            let dir = TestDir::new();
            let ran = latency(&dir, &format!("-q -l 20 --stress {load}")).exits(0);
            assert!(ran.out.contains(&format!("load: {load}")) && ran.err.contains(tool));
            assert_eq!(dir.processes(), [""; 0]);
        }
    }
}

#[test]
fn the_matrix_says_what_an_ordinary_user_was_refused() {
    if !has_tool("setpriv") {
        return;
    }
    let dir = TestDir::new();
    let line = "latency-matrix --duration 100ms --runtime native-worker --out o";
    let path = stressors(&dir, "exec sleep 600");
    let ran = Ran::from(unprivileged(&dir, line).env("PATH", path)).exits(0);
    let folder = fs::read_dir(dir.path("o"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let page = fs::read_to_string(folder.join("index.html")).unwrap();
    for said in [
        "without real-time priority",
        "without memory locking",
        "not representative",
    ] {
        assert!(ran.out.contains(said) && page.contains(said), "{said}");
    }
    for runtime in ["native", ENCLAVE, "native-worker"] {
        for load in ["idle", "hackbench", "irq", "vm"] {
            let file = folder.join(format!("{runtime}_{load}.ct"));
            let summary = summary(&dir, file.to_str().unwrap());
            assert!(summary["runtime"] == runtime && summary["load"] == load);
        }
    }
}

#[test]
fn gramine_runs_at_a_real_time_priority_and_its_pretended_lock_is_refused() {
    if !on_path("gramine-direct") {
        return skipped("Gramine is not installed");
    }
    let dir = TestDir::new();
    latency(&dir, "-l 1 -m --runtime gramine-direct").refuses("locks nothing");
    if may_use_real_time() {
        let ran = latency(&dir, "-q -a -t2 -d0 -p 10 -l 300 --runtime gramine-direct").exits(0);
        assert_eq!(ran.out.matches("P:10 I:1000 C:    300").count(), 2);
        assert!(ran.out.contains("simulated: true"));
    }
}
