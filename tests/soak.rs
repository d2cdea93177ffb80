//! `soak`, as a user runs it.

mod support;

use std::fs;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use support::{ENCLAVE, Ran, TestDir, eventually};

const QUICK: &str = "^ecall_empty/";

/// A duration that is over after the first round.
fn one_round(dir: &TestDir, more: &[&str]) -> Ran {
    dir.run(&[&["soak", "--duration", "1ms"], more].concat())
}

/// The fields of each whole round.
fn rounds(dir: &TestDir, log: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(dir.path(log)).unwrap_or_default();
    text.split_inclusive('\n')
        .filter(|line| !line.starts_with('#') && line.ends_with('\n'))
        .map(|line| line.trim_end().split('\t').map(String::from).collect())
        .collect()
}

/// A soak that is killed if its test fails.
struct Running(Child);

impl Running {
    fn past_round(dir: &TestDir, round: usize) -> Self {
        let mut command = dir.command(&["soak", "--duration", "5m", "--log", "log", QUICK]);
        command.stdout(fs::File::create(dir.path("out")).unwrap());
        let running = Self(command.stderr(Stdio::null()).spawn().unwrap());
        eventually("the round is logged", || rounds(dir, "log").len() >= round);
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn the_default_is_the_enclaves_lifecycle_beside_its_baseline_and_its_log_is_found_again() {
    let dir = TestDir::new();
    let first = one_round(&dir, &["--out", "o", "--"]).exits(0);
    assert!(first.out.contains("inconclusive") && first.err.contains("descriptors"));
    assert!(first.err.contains("too few rounds for a verdict"));
    let second = one_round(&dir, &["--out", "o"]).exits(0);
    assert!(second.err.contains("Continuing"));
    let log = second
        .out
        .lines()
        .find_map(|line| line.strip_prefix("Log: "));
    let rounds = rounds(&dir, log.unwrap());
    assert_eq!(rounds.len(), 2);
    for round in rounds {
        assert_eq!(round[0], format!("epc_lifecycle/{ENCLAVE}"));
        assert!(
            round[1..]
                .iter()
                .all(|field| field.parse::<f64>().unwrap() > 0.0)
        );
    }
}

#[test]
fn a_killed_soak_is_continued_but_not_while_it_runs_or_by_another_set_up() {
    let dir = TestDir::new();
    let running = Running::past_round(&dir, 2);
    one_round(&dir, &["--log", "log", QUICK]).refuses("in use");
    drop(running);
    let before = rounds(&dir, "log");
    one_round(&dir, &["--log", "log", "p256_sign/ring"]).refuses("another set-up");
    one_round(&dir, &["--log", "log", "--", QUICK]).exits(0);
    let after = rounds(&dir, "log");
    assert_eq!(after[..after.len() - 1], before);
}

#[test]
fn ctrl_c_gives_the_verdict_so_far_and_leaves_only_the_log() {
    let dir = TestDir::new();
    let mut running = Running::past_round(&dir, 1);
    kill(Pid::from_raw(running.0.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(running.0.wait().unwrap().code(), Some(130));
    assert!(
        fs::read_to_string(dir.path("out"))
            .unwrap()
            .contains("Verdict")
    );
    assert_eq!(fs::read_dir(dir.path("")).unwrap().count(), 2);
}

#[test]
fn creep_in_the_log_is_a_finding() {
    let dir = TestDir::new();
    one_round(&dir, &["--log", "log", QUICK]).exits(0);
    let id = &rounds(&dir, "log")[0][0];
    let mut text = fs::read_to_string(dir.path("log")).unwrap();
    for round in 0..2000 {
        text += &format!("{id}\t{round}\t{}\t1000\t-\t-\t-\n", 2000 + round);
    }
    fs::write(dir.path("log"), text).unwrap();
    let ran = one_round(&dir, &["--log", "log", QUICK]).exits(1);
    assert!(ran.out.contains("Verdict: creep"));
}

#[test]
fn runtimes_take_turns_and_a_failed_round_is_a_finding() {
    let dir = TestDir::new();
    let options = ["--log", "log", "--wrap", "plain=env", "^p256_sign/ring/"];
    for _ in 0..2 {
        one_round(&dir, &options).exits(0);
    }
    let ids: Vec<_> = rounds(&dir, "log")
        .into_iter()
        .map(|round| round[0].clone())
        .collect();
    assert_eq!(
        ids,
        [ENCLAVE, "plain"].map(|name| format!("p256_sign/ring/{name}"))
    );

    let options = [
        "--log",
        "other",
        "--wrap",
        "dead=false",
        "^p256_sign/ring/dead",
    ];
    assert!(one_round(&dir, &options).exits(1).err.contains("failed"));
    assert!(rounds(&dir, "other").is_empty());
}

#[test]
fn bad_input_is_refused() {
    let dir = TestDir::new();
    fs::write(dir.path("notes"), "mine\n").unwrap();
    dir.run(&["soak"]).refuses("--duration");
    dir.run(&["soak", "--duration", "0"]).refuses("more than 0");
    one_round(&dir, &["nonesuch"]).refuses("no benchmark matches");
    one_round(&dir, &[&format!("spawn_fork/{ENCLAVE}")]).refuses("cannot fork");
    one_round(&dir, &["--log", "notes", QUICK]).refuses("not a soak log");
    assert_eq!(fs::read(dir.path("notes")).unwrap(), b"mine\n");
}

#[test]
fn a_kept_enclave_logs_the_part_of_its_heap_that_is_in_use() {
    let dir = TestDir::new();
    one_round(&dir, &["--keep-enclave", "--log", "log"]).exits(0);
    let in_use: u64 = rounds(&dir, "log")[0][4].parse().unwrap();
    assert!((1..8 << 20).contains(&in_use), "{in_use}");
    one_round(&dir, &["--keep-enclave", "lifecycle"]).refuses("none to keep");
}
