//! The worker under wrappers, good and bad.

mod mocks;
mod support;

use std::process::Stdio;

use mocks::{assert_mentions, assert_paired, named, quick, script};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use support::{ENCLAVE, TestDir, eventually, has_tool, result};

const WRAP: [&str; 2] = ["--wrap", "mock=./mock"];
/// One stays in the group, one leaves it, one also loses its parent, and one has no environment.
const LINGERERS: &str = r#"sleep 600 &
setsid sleep 600 &
(setsid sleep 600 &)
(env -i TMPDIR="$TMPDIR" sleep 600 &)"#;

/// Runs a benchmark under a script, checks that no process is left, and returns the record.
#[track_caller]
fn under(body: &str, filter: &str, time_limit: &str, status: i32) -> Value {
    let dir = TestDir::new();
    script(&dir.path("mock"), body);
    let options = [WRAP, ["--worker-timeout", time_limit]].concat();
    dir.run(&quick(filter, &options)).exits(status);
    eventually("no process is left", || dir.processes().is_empty());
    dir.json("record.json")
}

#[track_caller]
fn works_under(body: &str) {
    let record = under(body, "^host_call/mock", "60s", 0);
    assert_paired(result(&record, "host_call/mock"));
}

/// The benchmark fails with these words, and the run goes on.
#[track_caller]
fn fails_under(body: &str, time_limit: &str, words: &[&str]) {
    let filter = "^syscall_null/mock|^sha256/ring/native/4096";
    let record = under(body, filter, time_limit, 1);
    let failed = result(&record, "syscall_null/mock");
    assert_eq!(failed["status"], "failed");
    assert!(failed["median_ns"].is_null());
    for words in words {
        assert_mentions(&failed["reason"], words);
    }
    assert_eq!(result(&record, "sha256/ring/native/4096")["status"], "ok");
    assert_eq!(record["complete"], true);
}

/// A script that passes requests on until one matches, and then does something else.
fn at_request(pattern: &str, action: &str) -> String {
    format!(
        r#"while read -r line; do case $line in {pattern}) {action};; esac; echo "$line"; done | "$@""#
    )
}

#[test]
fn bad_options_are_refused_before_anything_is_measured() {
    let other_build = if ENCLAVE == "hw" { "sim-intel" } else { "hw" };
    for (options, cause) in [
        (&["--wrap", "env"][..], "NAME=COMMAND"),
        (&["--wrap", "=env"], "NAME must match"),
        (&["--wrap", "1a=env"], "NAME must match"),
        (&["--wrap", "a/b=env"], "NAME must match"),
        (&["--wrap", "hw=env"], "built-in"),
        (&["--wrap", "gramine-sgx=env"], "built-in"),
        (&["--wrap", "a= "], "empty"),
        (&["--wrap", "a=env 'b"], "unclosed quote"),
        (&["--wrap", "a=no-such-program"], "install it"),
        (&["--wrap", "a=/"], "executable file"),
        (&["--wrap", "a=env", "--wrap", "a=nice"], "twice"),
        (&["--runtime", "native", "--runtime", "native"], "twice"),
        (&["--runtime", "gramine"], "gramine-direct"),
        (&["--runtime", other_build], "SGX_MODE="),
        (&["--worker-timeout", "0s"], "more than 0"),
        (&["--libos-size", "300MiB"], "power of two"),
        (&["--libos-threads", "1"], "--libos-threads"),
    ] {
        let dir = TestDir::new();
        dir.run(&quick(".", options)).refuses(cause);
        assert!(!dir.path("record.json").exists());
    }
}

#[test]
fn listing_puts_the_baseline_first_and_starts_nothing() {
    let dir = TestDir::new();
    script(&dir.path("mock"), "touch started");
    let arguments = ["list", "^host_call", "--runtime", "native-worker"];
    let listed = dir.run(&[&arguments[..], &WRAP].concat()).exits(0);
    assert_eq!(listed.out, "host_call/native-worker\nhost_call/mock\n");
    assert!(!dir.path("started").exists());
}

