//! Running a benchmark natively in a process of its own, to learn what it needs and whether it works.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use sgx_bench_outside::user_code::Loaded;
use sgx_bench_process::process::Owned;
use sgx_bench_process::{interrupt, myself, status};
use sgx_bench_text::{plain, units};

use crate::link::{COUNTERS, PROBE_LIBRARY};

/// The hidden subcommand. Its arguments are those of [`serve`].
pub const COMMAND: &str = "own-probe";

/// How long operations run after the set-up. The first always runs.
pub const RUNNING_TIME: Duration = Duration::from_millis(20);
const REPORT: &str = "own-probe.json";

/// What the native side used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// The most address space that it added to the process, set-up included.
    pub peak_bytes: u64,
    /// The most memory that it kept resident while operations ran.
    pub working_set_bytes: u64,
    /// How many operations ran in [`RUNNING_TIME`].
    pub operations: u64,
    /// The first operation's result, if it is to be checked.
    pub result: Option<String>,
    /// The calls in an operation to each of the functions of which the enclave has another version.
    pub calls: BTreeMap<String, f64>,
}

/// What the native side used, or why it failed.
pub type Outcome = Result<Usage, String>;

#[derive(Serialize, Deserialize)]
struct Report {
    usage: Usage,
    calls: Vec<f64>,
}

/// An error is one of the tool's, and a failure of the user's code is an outcome.
pub fn probe(
    folder: &Path,
    index: u64,
    size: u64,
    counted: &[String],
    limit: Duration,
) -> Result<Outcome> {
    let (report, log) = (folder.join(REPORT), folder.join("own-probe.log"));
    fs::write(&report, "")?;
    let mut command = myself::subcommand(COMMAND);
    command
        .arg(folder)
        .args([index.to_string(), size.to_string()]);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log)?);
    let mut process =
        Owned::spawn(&mut command).context("cannot start a process to try the benchmark")?;
    let start = Instant::now();
    while !process.has_exited() {
        interrupt::check()?;
        if start.elapsed() > limit {
            return Ok(Err(format!(
                "natively, the set-up and the first operations did not end within {}. If they need longer, \
                 raise --timeout",
                units::span(limit.as_secs_f64())
            )));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let ending = process.end();

    Ok(
        match serde_json::from_slice::<Result<Report, String>>(&fs::read(&report)?) {
            Ok(Ok(Report { mut usage, calls })) => {
                let calls = counted.iter().cloned().zip(calls);
                usage.calls = calls.filter(|&(_, calls)| calls > 0.0).collect();
                Ok(usage)
            }
            Ok(Err(cause)) => Err(format!("natively, {}", plain(&cause))),
            Err(_) => Err(format!("natively, {}", death(ending, &fs::read(&log)?))),
        },
    )
}

/// Explains a process that ended without a report, from how it ended and what it wrote.
fn death(ending: Option<std::process::ExitStatus>, log: &[u8]) -> String {
    let log = String::from_utf8_lossy(&log[log.len().saturating_sub(1200)..]);
    let words = plain(&log.split_whitespace().collect::<Vec<_>>().join(" ")).to_string();
    match ending {
        _ if words.contains("overflowed its stack") => "the stack overflowed. Raise --stack".into(),
        Some(ending) if ending.code().is_some() && !words.is_empty() => words,
        Some(ending) => format!("the benchmark's process ended with {ending} {words}")
            .trim_end()
            .into(),
        None => "the benchmark's process was lost".into(),
    }
}

/// The probe's own process.
pub fn serve(folder: &Path, index: u64, size: u64) -> Result<()> {
    let report = measure(folder, index, size).map_err(|error| format!("{error:#}"));
    Ok(fs::write(
        folder.join(REPORT),
        serde_json::to_vec(&report)?,
    )?)
}

fn measure(folder: &Path, index: u64, size: u64) -> Result<Report> {
    let from_workload = |error: sgx_bench_workloads::Error| anyhow!(error.0);
    let memory = |name| status::bytes(Pid::this(), name).context("cannot read /proc/self/status");
    // Huge pages would round what is resident up. Where a kernel refuses this, or the reset below, the
    // working set only reads larger.
    let _ = nix::sys::prctl::set_thp_disable(true);
    let library = Loaded::open(&folder.join(PROBE_LIBRARY)).map_err(from_workload)?;
    let (size_before, resident_before) = (memory("VmSize")?, memory("VmRSS")?);

    let mut workload = library
        .prepare([index, size, 0, 0])
        .map_err(from_workload)?;
    // What the set-up has freed is no part of the working set.
    sgx_bench_outside::user_code::return_free_memory();
    let _ = fs::write("/proc/self/clear_refs", "5");
    // What happens only once, such as a lazy initialisation, is not counted.
    workload.run(1).map_err(from_workload)?;
    let (before, start, mut operations) = (library.words(COUNTERS), Instant::now(), 0.0);
    while operations == 0.0 || start.elapsed() < RUNNING_TIME {
        workload.run(1).map_err(from_workload)?;
        operations += 1.0;
    }
    let calls = library.words(COUNTERS).into_iter().zip(before);
    let result = workload.answer().map_err(from_workload)?.evidence.pop();
    Ok(Report {
        calls: calls
            .map(|(after, before)| (after - before) as f64 / operations)
            .collect(),
        usage: Usage {
            peak_bytes: memory("VmPeak")?.saturating_sub(size_before),
            working_set_bytes: memory("VmHWM")?.saturating_sub(resident_before).max(4096),
            operations: operations as u64,
            result: result.map(|text| String::from_utf8_lossy(&text).into()),
            calls: BTreeMap::new(),
        },
    })
}
