//! cyclictest's options.

use std::process::Command;
use std::time::{Duration, SystemTime};

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use regex::Regex;
use sgx_bench_process::cpus;

use crate::helpers::*;
use crate::support::{ENCLAVE, Ran, TestDir, eventually, has_tool, is_root, skipped};

const RUNTIMES: [&str; 3] = ["native", ENCLAVE, "native-worker"];

/// The three numbers of each line that matches.
fn numbers(pattern: &str, text: &str) -> Vec<[u64; 3]> {
    let pattern = Regex::new(pattern).unwrap();
    let lines = pattern.captures_iter(text);
    lines
        .map(|line| line.extract().1.map(|number| number.parse().unwrap()))
        .collect()
}

/// Thread, cycle and latency.
fn samples(text: &str) -> Vec<[u64; 3]> {
    numbers(r"(?m)^ +(\d+): *(\d+): *(\d+)$", text)
}

/// Thread, latency and time.
fn spikes(text: &str) -> Vec<[u64; 3]> {
    numbers(r"T: *(\d+) Spike: *(\d+): TS: *(\d+)", text)
}

#[test]
fn every_option_of_the_installed_cyclictest_is_known() {
    if !has_tool("cyclictest") {
        return;
    }
    let help = Ran::from(Command::new("cyclictest").arg("--help")).out;
    if !help.contains("V 2.40") {
        return skipped("this cyclictest is not version 2.4");
    }
    let dir = TestDir::new();
    let options = Regex::new(r"(?m)^-[a-zA-Z]|--[a-z][a-z_-]+").unwrap();
    assert!(options.find_iter(&help).count() > 60);
    for option in options.find_iter(&help) {
        // The last value is wrong, so that nothing is measured.
        let ran = latency(&dir, &format!("{} -p 100", option.as_str())).exits(2);
        assert!(!ran.err.contains("unexpected argument"), "{}", ran.err);
    }
}

#[test]
fn options_that_cannot_work_are_refused_by_name() {
    let dir = TestDir::new();
    for (option, message) in [
        ("-F pipe", "--fifo) is not supported: the"),
        ("-s", "--system) is not supported: every"),
        ("-x", "--posix_timers) is not supported: a"),
        ("--smi", "--smi is not supported: an"),
        ("-b 9 --tracemark", "--tracemark is not supported: an"),
        ("--dbg_cyclictest", "--dbg_cyclictest is not supported: it"),
        ("-o 2", "add -v"),
        ("-c 2", "--clock"),
        ("-A --secaligned", "cannot be used with"),
    ] {
        latency(&dir, &format!("-l 1 {option}")).refuses(message);
    }
}

#[test]
fn the_line_that_rteval_uses_gives_rows_and_comments_only() {
    if !is_root() || !may_use_real_time() {
        return skipped("locking memory needs root");
    }
    let ran = latency(&TestDir::new(), "-qmu -h 2000 -p95 -t -a -l 50").exits(0);
    let rows = ran
        .out
        .lines()
        .filter(|line| !line.starts_with('#') && !line.is_empty());
    let widths: Vec<_> = rows.map(|row| row.split_whitespace().count()).collect();
    assert_eq!(widths, [cpus::allowed().len() + 1; 2000]);
}

#[test]
fn verbose_prints_every_wake_up_that_the_statistics_count() {
    for runtime in RUNTIMES {
        let dir = TestDir::new();
        let line = format!("-v -t2 -d0 -i200 -l 700 --json j --runtime {runtime}");
        let ran = latency(&dir, &line).exits(0);
        std::fs::write(dir.path("v"), &ran.out).unwrap();
        let (counted, read) = (summary(&dir, "j"), summary(&dir, "v"));
        assert_eq!(read["runtime"], runtime);
        for thread in 0..2 {
            let own = samples(&ran.out)
                .into_iter()
                .filter(|one| one[0] == thread as u64);
            assert!(own.map(|sample| sample[1]).eq(0..700));
            for figure in ["cycles", "min", "max"] {
                assert_eq!(
                    read["threads"][thread][figure],
                    counted["threads"][thread][figure]
                );
            }
        }
    }
}

