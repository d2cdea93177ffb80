//! `latency-matrix` and its preset. The stressors are scripts.

use std::fs;

use regex::Regex;
use sgx_bench_process::{cpus, process};

use crate::helpers::*;
use crate::support::{ENCLAVE, Ran, TestDir, eventually, has_tool};

#[test]
fn the_matrix_says_what_an_ordinary_user_was_refused() {
    if !has_tool("setpriv") {
        return;
    }
    let dir = TestDir::new();
    let line = "latency-matrix --duration 100ms --runtime native-worker --out o";
    let path = stressors(&dir, "exec sleep 600");
    let ran = Ran::from(unprivileged(&dir, line).env("PATH", path)).exits(0);
    let folder = matrix_folder(&dir);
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
fn the_preset_runs_the_papers_loads_and_the_page_agrees_with_the_terminal() {
    let dir = TestDir::new();
    let log = "echo $(basename $0) $* on $(grep Cpus_allowed_list /proc/self/status | cut -f2)";
    let path = stressors(&dir, &format!("{log} >> $TMPDIR/calls; exec sleep 600"));
    let line = "latency-matrix --preset ecrts --load-memory 64MiB --duration 200ms \
                --runtime native-worker --out o";
    let ran = Ran::from(dir.command(&words(line)).env("PATH", path)).exits(0);

    let calls = read(&dir, "calls");
    let measured: Vec<_> = cpus::allowed().iter().rev().take(4).collect();
    let groups = 8 / measured.len();
    for cpu in &measured {
        let call = format!("hackbench -s 512 -l 2147483647 -g {groups} -f 8 on {cpu}\n");
        assert!(calls.contains(&call), "{calls}");
    }
    assert!(calls.contains("stress-ng --timer 4 --timer-freq 1000000 --timeout 0 on"));
    assert!(calls.contains("stress-ng --vm 2 --vm-bytes 64M --mmap 2 --page-in --timeout 0 on"));

    let folder = matrix_folder(&dir);
    let page = fs::read_to_string(folder.join("index.html")).unwrap();
    let text = Regex::new(r"(<[^>]*>|\s|µs)+").unwrap();
    let page = text.replace_all(&page, " ");
    let facts = summary(&dir, folder.join("native_vm.ct").to_str().unwrap());
    assert_eq!(facts["threads"].as_array().unwrap().len(), measured.len());
    let cpu = text.replace_all(facts["cpu"].as_str().unwrap(), " ");
    let printed = text.replace_all(&ran.out, " ");
    for said in [&cpu, "PREEMPT_RT", "--vm-bytes 64M instead of the paper"] {
        assert!(printed.contains(said) && page.contains(said), "{said}");
    }
    assert_eq!(page.matches("(preset ecrts)").count(), 4);

    let row = Regex::new(r"(?m)^(\S+)( \(simulated\))? +(\w+) +(\d+ +\d.*)$").unwrap();
    assert_eq!(row.captures_iter(&ran.out).count(), 12, "{}", ran.out);
    for row in row.captures_iter(&ran.out) {
        let mark = row.get(2).map_or("", |_| " simulated");
        let figures = text.replace_all(&row[4], " ");
        let expected = format!("{}_{}.ct{mark} {figures} ", &row[1], &row[3]);
        assert!(page.contains(&expected), "{expected} is not in {page}");
    }
}

#[test]
fn under_the_preset_one_worker_has_a_thread_on_each_cpu() {
    let dir = TestDir::new();
    let path = stressors(&dir, "exec sleep 600");
    fs::write(dir.path("wrap"), "echo $$ >> $TMPDIR/workers; exec \"$@\"").unwrap();
    let wrap = format!("logged=sh {}", dir.path("wrap").display());
    let mut command = dir.command(&words(
        "latency-matrix --preset ecrts --duration 1s --out o",
    ));
    let _running = Running::start(&dir, command.args(["--wrap", &wrap]).env("PATH", path));
    let mut expected: Vec<_> = cpus::allowed()
        .iter()
        .rev()
        .take(4)
        .map(|&cpu| vec![cpu])
        .collect();
    expected.sort();
    eventually("one worker has a pinned thread on each CPU", || {
        let workers = fs::read_to_string(dir.path("workers")).unwrap_or_default();
        workers.lines().filter_map(|id| id.parse().ok()).any(|id| {
            let threads = process::threads(nix::unistd::Pid::from_raw(id));
            let mut pinned: Vec<_> = threads.into_iter().flat_map(cpus::affinity).collect();
            pinned.sort();
            pinned == expected
        })
    });
}

#[test]
fn bad_options_are_refused_before_anything_is_measured() {
    let dir = TestDir::new();
    let path = stressors(&dir, "exec sleep 600");
    fs::write(dir.path("file"), "kept").unwrap();
    for (line, cause) in [
        ("--out o", "--duration"),
        ("--preset other", "ecrts"),
        ("--preset ecrts --interval 200", "cannot be used with"),
        ("--duration 1h --load-memory 1GiB", "--preset"),
        ("--duration 1h --out file", "cannot create a folder"),
    ] {
        let mut command = dir.command(&words(&format!("latency-matrix {line}")));
        Ran::from(command.env("PATH", &path)).refuses(cause);
    }
    assert_eq!(read(&dir, "file"), "kept");
}
