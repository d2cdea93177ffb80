//! Bad input, and what a run leaves behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Ran, TestDir, eventually, has_tool};
use crate::{estimate, with_calls};

#[test]
fn a_program_that_does_not_succeed_gets_its_last_messages_and_no_estimate() {
    let folder = TestDir::new();
    estimate(&folder, &[], &["no-such-program"]).refuses("there is no program no-such-program");
    estimate(&folder, &["--input", "absent"], &["cat"]).refuses("cannot read absent");
    estimate(&folder, &["--prepare", "false"], &["true"]).refuses("--prepare failed");
    for (ending, message) in [
        ("exit 7", "failed (exit status: 7)"),
        ("kill -9 $$", "was killed"),
        ("sleep 600", "time limit"),
    ] {
        let script = format!("setsid sleep 600 & seq 5000 >&2; {ending}");
        let limit = if ending.starts_with("sleep") {
            "2"
        } else {
            "100"
        };
        let ran = estimate(
            &folder,
            &["--timeout", limit, "--record", "record.json"],
            &["sh", "-c", &script],
        )
        .exits(2);
        assert!(
            ran.err.contains(message) && ran.err.ends_with("4999\n    5000\n"),
            "{}",
            ran.err
        );
        assert!(
            ran.out.is_empty()
                && ran.err.lines().count() < 20
                && !folder.path("record.json").exists()
        );
        assert_eq!(folder.processes(), [""; 0]);
    }
}

#[test]
fn programs_that_gramine_cannot_run_are_refused() {
    let folder = with_calls(&[]);
    fs::write(folder.path("libsgx_urts.so.2"), "").unwrap();
    estimate(&folder, &[], &["./calls", "enclave"]).refuses("creates enclaves itself");
    let mut elf = fs::read(folder.path("calls")).unwrap();
    elf[4] = 1;
    fs::write(folder.path("old"), elf).unwrap();
    fs::set_permissions(folder.path("old"), fs::Permissions::from_mode(0o700)).unwrap();
    estimate(&folder, &[], &["./old"]).refuses("32-bit");
    fs::set_permissions(folder.path("calls"), fs::Permissions::from_mode(0o4700)).unwrap();
    estimate(&folder, &[], &["./calls", "nothing"]).refuses("set-user-ID");
    estimate(&folder, &[], &["sh", "-c", "./calls nothing"]).refuses("set-user-ID");
}

#[test]
fn input_preparation_and_output_are_handled_for_every_run() {
    let folder = TestDir::new();
    fs::write(folder.path("input"), "order\n").unwrap();
    let options = [
        "--input",
        "input",
        "--prepare",
        "echo >>runs",
        "--show-output",
    ];
    let ran = estimate(&folder, &options, &["cat"]).exits(0);
    let runs = fs::read(folder.path("runs")).unwrap().len();
    assert!(
        ran.err.contains(&format!("will run {runs} times")),
        "{}",
        ran.err
    );
    assert!(
        ran.out
            .starts_with(&("order\n".repeat(runs) + "Program: cat")),
        "{}",
        ran.out
    );
}

#[test]
fn an_interruption_leaves_no_process_whether_the_run_is_traced_or_not() {
    for (condition, signal) in [
        ("true", Signal::SIGINT),
        ("test -e ran", Signal::SIGINT),
        ("true", Signal::SIGQUIT),
    ] {
        let folder = TestDir::new();
        let script = format!(
            "if {condition}; then (setsid sleep 600 &); touch ready; sleep 600; fi; touch ran"
        );
        let mut command = folder.command(&["estimate", "--", "sh", "-c", &script]);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        eventually("the program starts", || folder.path("ready").exists());
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(folder.processes(), [""; 0]);
    }
}

#[test]
fn where_tracing_is_forbidden_it_says_how_to_allow_it() {
    // A process cannot have two tracers.
    if has_tool("strace") {
        let mut strace = Command::new("strace");
        strace.args([
            "-f",
            "-o",
            "/dev/null",
            env!("CARGO_BIN_EXE_sgx-bench"),
            "estimate",
            "--",
            "true",
        ]);
        Ran::from(&mut strace).refuses("ptrace_scope");
    }
}
