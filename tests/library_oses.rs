//! Gramine, Occlum and WAMR: for real where they are installed, and otherwise through mock tools.

mod mocks;
mod support;

use std::fs;
use std::process::Command;

use mocks::{assert_mentions, assert_paired, assert_skipped, named, quick, script, with_tools};
use serde_json::{Value, json};
use sgx_bench_outside::pipe::Reading;
use sgx_bench_worker::protocol::Request;
use support::{Ran, TestDir, on_path, result, skipped};

/// Like the real tool, it runs one program at a time in an instance.
const OCCLUM: &str = r#"echo "$SGX_MODE $*" >> "$TMPDIR/calls"
case $1 in
init)
    mkdir -p image/bin image/opt/occlum/glibc/lib
    cp "$TMPDIR/glibc" image/opt/occlum/glibc/lib/libc.so.6
    echo '{"resource_limits": {"kept": 1}, "process": {}, "metadata": {}, "feature": {}}' > Occlum.json;;
build)
    cp Occlum.json "$TMPDIR"; ls image/bin > "$TMPDIR/programs"
    echo "${BUILT_MODE:-$SGX_MODE}" > .sgx_mode;;
run)
    mkdir running || exit 1
    "image$2" "image$3"; rmdir running;;
esac"#;

/// A wrapper that, like Occlum, starts a thread of its own process for a pipe's reader. At the next
/// request it appends that thread's scheduling policy and number of CPUs to a log.
const THREAD_FOR_READER: &str = r#"
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *idle(void *unused) { for (;;) pause(); }

int main(int count, char **arguments) {
    int relay[2], policy;
    if (pipe(relay)) return 1;
    if (fork() == 0) {
        dup2(relay[0], 0), close(relay[1]);
        return execv(arguments[1], arguments + 1);
    }
    pthread_t thread = 0;
    for (char line[999]; fgets(line, sizeof line, stdin); dprintf(relay[1], "%s", line)) {
        if (thread) {
            cpu_set_t cpus;
            struct sched_param unused;
            pthread_getschedparam(thread, &policy, &unused);
            pthread_getaffinity_np(thread, sizeof cpus, &cpus);
            FILE *log = fopen(LOG, "a");
            fprintf(log, "batch %d, cpus %d\n", policy == SCHED_BATCH, CPU_COUNT(&cpus));
            fclose(log), thread = 0;
        }
        if (strncmp(line, START_READER, 2) == 0) pthread_create(&thread, NULL, idle, NULL);
    }
}
"#;

fn with_mocks(dir: &TestDir, arguments: &[&str]) -> Ran {
    Ran::from(with_tools(
        &mut dir.command(arguments),
        &dir.path("build/bin"),
    ))
}

fn read(dir: &TestDir, name: &str) -> String {
    fs::read_to_string(dir.path(name)).unwrap()
}

/// With a mock Occlum whose glibc goes up to this version.
fn occlum_desk(glibc_minor: u32) -> TestDir {
    let dir = TestDir::new();
    script(&dir.path("build/bin/occlum"), OCCLUM);
    let versions = (0..=glibc_minor).flat_map(|minor| {
        ["", ".2", ".3", ".4", ".5"].map(|patch| format!("GLIBC_2.{minor}{patch}\0"))
    });
    fs::write(dir.path("glibc"), versions.collect::<String>()).unwrap();
    fs::create_dir(dir.path("include")).unwrap();
    let header = [("MAJOR", 0), ("MINOR", 31), ("PATCH", 2)]
        .map(|(part, number)| format!("#define OCCLUM_{part}_VERSION {number}\n"));
    fs::write(dir.path("include/occlum_version.h"), header.concat()).unwrap();
    dir
}

