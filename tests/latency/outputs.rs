//! Results reach somewhere whatever fails, and outputs are checked before measuring.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::helpers::*;
use crate::support::{ENCLAVE, Ran, TestDir, eventually, has_tool, is_root};

/// The files in which a run says that it has saved its results.
fn rescued(messages: &str) -> Vec<&str> {
    let lines = messages.lines();
    lines
        .filter_map(|line| line.strip_prefix("The results are saved in "))
        .collect()
}

fn cycles(dir: &TestDir, file: &str) -> u64 {
    summary(dir, file)["threads"][0]["cycles"].as_u64().unwrap()
}

#[test]
fn two_outputs_in_one_file_are_refused_before_measuring() {
    let dir = TestDir::new();
    fs::write(dir.path("old"), "kept").unwrap();
    fs::hard_link(dir.path("old"), dir.path("hard")).unwrap();
    symlink("old", dir.path("soft")).unwrap();
    symlink("new", dir.path("dangling")).unwrap();
    for (one, other) in [
        ("new", "./new"),
        ("dangling", "new"),
        ("old", "soft"),
        ("old", "hard"),
    ] {
        latency(&dir, &format!("-h 9 -D 1h --histfile {one} --json {other}")).refuses("same file");
    }
    let stdout = File::options().append(true).open(dir.path("old")).unwrap();
    Ran::from(
        dir.command(&words("latency -D 1h --json soft"))
            .stdout(stdout),
    )
    .refuses("same file");
    assert!(read(&dir, "old") == "kept" && !dir.path("new").exists());
}

#[test]
fn links_are_written_through() {
    let dir = TestDir::new();
    symlink("/proc/self/fd/1", dir.path("stdout")).unwrap();
    symlink("target", dir.path("dangling")).unwrap();
    fs::write(dir.path("log"), "earlier\n").unwrap();
    let log = File::options().append(true).open(dir.path("log")).unwrap();
    let line = "latency -q -l 5 -h 9 --histfile stdout --json dangling";
    Ran::from(dir.command(&words(line)).stdout(log)).exits(0);
    assert!(dir.path("stdout").is_symlink() && dir.path("dangling").is_symlink());
    assert!(read(&dir, "log").starts_with("earlier\n"));
    assert_eq!((cycles(&dir, "log"), cycles(&dir, "target")), (5, 5));
}

#[test]
fn results_that_cannot_be_written_are_saved_elsewhere() {
    let dir = TestDir::new();
    let ran = latency(&dir, "-q -l 5 -h 9 --histfile /dev/full --json /dev/full").exits(2);
    let saved: Vec<_> = rescued(&ran.err)
        .iter()
        .map(|file| cycles(&dir, file))
        .collect();
    assert_eq!(saved, [5, 5]);

    let full = File::options().write(true).open("/dev/full").unwrap();
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    for (stdout, status) in [(std::process::Stdio::from(full), 2), (closed.into(), 0)] {
        let mut command = dir.command(&words("latency -M -l 300"));
        let ran = Ran::from(command.stdout(stdout)).exits(status);
        assert_eq!(cycles(&dir, rescued(&ran.err)[0]), 300);
    }
}

#[test]
fn a_file_that_is_deleted_during_the_run_is_written_again() {
    let dir = TestDir::new();
    fs::write(dir.path("h"), "old").unwrap();
    let mut command = dir.command(&words("latency -q -D 1h -h 9 --histfile h"));
    let running = Running::start(&dir, &mut command).measuring(6);
    fs::remove_file(dir.path("h")).unwrap();
    assert_eq!(running.end_with(Signal::SIGTERM), Some(130));
    assert_eq!(summary(&dir, "h")["incomplete"], "the run was interrupted");
}

#[test]
fn the_figures_of_a_worker_that_dies_are_kept_and_marked_incomplete() {
    let dir = TestDir::new();
    fs::write(dir.path("wrap"), "echo $$ > $TMPDIR/worker; exec \"$@\"").unwrap();
    let wrap = format!("logged=sh {}", dir.path("wrap").display());
    let mut command = dir.command(&words("latency -q -D 1h -t2 -h 50 --json j --wrap"));
    let running = Running::start(&dir, command.arg(wrap)).measuring(6);
    eventually("both threads have a checkpoint", || {
        running.signal(Signal::SIGUSR1);
        let err = read(&dir, "err");
        let last: Vec<_> = err.lines().rev().take(2).collect();
        last.iter()
            .all(|line| line.starts_with("T:") && !line.contains("C:      0 "))
    });
    let worker = read(&dir, "worker").trim().parse().unwrap();
    kill(Pid::from_raw(worker), Signal::SIGKILL).unwrap();
    assert_eq!(running.status(), Some(2));
    assert_eq!(dir.json("j")["return_code"], 2);
    for file in ["out", "j"] {
        let summary = summary(&dir, file);
        assert!(
            summary["incomplete"]
                .as_str()
                .unwrap()
                .contains("the worker ended")
        );
        assert!((0..2).all(|thread| summary["threads"][thread]["cycles"].as_u64() > Some(0)));
    }
    dir.run(&words("report out --out site")).exits(0);
    assert!(read(&dir, "site/index.html").contains(">incomplete<"));
}

#[test]
fn the_matrix_keeps_a_run_whose_stressor_ends_and_one_whose_folder_is_gone() {
    let dir = TestDir::new();
    // hackbench ends early, and stress-ng puts a file in place of the results folder.
    let script = "case $0 in *hackbench) sleep 1; exit;; esac
        case $* in *--vm*) mv $TMPDIR/o $TMPDIR/moved; touch $TMPDIR/o;; esac; exec sleep 600";
    let path = stressors(&dir, script);
    let mut command = dir.command(&words(
        "latency-matrix --duration 2s --out o --runtime native",
    ));
    let ran = Ran::from(command.env("PATH", path)).exits(2);
    assert_eq!(ran.out.matches(" vm ").count(), 2, "{}", ran.out);
    assert!(ran.out.contains("hackbench (incomplete)"), "{}", ran.out);
    let saved = rescued(&ran.err);
    assert_eq!(summary(&dir, saved[1])["runtime"], ENCLAVE);
}

#[test]
fn a_limit_on_processes_is_an_error_that_names_it() {
    if !has_tool("prlimit") || !has_tool("setpriv") {
        return;
    }
    let dir = TestDir::new();
    let path = stressors(&dir, "exec sleep 600");
    // The limit does not bind root, and another user may be unable to reach the build folder.
    let copied = Command::new("cp")
        .arg(env!("CARGO_BIN_EXE_sgx-bench"))
        .arg(dir.path("program"))
        .status();
    assert!(copied.unwrap().success());
    fs::set_permissions(dir.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    let user = if is_root() { "--reuid=65534 " } else { "" };
    for line in [
        "latency -l 1",
        "latency -l 1 --runtime native-worker",
        "latency-matrix --duration 1 --runtime native",
    ] {
        let mut command = Command::new("setpriv");
        command.args(words(&format!("{user}prlimit --nproc=1 ./program {line}")));
        command
            .current_dir(dir.path(""))
            .env("TMPDIR", dir.path(""));
        Ran::from(command.env("PATH", &path)).refuses("ulimit -u");
    }
}
