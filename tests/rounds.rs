//! Rounds: what they record, what Criterion gets of them, and how a run survives them.

mod mocks;
mod support;

use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use support::{ENCLAVE, Ran, TestDir, eventually, has_tool, result};

fn numbers(list: &Value, field: &str) -> Vec<f64> {
    let list = list.as_array().unwrap().iter();
    list.map(|item| item[field].as_f64().unwrap()).collect()
}

fn start(dir: &TestDir, arguments: &[&str]) -> Child {
    let mut command = dir.command(arguments);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

/// The process of the present round, once it has started.
fn round_of(run: &Child) -> Pid {
    let (path, mut found) = (format!("/proc/{0}/task/{0}/children", run.id()), None);
    eventually("a round starts", || {
        let children = fs::read_to_string(&path).unwrap();
        found = children
            .split_whitespace()
            .map(|id| id.parse().unwrap())
            .find(|id: &i32| {
                let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
                String::from_utf8_lossy(&environment).contains("SGX_BENCH_ROUND_FOLDER")
            });
        found.is_some()
    });
    Pid::from_raw(found.unwrap())
}

#[test]
fn the_figures_come_from_the_rounds_and_so_do_criterions_samples() {
    let dir = TestDir::new();
    dir.run(&[
        "run",
        "--quick",
        "^p256_sign/ring",
        "--sample-size",
        "12",
        "--record",
        "run.json",
    ])
    .exits(0);
    let record = dir.json("run.json");
    let signing = result(&record, &format!("p256_sign/ring/{ENCLAVE}"));
    let [times, mut ratios] =
        ["median_ns", "ratio"].map(|field| numbers(&signing["rounds"], field));
    assert_eq!(times.len(), 12);
    assert_eq!(
        signing["best_ns"],
        times.iter().copied().fold(f64::MAX, f64::min)
    );
    ratios.sort_by(f64::total_cmp);
    assert_eq!(
        [&signing["ratio"]["low"], &signing["ratio"]["high"]],
        [ratios[2], ratios[9]]
    );
    assert!(signing["tails"]["mean_ns"].as_f64() >= signing["tails"]["min_ns"].as_f64());
    assert_eq!(
        signing["store_bypass_ratio"].is_null(),
        record["machine"]["store_bypass_unmeasured"].is_string()
    );

    let sample = dir.json(&format!(
        "sgx-bench-results/p256_sign/ring_{ENCLAVE}/new/sample.json"
    ));
    assert_eq!(sample["times"].as_array().unwrap().len(), times.len());
    for (index, time_ns) in times.iter().enumerate() {
        let [total, iterations] =
            ["times", "iters"].map(|list| sample[list][index].as_f64().unwrap());
        assert!((total / iterations / time_ns - 1.0).abs() < 1e-9);
    }
}

#[test]
fn each_round_is_a_fresh_process_and_a_worker_starts_only_in_rounds() {
    let dir = TestDir::new();
    mocks::script(&dir.path("mock"), r#"echo $PPID >> parents; exec "$@""#);
    dir.run(&mocks::quick("^host_call/mock", &["--wrap", "mock=./mock"]))
        .exits(0);
    let parents = fs::read_to_string(dir.path("parents")).unwrap();
    let different: std::collections::HashSet<_> = parents.lines().collect();
    assert_eq!((parents.lines().count(), different.len()), (10, 10));
}

#[test]
fn a_benchmark_that_hangs_or_is_killed_fails_alone() {
    for (signal, cause) in [
        (Signal::SIGSTOP, "--timeout"),
        (Signal::SIGABRT, "SIGABRT"),
        (Signal::SIGKILL, "out of memory"),
    ] {
        let dir = TestDir::new();
        // The wrapper strikes the round's process as the first benchmark is prepared, and only once.
        let body = format!(
            r#"while read -r line; do
case $line in 01*) [ -e struck ] || {{ touch struck; kill -{} $PPID; sleep 600; }};; esac; echo "$line"
done | "$@""#,
            signal as i32
        );
        mocks::script(&dir.path("mock"), &body);
        let options = ["--wrap", "mock=./mock", "--timeout", "10s"];
        dir.run(&mocks::quick("^(syscall_null|host_call)/mock", &options))
            .exits(1);
        let record = dir.json("record.json");
        let failed = result(&record, "syscall_null/mock");
        mocks::assert_mentions(&failed["reason"], cause);
        assert!(failed["median_ns"].is_null() && record["complete"] == true);
        mocks::assert_paired(result(&record, "host_call/mock"));
        assert_eq!(
            result(&record, "syscall_null/native-worker")["status"],
            "ok"
        );
        eventually("no process is left", || dir.processes().is_empty());
    }
}

#[test]
fn a_worker_that_cannot_start_is_tried_only_twice_in_a_run() {
    let dir = TestDir::new();
    mocks::script(&dir.path("mock"), "echo >> tries; exit 1");
    dir.run(&mocks::quick(
        "^pipe_write/mock",
        &["--wrap", "mock=./mock"],
    ))
    .exits(1);
    assert_eq!(fs::read_to_string(dir.path("tries")).unwrap(), "\n\n");
}

#[test]
fn a_record_that_cannot_be_written_is_kept_beside_the_report() {
    let dir = TestDir::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    symlink("/proc/self/fd/1", dir.path("stream")).unwrap();
    let mut command = dir.command(&["run", "--quick", "ecall_empty", "--record", "stream"]);
    let ran = Ran::from(command.stdout(writer)).exits(2);
    let (_, rest) = ran.err.split_once("The record is in ").unwrap();
    assert_eq!(dir.json(rest.split(' ').next().unwrap())["complete"], true);
}

#[test]
fn a_killed_run_leaves_a_report_and_the_next_run_removes_its_folder() {
    let dir = TestDir::new();
    let folders = || {
        let names = fs::read_dir(dir.path(""))
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        names
            .filter(|name| name.to_string_lossy().starts_with("sgx-bench-"))
            .count()
    };
    let mut run = start(
        &dir,
        &["run", "_empty", "--measurement-time", "100", "--out", "out"],
    );
    round_of(&run);
    dir.run(&["list"]).exits(0);
    assert_eq!(folders(), 1, "the folder of a live run must stay");
    kill(Pid::from_raw(run.id() as i32), Signal::SIGKILL).unwrap();
    run.wait().unwrap();
    eventually("no process is left", || dir.processes().is_empty());
    dir.run(&["list"]).exits(0);
    assert_eq!(folders(), 0);
    let pages = fs::read_dir(dir.path("out/records"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let page = pages
        .filter(|path| path.extension().is_some_and(|end| end == "html"))
        .collect::<Vec<_>>();
    assert!(fs::read_to_string(&page[0]).unwrap().contains("incomplete"));
}

#[test]
fn a_record_is_written_through_a_link_even_to_standard_output() {
    let dir = TestDir::new();
    symlink("real.json", dir.path("dangling")).unwrap();
    symlink("/proc/self/fd/1", dir.path("stream")).unwrap();
    dir.run(&["run", "--quick", "ecall_empty", "--record", "dangling"])
        .exits(0);
    let mut command = dir.command(&["run", "--quick", "ecall_empty", "--record", "stream"]);
    let ran = Ran::from(command.stdout(fs::File::create(dir.path("out.json")).unwrap())).exits(0);
    assert!(
        ran.err.contains("ecall_empty"),
        "the table goes to standard error"
    );
    for (link, file) in [("dangling", "real.json"), ("stream", "out.json")] {
        assert!(dir.path(link).is_symlink());
        assert_eq!(dir.json(file)["complete"], true);
    }
}

/// Runs the program from a shell, after this command.
fn after(dir: &TestDir, command: &str, arguments: &[&str]) -> Ran {
    let mut shell = Command::new("bash");
    shell.args([
        "-c",
        &format!(r#"{command}; exec "$@""#),
        "bash",
        env!("CARGO_BIN_EXE_sgx-bench"),
    ]);
    shell
        .args(arguments)
        .current_dir(dir.path(""))
        .env("TMPDIR", dir.path(""));
    Ran::from(shell.env_remove("CARGO_PKG_NAME"))
}

#[test]
fn an_odd_environment_works_or_is_named() {
    let dir = TestDir::new();
    after(&dir, "trap '' CHLD", &["run", "--quick", "spawn_posix"]).exits(0);
    after(&dir, "export TMPDIR=", &["run", "--quick", "ecall_empty"]).exits(0);
    after(&dir, "ulimit -n 7", &["run", "--quick", "ecall_empty"]).refuses("ulimit -n");
    let escaped = dir.run(&["run", "--no\u{1b}[2J"]).exits(2).err
        + &dir.run(&["run", "\u{1b}[2J"]).exits(2).err;
    assert!(!escaped.contains('\u{1b}'), "{escaped:?}");
}

#[test]
fn a_benchmark_beyond_the_limit_on_memory_fails_alone() {
    if ENCLAVE != "sim-builtin" {
        return support::skipped("Intel's runtime reserves more addresses than this limit allows");
    }
    let dir = TestDir::new();
    let arguments = [
        "run",
        "--quick",
        "^ecall_empty|^epc_lifecycle",
        "--record",
        "run.json",
    ];
    after(&dir, "ulimit -v 150000", &arguments).exits(1);
    let record = dir.json("run.json");
    assert_eq!(
        result(&record, "epc_lifecycle/sim-builtin")["status"],
        "failed"
    );
    assert_eq!(result(&record, "ecall_empty/sim-builtin")["status"], "ok");
}

#[test]
fn a_family_is_chosen_by_option_or_by_a_filter_that_matches_no_id() {
    let dir = TestDir::new();
    let list = |arguments: &[&str]| dir.run(&[&["list"], arguments].concat()).exits(0).out;
    assert_eq!(list(&["crypto"]), list(&["--family", "crypto"]));
    assert!(list(&["crypto"]).contains("sha256/ring") && !list(&["crypto"]).contains("pipe"));
    assert!(
        list(&["--family", "ecall"]).contains("ocall_empty")
            && !list(&["ecall"]).contains("ocall_empty")
    );
    assert_eq!(
        list(&["--family", "crypto", "sign/ring/native"]),
        "p256_sign/ring/native\n"
    );
    dir.run(&["list", "--family", "crypt"])
        .refuses("choose from control, ecall, crypto");
    assert!(
        !dir.run(&["list", "zebra"])
            .exits(2)
            .err
            .contains("Near matches")
    );
}

/// Compiles a library for LD_PRELOAD.
fn library(dir: &TestDir, source: &str) -> std::path::PathBuf {
    fs::write(dir.path("preload.c"), source).unwrap();
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o", "preload.so", "preload.c"]);
    Ran::from(compile.current_dir(dir.path(""))).exits(0);
    dir.path("preload.so")
}

#[test]
fn the_store_bypass_ratio_is_the_native_time_with_the_bypass_disabled() {
    let dir = TestDir::new();
    // It stands in for the kernel's control, and makes the clock run three times as fast while the
    // bypass is disabled.
    let source = r#"
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static __thread long state = PR_SPEC_ENABLE;
long mock_prctl(int, long, long, long, long) __asm__("prctl");
long mock_prctl(int option, long a, long b, long c, long d) {
    if (option == PR_GET_SPECULATION_CTRL) return PR_SPEC_PRCTL | state;
    if (option == PR_SET_SPECULATION_CTRL) return state = b, 0;
    return syscall(SYS_prctl, option, a, b, c, d);
}
int clock_gettime(clockid_t clock, struct timespec *time) {
    long status = syscall(SYS_clock_gettime, clock, time);
    long ns = (time->tv_sec * 1000000000 + time->tv_nsec) * (state == PR_SPEC_DISABLE ? 3 : 1);
    *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    return status;
}"#;
    let mut run = dir.command(&["run", "--quick", "^p256_sign/ring", "--record", "run.json"]);
    Ran::from(run.env("LD_PRELOAD", library(&dir, source))).exits(0);
    let record = dir.json("run.json");
    let signing = result(&record, &format!("p256_sign/ring/{ENCLAVE}"));
    let ratio = signing["store_bypass_ratio"].as_f64().unwrap();
    assert!((2.0..4.5).contains(&ratio), "{ratio}");
    assert!(record["machine"]["store_bypass_unmeasured"].is_null());
    assert!(result(&record, "p256_sign/ring/native")["store_bypass_ratio"].is_null());
}

#[test]
fn on_a_full_disk_the_record_is_rescued_and_only_it_is_named() {
    let dir = TestDir::new();
    // Once a round has run, no file below `full` can be replaced or written.
    let source = r#"
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
__attribute__((constructor)) static void fill(void) {
    if (getenv("SGX_BENCH_ROUND_FOLDER")) close(creat("filled", 0600));
}
ssize_t write(int file, const void *data, size_t size) {
    char link[32], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    if (readlink(link, path, 4095) > 0 && strstr(path, "/full/") && !access("filled", F_OK))
        return errno = ENOSPC, -1;
    return syscall(SYS_write, file, data, size);
}"#;
    let mut run = dir.command(&["run", "--quick", "control", "--out", "full"]);
    let ran = Ran::from(run.env("LD_PRELOAD", library(&dir, source))).exits(2);
    assert!(ran.err.contains("No space left"), "{}", ran.err);
    let (_, rest) = ran.out.split_once("Record:").unwrap();
    assert_eq!(dir.json(rest.trim())["complete"], true);
}

#[test]
fn a_wrong_byte_in_a_pipe_is_named() {
    let dir = TestDir::new();
    let source = "#define _GNU_SOURCE\n#include <sys/syscall.h>\n#include <unistd.h>\n\
        ssize_t write(int file, const void *data, size_t size) {\n\
            static int large;\n\
            if (size == 65536 && ++large == 2) return syscall(SYS_write, file, \"\", 1);\n\
            return syscall(SYS_write, file, data, size);\n}\n";
    let mut run = dir.command(&["run", "--quick", "^pipe_write/native/65536"]);
    let ran = Ran::from(run.env("LD_PRELOAD", library(&dir, source))).exits(1);
    assert!(ran.err.contains("wrong bytes"), "{}", ran.err);
}

#[test]
fn the_crypto_family_runs_on_a_cpu_without_avx() {
    if ENCLAVE != "sim-builtin" {
        return support::skipped("it tests sim-builtin");
    } else if !has_tool("qemu-x86_64") {
        return;
    }
    let dir = TestDir::new();
    let mut qemu = Command::new("qemu-x86_64");
    qemu.args(["-cpu", "Denverton", env!("CARGO_BIN_EXE_sgx-bench")]);
    qemu.args([
        "run", "--quick", "--family", "crypto", "--record", "run.json", "--out", "out",
    ]);
    Ran::from(qemu.current_dir(dir.path("")).env("TMPDIR", dir.path(""))).exits(0);
    let record = dir.json("run.json");
    let xfrm = &mocks::named(&record["runtimes"], ENCLAVE)["settings"]["xfrm"];
    let xfrm = u64::from_str_radix(&xfrm.as_str().unwrap()[2..], 16).unwrap();
    assert_eq!(xfrm & 0b111, 0b011, "SSE without AVX");
    assert_eq!(
        result(&record, "sha256/ring/sim-builtin/4096")["status"],
        "ok"
    );
}