#[test]
fn a_command_is_split_into_words_and_meets_no_shell() {
    let dir = TestDir::new();
    script(
        &dir.path("mock"),
        r#"printf '%s|' "$1" "$2" "$3" > words; shift 3; exec "$@""#,
    );
    let command = "./mock 'a b' $HOME ;*";
    let option = format!("mock={command}");
    dir.run(&quick("^host_call/mock", &["--wrap", &option]))
        .exits(0);
    let words = std::fs::read_to_string(dir.path("words")).unwrap();
    assert_eq!(words, "a b|$HOME|;*|");
    let record = dir.json("record.json");
    let runtime = named(&record["runtimes"], "mock");
    assert_eq!(runtime["kind"], "wrapper");
    assert_eq!(runtime["settings"]["command"], command);
    assert_mentions(&result(&record, "host_call/mock")["notes"], "its reply");
}

#[test]
fn every_shape_of_benchmark_runs_under_qemu() {
    if !has_tool("qemu-x86_64") {
        return;
    }
    let ids = [
        "syscall_null/qemu",
        "p256_sign/openssl/qemu",
        "p256_sign_batched/ring/qemu",
        "pipe_write/qemu/4096",
        "spawn_posix/qemu",
        "runtime_start/qemu",
        "epc_touch/random/qemu/262144",
        "epc_first_touch/qemu/16777216",
        "epc_lifecycle/qemu",
    ];
    let (dir, filter) = (TestDir::new(), format!("^({})$", ids.join("|")));
    dir.run(&quick(&filter, &["--wrap", "qemu=qemu-x86_64"]))
        .exits(0);
    let record = dir.json("record.json");
    for id in ids {
        assert_paired(result(&record, id));
    }
    assert_mentions(&result(&record, "spawn_posix/qemu")["notes"], "natively");
}

#[test]
fn a_worker_has_the_hosts_cpu_and_no_huge_pages() {
    let dir = TestDir::new();
    let look = r#"grep -E 'THP_enabled|Cpus_allowed_list' /proc/$$/status > seen"#;
    script(&dir.path("mock"), &at_request("03*", look));
    dir.run(&quick("^host_call/mock", &WRAP)).exits(0);
    let seen = std::fs::read_to_string(dir.path("seen")).unwrap();
    assert!(!seen.contains("THP_enabled:\t1"), "{seen}");
    let cpus = seen.split_whitespace().last().unwrap();
    assert!(cpus.parse::<u32>().is_ok(), "{seen}");
}

#[test]
fn a_round_puts_a_pipes_reader_on_the_runs_second_cpu() {
    let dir = TestDir::new();
    let look = r#"for p in /proc/[0-9]*; do grep -qsz "^$TMPDIR.*helper" $p/cmdline &&
grep -qsxz read $p/cmdline && grep Cpus_allowed_list $p/status; done > seen"#;
    script(&dir.path("mock"), &at_request("03*", look));
    dir.run(&quick("^pipe_write/mock/16$", &WRAP)).exits(0);
    let partner = dir.json("record.json")["machine"]["measuring_cpus"][1].to_string();
    let seen = std::fs::read_to_string(dir.path("seen")).unwrap();
    assert_eq!(seen.split_whitespace().last(), Some(&*partner), "{seen}");
}

#[test]
fn log_lines_do_not_confuse_the_protocol() {
    works_under(
        r#"printf 'no end \377'; printf 'nor here' >&2
"$@" | while read -r line; do printf 'log\n@sgx %s\r\nmore' "$line"; echo log >&2; done"#,
    );
}

