//! One round: what its process does, and how the soak starts that and hears from it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use nix::unistd::getpid;
use serde::{Deserialize, Serialize};
use sgx_bench_machine::available_memory_bytes;
use sgx_bench_series::soak::Round;
use tempfile::TempDir;

use sgx_bench_harness::Filter;
use sgx_bench_harness::Pair;
use sgx_bench_harness::{Scope, Selection};
use sgx_bench_host::streams::print;
use sgx_bench_host::{interrupt, myself, process, status};
use sgx_bench_runtimes::Scratch;

pub const COMMAND: &str = "soak-round";

/// A round has whole ABBA or BAAB groups until this has passed.
const MEASURING: Duration = Duration::from_millis(200);
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const TICK: Duration = Duration::from_millis(50);

/// The last line that a round's process prints.
#[derive(Serialize, Deserialize)]
struct Report {
    time_ns: f64,
    twin_ns: Option<f64>,
    resident_bytes: Option<u64>,
    open_descriptors: Option<u64>,
}

/// In the round's own process. Packaging, signing and warming up all come before the timed blocks.
pub fn measure(scope: &Scope, id: &str) -> Result<()> {
    let filter = Filter {
        pattern: Some(id.into()),
        exact: true,
    };
    let selection = Selection::new(&crate::catalog::catalog(), scope, &filter)?;
    let benchmark = &selection.chosen[0];
    for runtime in benchmark.baseline.iter().chain([&benchmark.runtime]) {
        runtime.start()?;
    }
    let mut pair = Pair::new(
        benchmark,
        benchmark.baseline(),
        selection.runtimes.scratch.path(),
    )?;
    pair.calibrate()?;
    let start = Instant::now();
    loop {
        pair.step()?;
        pair.step()?;
        if start.elapsed() >= MEASURING {
            break;
        }
    }
    let measured = pair.finish()?;
    // The listing has a descriptor of its own.
    let descriptors = fs::read_dir("/proc/self/fd").map(|all| all.skip(1).count() as u64);
    print(serde_json::to_string(&Report {
        time_ns: measured.own.median_ns,
        twin_ns: measured.baseline.map(|twin| twin.median_ns),
        resident_bytes: status::bytes(getpid(), "VmRSS"),
        open_descriptors: descriptors.ok(),
    })?)
}

/// `arguments` are the soak's own.
pub fn in_fresh_process(id: &str, arguments: &[OsString], scratch: &Scratch) -> Result<Round> {
    // Whatever the round leaves behind, even when it is killed, goes with this folder.
    let folder = TempDir::new_in(scratch.path())?;
    let [output, errors] = ["output", "errors"].map(|name| folder.path().join(name));
    let mut child = process::Owned::spawn(
        myself::subcommand(COMMAND)
            .arg(format!("--id={id}"))
            .args(arguments)
            .env("TMPDIR", folder.path())
            .stdin(Stdio::null())
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?),
    )
    .context("cannot start its process")?;
    let start = Instant::now();
    while !child.has_exited() {
        interrupt::check()?;
        ensure!(
            start.elapsed() < TIME_LIMIT,
            "it did not end within {}",
            humantime::format_duration(TIME_LIMIT)
        );
        std::thread::sleep(TICK);
    }
    let status = child.end().context("its process was lost")?;
    let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(status.success(), "{} ({status})", read(errors)?.trim());
    let report: Report = serde_json::from_str(read(output)?.lines().last().unwrap_or_default())
        .context("its process gave no figures")?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Ok(Round {
        unix_ms: now.as_millis() as u64,
        time_ns: report.time_ns,
        twin_ns: report.twin_ns,
        resident_bytes: report.resident_bytes,
        available_bytes: available_memory_bytes(),
        open_descriptors: report.open_descriptors,
    })
}