/// Runs these benchmarks, each with `RUNTIME` for the runtime, and returns the record.
#[track_caller]
fn measures(runtime: &str, ids: &[&str], others: &str) -> Value {
    let ids = ids.iter().map(|id| id.replace("RUNTIME", runtime));
    let ids: Vec<_> = ids.collect();
    let filter = format!("^({}|{others}/{runtime})$", ids.join("|"));
    let dir = TestDir::new();
    dir.run(&quick(&filter, &["--runtime", runtime])).exits(0);
    let record = dir.json("record.json");
    for id in ids {
        assert_paired(result(&record, &id));
    }
    assert!(named(&record["runtimes"], runtime)["version"].is_string());
    record
}

#[track_caller]
fn runs_the_module(runtime: &str) {
    let ids = [
        "host_call/RUNTIME",
        "runtime_start/RUNTIME",
        "epc_touch/sequential/RUNTIME/262144",
        "epc_touch/random/RUNTIME/4194304",
    ];
    let record = measures(runtime, &ids, "spawn_posix");
    assert_skipped(result(&record, &format!("spawn_posix/{runtime}")), "module");
    assert_eq!(named(&record["runtimes"], runtime)["kind"], "interpreter");
}

#[test]
fn a_runtime_that_is_not_installed_is_refused_with_how_to_get_it() {
    let dir = TestDir::new();
    let bare = |arguments: &[&str]| Ran::from(dir.command(arguments).env("PATH", dir.path("")));
    let doctor: Value = serde_json::from_str(&bare(&["doctor", "--json"]).out).unwrap();
    for runtime in [
        "gramine-direct",
        "gramine-sgx",
        "occlum-sim",
        "occlum-hw",
        "iwasm",
    ] {
        bare(&quick(".", &["--runtime", runtime])).refuses("Install");
        let check = named(&doctor["checks"], runtime);
        assert_eq!(check["ok"], false);
        assert_mentions(&check["remedy"], "https://");
    }
    assert_eq!(
        named(&doctor["checks"], "wamr")["ok"],
        cfg!(feature = "wamr")
    );
}

#[test]
fn the_doctor_gives_versions_and_notices_a_broken_tool() {
    let dir = occlum_desk(99);
    script(
        &dir.path("build/bin/gramine-direct"),
        "printf 'Gramine 1.8 (abc)'",
    );
    script(&dir.path("build/bin/gramine-manifest"), "");
    script(&dir.path("build/bin/iwasm"), "echo no enclave; exit 1");
    let doctor: Value = serde_json::from_str(&with_mocks(&dir, &["doctor", "--json"]).out).unwrap();
    for (runtime, ok, words) in [
        ("gramine-direct", true, "version 1.8 "),
        ("occlum-sim", true, "version 0.31.2 "),
        ("iwasm", false, "no enclave"),
    ] {
        assert_eq!(named(&doctor["checks"], runtime)["ok"], ok);
        assert_mentions(&named(&doctor["checks"], runtime)["detail"], words);
    }
}

#[test]
fn hardware_runtimes_never_fall_back() {
    let dir = occlum_desk(99);
    let doctor: Value = serde_json::from_str(&dir.run(&["doctor", "--json"]).out).unwrap();
    if named(&doctor["checks"], "device")["ok"] == true {
        return skipped("this machine has SGX");
    }
    for tool in ["gramine-sgx", "gramine-sgx-sign", "gramine-manifest"] {
        script(&dir.path(&format!("build/bin/{tool}")), "touch calls");
    }
    for runtime in ["gramine-sgx", "occlum-hw"] {
        with_mocks(&dir, &quick(".", &["--runtime", runtime])).refuses("needs SGX hardware");
    }
    assert!(!dir.path("calls").exists());
}

#[test]
fn a_tool_that_fails_stops_the_run_with_its_output() {
    let dir = TestDir::new();
    script(&dir.path("build/bin/gramine-direct"), "");
    script(
        &dir.path("build/bin/gramine-manifest"),
        "echo no jinja >&2; exit 1",
    );
    with_mocks(&dir, &["list", "--runtime", "gramine-direct"]).exits(0);
    with_mocks(&dir, &quick("^host_call", &["--runtime", "gramine-direct"])).refuses("no jinja");
}