#[test]
fn a_flood_of_output_is_passed_over() {
    works_under(r#"head -c 70000000 /dev/zero; seq 500000; seq 500000 >&2; exec "$@""#);
}

#[test]
fn requests_may_end_in_crlf() {
    works_under(r#"while read -r line; do printf '%s\r\n' "$line"; done | "$@""#);
}

#[test]
fn what_a_good_worker_leaves_behind_is_ended() {
    works_under(&format!("{LINGERERS}\nexec \"$@\""));
}

#[test]
fn a_worker_that_never_starts_fails_with_its_status_and_output() {
    let body = format!("{LINGERERS}\nprintf 'no licence' >&2; exit 7");
    fails_under(&body, "60s", &["exit status: 7", "no licence"]);
}

#[test]
fn a_worker_that_hangs_fails_with_its_output() {
    let body = at_request("03*", "echo stuck >&2; sleep 600");
    let body = format!("{LINGERERS}\n{body}");
    fails_under(&body, "5s", &["did not answer within 5s", "stuck"]);
}

#[test]
fn an_endless_flood_does_not_outlast_the_limit() {
    fails_under("yes a >&2 & exec yes b", "1s", &["did not answer"]);
}

#[test]
fn a_worker_that_dies_is_started_again_for_the_next_benchmark() {
    let action = "[ -e died ] || { touch died; echo crashed >&2; exit; }";
    let filter = "^(syscall_null|host_call)/mock";
    let record = under(&at_request("02*", action), filter, "60s", 1);
    let reason = &result(&record, "syscall_null/mock")["reason"];
    assert_mentions(reason, "the worker ended");
    assert_mentions(reason, "crashed");
    assert_paired(result(&record, "host_call/mock"));
}

#[test]
fn a_worker_that_does_other_work_than_it_was_asked_fails() {
    let action = "echo cheating >&2; line=02000100000000000000";
    let body = at_request("02000000000000000000", action);
    fails_under(&body, "60s", &["wrong answer", "cheating"]);
}

#[test]
fn wrong_evidence_fails() {
    // The last byte of any long reply after the greeting.
    let body = r#""$@" | sed -uE '1b; /.{80}/ { s/00$/01/; t; s/..$/00/ }'"#;
    let record = under(body, "^sha256/ring/mock/4096", "60s", 1);
    let failed = result(&record, "sha256/ring/mock/4096");
    assert_mentions(&failed["reason"], "wrong answer");
}

#[test]
fn replies_that_break_the_protocol_fail() {
    for (body, words) in [
        ("echo @sgx-bench:zz; sleep 600", "malformed"),
        ("echo @sgx-bench:00ff; sleep 600", "does not speak protocol"),
        (
            r#""$@" | while read -r line; do printf '%s\n%s\n' "$line" "$line"; done"#,
            "without being asked",
        ),
    ] {
        fails_under(body, "60s", &[words]);
    }
}

#[test]
fn a_worker_that_does_not_exit_gives_no_time_for_its_life() {
    let record = under(r#""$@"; sleep 600"#, "^epc_lifecycle/mock", "5s", 1);
    let failed = result(&record, "epc_lifecycle/mock");
    assert_mentions(&failed["reason"], "did not exit");
}

#[test]
fn no_process_outlives_a_host_that_is_interrupted_or_killed() {
    for (signal, status) in [(Signal::SIGINT, Some(130)), (Signal::SIGKILL, None)] {
        let dir = TestDir::new();
        let body = at_request("02*", "touch hanging; sleep 600");
        script(&dir.path("mock"), &format!("{LINGERERS}\n{body}"));
        let options = [WRAP, ["--worker-timeout", "1h"]].concat();
        let mut command = dir.command(&quick("^host_call/mock", &options));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut host = command.spawn().unwrap();
        eventually("the worker hangs", || dir.path("hanging").exists());
        kill(Pid::from_raw(host.id() as i32), signal).unwrap();
        assert_eq!(host.wait().unwrap().code(), status);
        eventually("no process is left", || dir.processes().is_empty());
    }
}
