//! The probe's own process.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use nix::sys::resource::{UsageWho, getrusage};
use nix::unistd::Pid;
use serde_json::{Value, to_value};
use sgx_bench_guest::native::{Launch, Loaded};
use sgx_bench_guest::{Benchmark, Stop};
use sgx_bench_process::status;
use sgx_bench_runtimes::guest::Guarded;
use sgx_bench_text::plain;

use super::exercise::{self, Moment, SLOW, staged};
use super::inside::{Log, rehearse};
use super::{Attempt, Errand, Listing, Native, Outcome, REPORT, touched};

/// Resident memory beyond this is checked for what the operations leave alone.
const LARGE_BYTES: u64 = 4 << 20;
/// Operations have touched all that they will if as many again add less than this.
const SETTLED_BYTES: u64 = 64 << 10;
const UNDECLARED: &str = "it ended before it ran in sgx-bench's enclave, which has one CPU and only the workspace's files";

pub fn serve(folder: &Path, request: &str) -> Result<()> {
    let (words, errand) = serde_json::from_str(request)?;
    let report = answer(folder, Launch::from_words(words), errand)
        .map_err(|error| plain(&format!("{error:#}")));
    Ok(fs::write(
        folder.join(REPORT),
        serde_json::to_vec(&report)?,
    )?)
}

fn answer(folder: &Path, launch: Launch, errand: Errand) -> Result<Value> {
    Ok(match errand {
        Errand::List => to_value(list(&load(folder, launch)?, launch)),
        Errand::Try(copied) => to_value(attempt(folder, launch, copied)?),
        Errand::Repeat(operations) => {
            let guarded = load(folder, launch)?;
            let times = guarded.run(|| {
                let mut benchmark =
                    Benchmark::prepare(guarded.loaded.guest.clone(), launch.choice)?;
                staged(&mut benchmark, 1, |benchmark| benchmark.perform(1))?;
                staged(&mut benchmark, operations, |benchmark| {
                    let (outcome, times) =
                        sgx_bench_tracer::between_marks(|| benchmark.perform(operations));
                    outcome.map(|()| times)
                })
            });
            to_value(times.map_err(|stop| anyhow!(guarded.loaded.console.explain(stop)))?)
        }
    }?)
}

fn memory(field: &str) -> Result<u64> {
    status::bytes(Pid::this(), field).context("cannot read /proc/self/status")
}

fn load(folder: &Path, launch: Launch) -> Result<Guarded> {
    Guarded::new(
        Loaded::new(folder, launch, false).context("cannot load the benchmarks")?,
        folder,
        launch,
    )
}

fn list(guarded: &Guarded, launch: Launch) -> Listing {
    let guest = &guarded.loaded.guest;
    let failure = match guarded.run(|| Benchmark::prepare(guest.clone(), launch.choice)) {
        Ok(_) | Err(Stop::Exited(0)) => None,
        Err(stop) => Some(plain(&guarded.loaded.console.explain(stop))),
    };
    let declared = guest.declared();
    Listing {
        functions: declared.functions,
        benchmarks: declared.benchmarks,
        failure,
    }
}

/// First with the enclave's kernel, which shows whether the native side may be confined as the enclave is.
fn attempt(folder: &Path, launch: Launch, copied: [u64; 2]) -> Result<Outcome> {
    // Huge pages would round what is resident up. Where a kernel refuses this, or the reset below, the
    // working set only reads larger.
    let _ = nix::sys::prctl::set_thp_disable(true);
    let log = Rc::new(Log::default());
    let attempt = match rehearse(folder, launch, copied, &log)? {
        Ok(inside) => Attempt::Ran(inside),
        Err(Stop::Skipped(reason)) => return Ok(Outcome::Skipped(plain(&reason))),
        Err(Stop::Refused(reason)) => Attempt::Refused(plain(&reason), Err(String::new())),
        // Its id may depend on what it finds.
        Err(Stop::Exited(0)) => Attempt::Refused(UNDECLARED.into(), Err(String::new())),
        Err(stop) => Attempt::Failed(plain(&format!("{stop}{}", log.missed_file()))),
    };
    let confined = !matches!(attempt, Attempt::Refused(..));
    let settling = match &attempt {
        Attempt::Ran(inside) => inside.exercise.settling.unwrap_or(0),
        _ => 0,
    };
    let resident_bytes = memory("VmRSS")?;
    let guarded = load(folder, Launch { confined, ..launch })?;
    Ok(
        match (
            guarded.run(|| natively(&guarded, launch, settling, resident_bytes)),
            attempt,
        ) {
            (Ok(native), attempt) => Outcome::Ran(native.into(), attempt.into()),
            (Err(Stop::Skipped(reason)), _) => Outcome::Skipped(plain(&reason)),
            // It has the callers and the absent files, which the native side does not collect.
            (Err(_), Attempt::Failed(cause)) => Outcome::Failed(format!("natively, {cause}")),
            (Err(stop), _) => Outcome::Failed(plain(&format!(
                "natively, {}",
                guarded.loaded.console.explain(stop)
            ))),
        },
    )
}

fn natively(
    guarded: &Guarded,
    launch: Launch,
    settling: u64,
    resident_bytes: u64,
) -> Result<Native, Stop> {
    let (guest, start) = (&guarded.loaded.guest, Instant::now());
    let mut benchmark = Benchmark::prepare(guest.clone(), launch.choice)?;
    benchmark.perform(settling)?;
    let set_up = start.elapsed();
    // What the set-up has freed is no part of the working set.
    guest.trim()?;
    let _ = fs::write("/proc/self/clear_refs", "5");
    touched::forget();
    let faults = Cell::new(0);
    let tell = |moment| {
        let so_far = getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.minor_page_faults());
        faults.set(match moment {
            Moment::Begin => faults.get() - so_far,
            Moment::End => faults.get() + so_far,
            Moment::Warm => 0,
        });
    };
    let exercise = exercise::run(&mut benchmark, set_up, tell, || 0)?;
    let peak_bytes = memory("VmHWM").unwrap_or(0);
    let working_set_bytes = peak_bytes.saturating_sub(resident_bytes).max(4096);
    // The rest may be another benchmark's input. But slow operations may only not have reached it yet.
    let mut touched_bytes = None;
    if let Some(before) =
        touched::bytes().filter(|bytes| working_set_bytes > 2 * bytes + LARGE_BYTES)
        && exercise.operation < SLOW
    {
        exercise::run(&mut benchmark, set_up, |_| {}, || 0)?;
        let freed_bytes = peak_bytes.saturating_sub(memory("VmRSS").unwrap_or(0));
        touched_bytes = touched::bytes()
            .filter(|bytes| *bytes < before + SETTLED_BYTES)
            .map(|bytes| bytes + freed_bytes);
    }
    guest.tear_down()?;
    Ok(Native {
        exercise,
        result: benchmark.result,
        working_set_bytes,
        touched_bytes,
        page_faults: faults.get() as f64 / exercise.operations as f64,
    })
}
