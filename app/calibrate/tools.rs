//! Running the standard tools, and reading from each the nanoseconds of one operation.

use std::fmt;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;
use sgx_bench_process::child::{self, Owned};
use sgx_bench_process::{cpus, process};
use sgx_bench_record::Record;
use sgx_bench_series::histogram::{Histogram, Percentile, Unit};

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

/// The command of this line, whose first word is a tool that may be absent.
fn tool(line: &str) -> Result<Command> {
    let (name, arguments) = line.split_once(' ').unwrap_or((line, ""));
    let found = which::which(name).or_else(|_| which::which_in(name, Some(LMBENCH_FOLDER), "."));
    let mut command = Command::new(found.or(Err(Absent(format!("{name} is not installed"))))?);
    // Without these variables lmbench spends many seconds on calibrating its clock.
    command.envs([("ENOUGH", "200000"), ("TIMING_O", "0"), ("LOOP_O", "0")]);
    command.args(arguments.split_whitespace());
    Ok(command)
}

/// Runs a tool and returns all that it wrote. Once it has `processes` processes, the last moves to the
/// next CPU, as the suite's reader does.
fn output(mut command: Command, processes: usize) -> Result<String> {
    let (mut log, mut text) = (tempfile::tempfile()?, String::new());
    command.stdout(log.try_clone()?).stderr(log.try_clone()?);
    let tool = Owned::spawn(command.stdin(Stdio::null()))?;
    while processes > 1 && !tool.exits_within(Duration::from_millis(2))? {
        if let Some(&last) = process::with_descendants(tool.id()).get(processes - 1)
            && cpus::set_affinity(last, &[cpus::partner()]).is_ok()
        {
            break;
        }
    }
    let status = tool.wait(TIME_LIMIT)?.context("the tool did not end")?;
    log.rewind().and_then(|()| log.read_to_string(&mut text))?;
    let cause = text.trim().lines().next().unwrap_or_default();
    let absent = Absent(format!("the tool does not run here: {cause}"));
    ensure!(status.success(), absent);
    Ok(text)
}

/// The positive number that the pattern's group matches in the tool's output.
fn figure(line: &str, processes: usize, pattern: &str) -> Result<f64> {
    let text = output(tool(line)?, processes)?;
    let groups = Regex::new(pattern)?.captures(&text);
    let number = groups.and_then(|groups| groups[1].parse().ok());
    let positive = number.filter(|number| *number > 0.0);
    positive.with_context(|| format!("there is no figure in: {}", text.trim()))
}

pub fn openssl_version() -> Option<String> {
    let text = output(tool("openssl version").ok()?, 1).ok()?;
    text.split(' ').nth(1).map(String::from)
}

pub fn openssl_sign() -> Result<f64> {
    let line = "openssl speed -mr -elapsed -seconds 1 ecdsap256";
    Ok(1e9 / figure(line, 1, r"\+F4:\d+:256:([\d.]+):")?)
}

pub fn openssl_bulk(algorithm: &str, bytes: u32) -> Result<f64> {
    let line = format!("openssl speed -mr -elapsed -seconds 1 -bytes {bytes} -evp {algorithm}");
    Ok(1e9 * f64::from(bytes) / figure(&line, 1, r"\+F:\d+:[^:]+:([\d.]+)")?)
}

pub fn perf_pipe() -> Result<f64> {
    let line = "perf bench sched pipe --loop 100000";
    Ok(1e3 * figure(line, 2, r"([\d.]+) usecs/op")?)
}

pub fn lmbench_pipe(bytes: u32) -> Result<f64> {
    let line = format!("bw_pipe -N 3 -m {bytes}");
    Ok(1e3 * f64::from(bytes) / figure(&line, 3, r"([\d.]+) MB/sec")?)
}

pub fn lmbench_process(kind: &str) -> Result<f64> {
    let line = format!("lat_proc -N 3 {kind}");
    if kind == "exec" {
        // It executes a fixed path, and when that is missing it times the failure without a word.
        let binary = std::fs::read(tool(&line)?.get_program())?;
        let fixed = regex::bytes::Regex::new(r"(?-u)(/[\w/.-]+/hello)\x00")?.captures(&binary);
        let hello = String::from_utf8(fixed.context("lat_proc names no program")?[1].into())?;
        let absent = Absent(format!("copy lmbench's hello to {hello}"));
        ensure!(Path::new(&hello).is_file(), absent);
    }
    Ok(1e3 * figure(&line, 1, r"([\d.]+) microseconds")?)
}

/// The median of two seconds at real-time priority on this CPU.
fn median_latency(mut command: Command, scratch: &Path) -> Result<f64> {
    let file = scratch.join("latency.ct");
    let flags = format!("-q -m -N -t1 -p90 -i200 -D2 -h200000 -a{}", cpus::home());
    command.args(flags.split(' ')).arg("--histfile").arg(&file);
    output(command, 1)?;
    let histogram = Histogram::read(&file, Some(Unit::Nanoseconds))?;
    std::fs::remove_file(file)?;
    match histogram.percentile(&histogram.combined(), 50.0) {
        Some(Percentile::At(ns)) => Ok(ns as f64),
        _ => bail!("the median is above 200 µs"),
    }
}

pub fn cyclictest(scratch: &Path) -> Result<f64> {
    median_latency(tool("cyclictest")?, scratch)
}

pub fn suite_latency(scratch: &Path) -> Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("latency");
    // The suite's own program is never merely absent.
    median_latency(command, scratch).map_err(|error| anyhow!("{error:#}"))
}

pub fn intel_ecall(program: Option<&Path>, scratch: &Path) -> Result<f64> {
    const ID: &str = "ecall_empty/sim-intel";
    let program = program.ok_or(Absent("it needs Intel's SDK, and --intel-build".into()))?;
    // A folder for each round, since no run overwrites a record.
    let folder = tempfile::tempdir_in(scratch)?;
    let (mut command, record) = (Command::new(program), folder.path().join("record.json"));
    command
        .args(["run", ID, "--quick", "--out"])
        .arg(folder.path());
    child::run(command.arg("--record").arg(&record), TIME_LIMIT)?;
    let results = Record::read(&record)?.results;
    let result = results.iter().find(|result| result.id == ID);
    let time_ns = result.and_then(|result| result.times.median_ns);
    time_ns.context("it gave no time")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_round_of_the_other_build_gets_a_new_record() {
        let scratch = tempfile::tempdir().unwrap();
        // `echo` stands for the build, and writes no record. So the error names the one it was given.
        let record = || {
            let error = intel_ecall(Some(Path::new("echo")), scratch.path()).unwrap_err();
            format!("{error:#}")
        };
        let (first, second) = (record(), record());
        assert!(first.contains("record.json") && first != second, "{first}");
    }
}
