//! Measuring in each kind of runtime, with real-time settings and under loads.

use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::helpers::*;
use crate::support::{ENCLAVE, Ran, TestDir, eventually, has_tool, on_path, skipped};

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
        let figure =
            regex::Regex::new(r"(\(|C:|Min:|Act:|Avg:|Max:|Spike:|TS:|thread:|value:) *\d+|\d{5,}")
                .unwrap();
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
        "-qu -l 5 --latency 7 -A -c 1",
        "-q -N -l 3 --spike 1 -b 2000000000 --default-system",
        "-q -N -l 30 -b 1 -h 3 --laptop",
        "-q --threads=2 -N --histofall=3 --loops=3000 --interval=100",
    ] {
        let real = Ran::from(Command::new("cyclictest").args(words(line))).exits(0);
        let own = latency(&TestDir::new(), line).exits(0);
        assert_eq!(shape(&own.out), shape(&real.out), "{line}");
    }
}

#[test]
fn real_time_threads_on_one_cpu_all_keep_measuring() {
    if !may_use_real_time() {
        return;
    }
    let (dir, cpu) = (TestDir::new(), sgx_bench_process::cpus::allowed()[0]);
    latency(&dir, &format!("-q -t3 -d0 -a{cpu} -p10 -D2 --json j")).exits(0);
    let cycles = |thread: &str| dir.json("j")["thread"][thread]["cycles"].as_u64().unwrap();
    let mut cycles = ["0", "1", "2"].map(cycles);
    cycles.sort_unstable();
    assert!(cycles[0] * 3 > cycles[2], "{cycles:?}");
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
        ("-a 3-1", "list of CPUs"),
        ("--policy fast", "--policy"),
        ("--stress disk", "--stress"),
        ("--histfile h", "needs a histogram"),
        ("-h 9 --histfile new --json kept/below", "cannot write"),
        ("-h 9 --histfile kept --json kept/below", "cannot write"),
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