#[test]
fn occlum_is_configured_built_and_run() {
    let dir = occlum_desk(99);
    let filter = "^(spawn_.*|runtime_start|epc_touch/random|pipe_round_trip)/occlum-sim(/268435456)?$|^epc_first_touch/occ";
    let options = [
        "--runtime",
        "occlum-sim",
        "--libos-size",
        "256m",
        "--libos-threads",
        "12",
    ];
    let mut command = dir.command(&quick(filter, &options));
    Ran::from(with_tools(&mut command, &dir.path("build/bin")).env("SGX_MODE", "HW")).exits(0);

    let record = dir.json("record.json");
    assert_paired(result(&record, "spawn_posix/occlum-sim"));
    assert_paired(result(&record, "runtime_start/occlum-sim"));
    assert_skipped(result(&record, "spawn_fork/occlum-sim"), "no fork");
    assert_skipped(result(&record, "spawn_fork_exec/occlum-sim"), "no fork");
    let too_large = result(&record, "epc_touch/random/occlum-sim/268435456");
    assert_skipped(too_large, "--libos-size 512MiB");
    let runtime = named(&record["runtimes"], "occlum-sim");
    assert_eq!(runtime["kind"], "simulated");
    for (setting, value) in [
        ("user_space_bytes", 256 << 20),
        ("user_space_max_bytes", 256 << 20),
        ("threads", 12),
        ("max_threads", 12),
        ("pipe_bytes", 1 << 20),
        ("process_heap_bytes", 32 << 20),
        ("process_stack_bytes", 4 << 20),
    ] {
        assert_eq!(runtime["settings"][setting], value, "{setting}");
    }
    for (id, words) in [
        ("spawn_posix/occlum-sim", "32 MiB heap and 4 MiB stack"),
        ("pipe_round_trip/occlum-sim", "buffer of 1 MiB"),
        ("epc_first_touch/occlum-sim/16777216", "takes no fault"),
    ] {
        assert_mentions(result(&record, id), words);
    }
    assert_eq!(
        dir.json("Occlum.json")["process"],
        json!({ "default_heap_size": "32MB", "default_stack_size": "4MB" })
    );
    assert_eq!(
        dir.json("Occlum.json")["resource_limits"],
        json!({ "kept": 1, "user_space_size": "256MB", "max_num_of_threads": 12 })
    );
    let calls = read(&dir, "calls");
    let calls: Vec<_> = calls.lines().collect();
    assert_eq!(calls[0], "SIM init");
    assert!(calls[1].starts_with("SIM build --sgx-mode SIM --sign-key /"));
    let run = "SIM run /bin/sgx-bench-worker /bin";
    assert!(calls[2..].iter().all(|call| *call == run), "{calls:?}");
}

#[test]
fn a_pipe_reader_that_is_a_thread_is_placed_like_a_process() {
    let dir = TestDir::new();
    let request = Request::StartReader(Reading::Echo).to_line(0);
    let log = dir.path("threads");
    let names = format!(
        "#define START_READER {:?}\n#define LOG {log:?}\n",
        &request[..2]
    );
    fs::write(dir.path("wrapper.c"), names + THREAD_FOR_READER).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-pthread", "-o", "wrapper", "wrapper.c"]);
    Ran::from(compiler.current_dir(dir.path(""))).exits(0);

    let wrap = format!("threaded='{}'", dir.path("wrapper").display());
    let filter = "^pipe_round_trip/steady/threaded";
    dir.run(&quick(filter, &["--wrap", &wrap])).exits(0);
    let threads = read(&dir, "threads");
    let placed = threads.lines().all(|line| line == "batch 1, cpus 1");
    assert!(placed && !threads.is_empty(), "{threads}");
}

#[test]
fn occlum_in_another_mode_than_asked_is_refused() {
    let dir = occlum_desk(99);
    let mut command = dir.command(&quick("^host_call", &["--runtime", "occlum-sim"]));
    Ran::from(with_tools(&mut command, &dir.path("build/bin")).env("BUILT_MODE", "HW"))
        .refuses("not for SIM");
}