#[test]
fn oscope_prints_the_largest_of_each_group() {
    let ran = latency(&TestDir::new(), "-v -N -o 10 -l 30 --spike 1").exits(0);
    let (printed, all) = (samples(&ran.out), spikes(&ran.out));
    assert_eq!((printed.len(), all.len()), (3, 30));
    for ([_, cycle, latency], group) in printed.into_iter().zip(all.chunks(10)) {
        assert_eq!(Some(latency), group.iter().map(|spike| spike[1]).max());
        assert_eq!(latency, all[cycle as usize][1]);
    }
}

#[test]
fn a_break_ends_a_run_that_has_no_other_end() {
    for runtime in RUNTIMES {
        let line = format!("-q -N -b 1 --spike 1 --spike-nodes 1 -t2 --runtime {runtime}");
        let ran = latency(&TestDir::new(), &line).exits(0);
        let [[_, latency, _]] = spikes(&ran.out)[..] else {
            panic!("{}", ran.out)
        };
        assert!(ran.out.contains(&format!("# Break value: {latency}\n")));
        assert!(ran.out.contains("C:      1 ") && ran.out.contains("incomplete: -b stopped"));
    }
}

#[test]
fn alignment_and_the_clock_decide_when_wake_ups_are_due() {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap();
    for runtime in RUNTIMES {
        // For each wake-up, its thread and the time at which it was due, to within a microsecond.
        let due = |options: &str| {
            let line = format!("-q -N -t2 -d0 -l 150 --spike 1 --runtime {runtime} {options}");
            let all = spikes(&latency(&TestDir::new(), &line).exits(0).out);
            assert_eq!(all.len(), 300);
            all.into_iter()
                .map(|[thread, late_ns, time_us]| (thread, time_us - late_ns / 1000))
        };
        let start = now();
        for (_, time_us) in due("-c 1 --secaligned 250") {
            assert!((250..=251).contains(&(time_us % 1000)), "{time_us}");
            assert!((start..now()).contains(&Duration::from_micros(time_us)));
        }
        let origins: Vec<_> = due("-A 300")
            .map(|(thread, time)| time - 300 * thread)
            .collect();
        for origin in &origins {
            assert!((origin.abs_diff(origins[0]) + 1) % 1000 <= 2, "{origins:?}");
        }
    }
}

#[test]
fn refresh_on_max_draws_the_table_only_for_a_new_maximum() {
    let ran = latency(&TestDir::new(), "-M -D 1").exits(0);
    let mut tables = numbers(r"Act: *(\d+) Avg: *(\d+) Max: *(\d+)", &ran.out);
    // The last table is drawn in any case.
    tables.pop();
    assert!(!tables.is_empty() && tables.is_sorted_by(|one, next| one[2] < next[2]));
}

#[test]
fn mainaffinity_moves_only_the_main_thread_and_sigusr1_prints_the_status() {
    let (dir, cpu) = (TestDir::new(), cpus::allowed()[0]);
    let line = format!("latency -q --default-system --mainaffinity {cpu}");
    let running = Running::start(&dir, &mut dir.command(&words(&line))).measuring(6);
    running.signal(Signal::SIGUSR1);
    eventually("the status is printed", || {
        read(&dir, "err").contains("T: 0")
    });
    let main = Pid::from_raw(running.0.id() as i32);
    for thread in sgx_bench_process::process::threads(main) {
        let expected = if thread == main {
            &[cpu]
        } else {
            cpus::allowed()
        };
        assert_eq!(cpus::affinity(thread).unwrap(), expected);
    }
    assert_eq!(running.end_with(Signal::SIGINT), Some(130));
    let out = read(&dir, "out");
    assert!(out.contains("without holding /dev/cpu_dma_latency,") && !out.contains("incomplete"));
}
