//! Running the standard tools, and reading from each the nanoseconds of one operation.

use std::fmt;
use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use sgx_bench_record::Record;
use sgx_bench_series::histogram::{Histogram, Percentile};

use sgx_bench_process::{cpus, interrupt, process};

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Where Debian and Ubuntu keep lmbench's programs.
const LMBENCH_FOLDER: &str = "/usr/lib/lmbench/bin/x86_64-linux-gnu";

/// A comparison cannot be made on this machine, for this reason.
#[derive(Debug)]
pub struct Absent(pub String);

impl fmt::Display for Absent {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Absent {}

/// Runs a tool and returns all that it wrote. When it has `processes` processes, the last moves to the
/// next CPU, as the suite's reader does; give 0 to leave them be.
fn output(command: &mut Command, processes: usize) -> Result<String> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let mut log = tempfile::tempfile()?;
    let (next_cpu, start, mut apart) = (cpus::partner(), Instant::now(), processes == 0);
    let mut tool = match process::Owned::spawn(
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?),
    ) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!(Absent(format!("{name} is not installed")))
        }
        other => other.with_context(|| format!("cannot start {name}"))?,
    };
    while !tool.has_exited() {
        interrupt::check()?;
        ensure!(start.elapsed() < TIME_LIMIT, "{name} did not end");
        if !apart && let Some(&last) = process::with_descendants(tool.id()).get(processes - 1) {
            apart = cpus::set_affinity(last, &[next_cpu]).is_ok();
        }
        std::thread::sleep(Duration::from_millis(if apart { 100 } else { 2 }));
    }
    let mut text = String::new();
    log.rewind().and_then(|()| log.read_to_string(&mut text))?;
    if !tool.end().is_some_and(|status| status.success()) {
        bail!(Absent(format!(
            "{name} does not run here: {}",
            text.lines()
                .find(|line| !line.trim().is_empty())
                .unwrap_or_default()
        )));
    }
    Ok(text)
}

/// The positive number that the pattern's group matches.
fn figure(text: &str, pattern: &str) -> Result<f64> {
    let found = Regex::new(pattern)?
        .captures(text)
        .and_then(|groups| groups[1].parse().ok());
    found
        .filter(|number| *number > 0.0)
        .with_context(|| format!("there is no figure in: {}", text.trim()))
}

pub fn openssl_version() -> Result<String> {
    Ok(output(Command::new("openssl").arg("version"), 0)?
        .split(' ')
        .nth(1)
        .unwrap_or("unknown")
        .into())
}

fn openssl_speed(arguments: &[&str]) -> Result<String> {
    output(
        Command::new("openssl")
            .args(["speed", "-mr", "-elapsed", "-seconds", "1"])
            .args(arguments),
        0,
    )
}

pub fn openssl_sign() -> Result<f64> {
    Ok(1e9 / figure(&openssl_speed(&["ecdsap256"])?, r"\+F4:\d+:256:([\d.]+):")?)
}

pub fn openssl_bulk(algorithm: &str, bytes: u32) -> Result<f64> {
    let text = openssl_speed(&["-bytes", &bytes.to_string(), "-evp", algorithm])?;
    Ok(1e9 * f64::from(bytes) / figure(&text, r"\+F:\d+:[^:]+:([\d.]+)")?)
}

pub fn perf_pipe() -> Result<f64> {
    let text = output(
        Command::new("perf").args(["bench", "sched", "pipe", "--loop", "100000"]),
        2,
    )?;
    Ok(1e3 * figure(&text, r"([\d.]+) usecs/op")?)
}

fn find_lmbench(name: &str) -> Result<PathBuf> {
    let found = which::which(name).or_else(|_| which::which_in(name, Some(LMBENCH_FOLDER), "."));
    Ok(found
        .ok()
        .ok_or_else(|| Absent(format!("lmbench's {name} is not installed")))?)
}

/// Without these variables it spends many seconds on calibrating its clock.
fn lmbench(program: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .envs([("ENOUGH", "200000"), ("TIMING_O", "0"), ("LOOP_O", "0")])
        .args(["-N", "3"]);
    command
}

pub fn lmbench_pipe(bytes: u32) -> Result<f64> {
    let text = output(
        lmbench(&find_lmbench("bw_pipe")?).args(["-m", &bytes.to_string()]),
        3,
    )?;
    Ok(1e3 * f64::from(bytes) / figure(&text, r"([\d.]+) MB/sec")?)
}

pub fn lmbench_process(kind: &str) -> Result<f64> {
    let program = find_lmbench("lat_proc")?;
    if kind == "exec" {
        // It executes a fixed path, and when that is missing it times the failure without a word.
        let binary = std::fs::read(&program)?;
        let fixed = regex::bytes::Regex::new(r"(?-u)(/[\w/.-]+/hello)\x00")?
            .captures(&binary)
            .context("lat_proc names no program")?;
        let hello = String::from_utf8_lossy(&fixed[1]);
        ensure!(
            Path::new(&*hello).is_file(),
            Absent(format!("copy lmbench's hello to {hello}"))
        );
    }
    Ok(1e3
        * figure(
            &output(lmbench(&program).arg(kind), 0)?,
            r"([\d.]+) microseconds",
        )?)
}

/// The median of two seconds at real-time priority on this CPU.
fn median_latency(command: &mut Command, scratch: &Path) -> Result<f64> {
    let file = scratch.join("latency.ct");
    let flags = [
        "-q",
        "-m",
        "-N",
        "-t1",
        "-p90",
        "-i200",
        "-D2",
        "-h200000",
        &format!("-a{}", cpus::home()),
    ];
    output(
        command
            .args(flags)
            .arg(format!("--histfile={}", file.display())),
        0,
    )?;
    let histogram = Histogram::read(&file, Some(sgx_bench_series::histogram::Unit::Nanoseconds))?;
    std::fs::remove_file(file)?;
    match histogram.percentile(&histogram.combined(), 50.0) {
        Some(Percentile::At(ns)) => Ok(ns as f64),
        _ => bail!("the median is above 200 µs"),
    }
}

pub fn cyclictest(scratch: &Path) -> Result<f64> {
    median_latency(&mut Command::new("cyclictest"), scratch)
}

/// The suite's own programs are never merely absent.
fn own_failure(error: anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}

pub fn own_latency(scratch: &Path) -> Result<f64> {
    median_latency(
        Command::new(std::env::current_exe()?).arg("latency"),
        scratch,
    )
    .map_err(own_failure)
}

pub fn intel_ecall(program: &Path, scratch: &Path) -> Result<f64> {
    const ID: &str = "ecall_empty/sim-intel";
    let folder = tempfile::tempdir_in(scratch)?;
    let record = folder.path().join("record.json");
    output(
        Command::new(program)
            .args(["run", ID, "--quick", "--out"])
            .arg(folder.path())
            .arg("--record")
            .arg(&record),
        0,
    )
    .map_err(own_failure)?;
    Record::read(&record)?
        .results
        .iter()
        .find(|result| result.id == ID)
        .and_then(|result| result.median_ns)
        .context("it gave no time")
}