#[test]
fn an_occlum_with_an_old_glibc_needs_a_worker_of_the_users() {
    let dir = occlum_desk(3);
    let mut arguments = quick("^host_call/occ", &["--runtime", "occlum-sim"]);
    with_mocks(&dir, &arguments).refuses("--occlum-worker");
    arguments.extend(["--occlum-worker", "own/worker"]);
    script(&dir.path("own/worker"), "echo the given one >&2");
    with_mocks(&dir, &arguments).refuses("own/sgx-bench-helper");
    script(&dir.path("own/sgx-bench-helper"), "");
    script(&dir.path("own/sgx-bench-minimal"), "");
    let ran = with_mocks(&dir, &arguments).exits(1);
    assert!(ran.err.contains("the given one"), "{}", ran.err);
    let programs = "sgx-bench-helper\nsgx-bench-minimal\nsgx-bench-worker\n";
    assert_eq!(read(&dir, "programs"), programs);
}

#[test]
fn each_build_of_iwasm_gets_options_that_it_knows_and_none_is_hardware() {
    for (help, options, sgx_build) in [
        ("--interp", "--interp --heap-size=0 /", Value::Null),
        ("sgx_create_enclave", "--heap-size=0 /", json!(true)),
    ] {
        let dir = TestDir::new();
        let body = format!(
            r#"case $1 in --version) echo iwasm 2.1.0;; --help) echo {help}; exit 1;; *) echo "$*" > calls;; esac"#
        );
        script(&dir.path("build/bin/iwasm"), &body);
        with_mocks(&dir, &quick("^host_call/iwasm", &["--runtime", "iwasm"])).exits(1);
        let call = read(&dir, "calls");
        assert!(
            call.starts_with(options) && call.ends_with(".wasm\n"),
            "{call}"
        );
        let record = dir.json("record.json");
        let runtime = named(&record["runtimes"], "iwasm");
        assert_eq!(runtime["kind"], "interpreter");
        assert_eq!(runtime["version"], "2.1.0");
        assert_eq!(runtime["settings"]["sgx_build"], sgx_build);
        let limit = json!((sgx_build == true).then_some(16 << 20));
        assert_eq!(runtime["settings"]["sgx_default_memory_bytes"], limit);
    }
}

#[test]
fn real_gramine_runs_every_family() {
    if !on_path("gramine-direct") {
        return skipped("gramine-direct is not installed");
    }
    let ids = [
        "syscall_null/RUNTIME",
        "p256_sign/openssl/RUNTIME",
        "store_bypass/plain/RUNTIME",
        "pipe_write/RUNTIME/4096",
        "spawn_fork/RUNTIME",
        "spawn_posix/RUNTIME",
        "runtime_start/RUNTIME",
        "epc_touch/random/RUNTIME/262144",
    ];
    let record = measures("gramine-direct", &ids, "host_call");
    let runtime = named(&record["runtimes"], "gramine-direct");
    assert_eq!(runtime["kind"], "simulated");
    assert_eq!(runtime["settings"]["files"], "trusted");
    assert!(runtime["settings"]["patched_c_library"].is_boolean());
}

#[test]
fn real_occlum_spawns_but_does_not_fork() {
    if !on_path("occlum") {
        return skipped("occlum is not installed");
    }
    let ids = ["syscall_null/RUNTIME", "spawn_posix/RUNTIME"];
    let record = measures("occlum-sim", &ids, "spawn_fork");
    assert_skipped(result(&record, "spawn_fork/occlum-sim"), "no fork");
}

#[test]
fn real_iwasm_runs_the_module() {
    if !on_path("iwasm") {
        return skipped("iwasm is not installed");
    }
    runs_the_module("iwasm");
}

#[test]
fn embedded_wamr_runs_the_module() {
    if cfg!(feature = "wamr") {
        return runs_the_module("wamr");
    }
    TestDir::new()
        .run(&["list", "--runtime", "wamr"])
        .refuses("--features wamr");
    skipped("this build lacks the feature wamr");
}
