//! A soak: rounds of benchmarks for hours, each appended to a log, and at the end the log's trend.

mod progress;
mod setup;

use std::path::PathBuf;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Result, bail, ensure};
use sgx_bench_harness::rounds::{Action, Executor, Reply, RoundProcess};
use sgx_bench_harness::{Benchmark, Selection, Shape};
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::{print, tell, warn};
use sgx_bench_series::soak::{Round, Writer};
use sgx_bench_series::trend::{MIN_ROUNDS, Trend, Verdict};
use sgx_bench_text::atomic;

use crate::run::{self, default_folder};
use progress::Progress;

/// A round runs whole ABBA groups until this has passed.
const MEASURING: Duration = Duration::from_millis(200);
const NONE_CAN_RUN: &str = "none of the chosen benchmarks can run";

pub struct Settings {
    pub duration: Duration,
    pub log: Option<PathBuf>,
    pub out: Option<PathBuf>,
    pub keep_enclave: bool,
    pub timeout: Duration,
}

/// Returns whether there is a finding: creep, or a round that failed.
pub fn run(selection: &Selection, settings: Settings) -> Result<bool> {
    let record = run::setup::record(selection, false)?;
    let benchmarks = runnable(&selection.chosen, settings.keep_enclave);
    ensure!(!benchmarks.is_empty(), NONE_CAN_RUN);
    let ids = Vec::from_iter(benchmarks.iter().map(|one| one.id.as_str()));
    let setup = setup::of(&record, &ids, settings.keep_enclave)?;
    let folder = settings.out.clone().or(selection.folder.clone());
    let default = folder
        .unwrap_or_else(default_folder)
        .join(setup::log_name(&setup)?);
    let path = settings.log.clone().unwrap_or(default);
    atomic::create_folder_of(&path)?;
    let mut log = Writer::open(&path, &setup)?;
    record.warnings.iter().for_each(warn);
    tell(match log.rounds() {
        0 => format!("Logging to {}", path.display()),
        rounds => format!("Continuing {} after round {rounds}", path.display()),
    });
    if setup.simulated {
        tell("Simulated figures are not hardware costs.");
    }
    let process = RoundProcess::new(&selection.runtimes, settings.timeout);
    let failed = repeat(process, benchmarks, &mut log, &settings)?;

    let trend = Trend::read(&path)?;
    trend.warnings.iter().for_each(warn);
    print(format_args!("{trend}\nLog: {}", path.display()))?;
    interrupt::check()?;
    Ok(failed || trend.verdict() == Verdict::Creep)
}

/// Logs rounds until the time is over or the user interrupts. Returns whether one failed.
fn repeat(
    mut process: RoundProcess,
    mut benchmarks: Vec<&Benchmark>,
    log: &mut Writer,
    settings: &Settings,
) -> Result<bool> {
    let (start, mut progress) = (Instant::now(), Progress::default());
    let (mut warned, earlier) = (false, log.rounds());
    loop {
        let (number, turn) = (log.rounds() + 1, log.rounds() % benchmarks.len());
        let id = &benchmarks[turn].id;
        let round = match round(&mut process, benchmarks[turn], settings.keep_enclave) {
            Ok(Ok(round)) => round,
            // Only a started worker knows which workloads it lacks.
            Ok(Err(reason)) => {
                warn(format_args!("{id} is skipped: {reason}"));
                benchmarks.remove(turn);
                ensure!(!benchmarks.is_empty(), NONE_CAN_RUN);
                continue;
            }
            Err(_) if interrupt::check().is_err() => return Ok(false),
            Err(error) => {
                tell(format_args!("round {number}, of {id}, failed: {error:#}"));
                return Ok(true);
            }
        };
        log.append(id, &round)?;
        let (done, left) = (
            number - earlier,
            settings.duration.saturating_sub(start.elapsed()),
        );
        progress.show(number, id, &round, left);
        // The first rounds show how long one takes.
        if !warned && (done == benchmarks.len().max(2) || left.is_zero()) {
            let missing = (MIN_ROUNDS * benchmarks.len()).saturating_sub(number);
            warn_if_short(start.elapsed(), done, missing, settings.duration);
            warned = true;
        }
        if left.is_zero() || interrupt::check().is_err() {
            return Ok(false);
        }
    }
}

fn warn_if_short(elapsed: Duration, done: usize, missing: usize, duration: Duration) {
    let needed = elapsed.mul_f64(1.0 + missing as f64 / done as f64);
    if missing > 0 && needed > duration {
        warn(format_args!(
            "this duration gives too few rounds for a verdict, which needs {MIN_ROUNDS} of each benchmark: \
             use --duration {}m or more, or run again to continue the log",
            (needed.as_secs_f64() * 1.1 / 60.0).ceil()
        ));
    }
}

/// The round, or the reason why the benchmark is skipped.
fn round(
    process: &mut RoundProcess,
    benchmark: &Benchmark,
    keep_instances: bool,
) -> Result<Result<Round, String>> {
    let action = Action::Soak {
        measuring: MEASURING,
        keep_instances,
    };
    let reply = process.ask(&benchmark.sides(), action)?;
    if !keep_instances {
        process.end_round();
    }
    match reply {
        Reply::Done(report) => Ok(Ok(Round {
            unix_ms: UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            time_ns: report.sample.own.median_ns,
            twin_ns: report.sample.baseline.map(|baseline| baseline.median_ns),
            resident_bytes: report.memory.in_use_bytes,
            available_bytes: sgx_bench_machine::available_memory_bytes(),
            open_descriptors: report.memory.open_descriptors,
        })),
        Reply::Skipped(reason) => Ok(Err(reason)),
        Reply::Failed(reason) => bail!(reason),
    }
}

/// A benchmark that is measured as another's baseline needs no rounds of its own.
fn runnable(chosen: &[Benchmark], keep_enclave: bool) -> Vec<&Benchmark> {
    let paired = chosen.iter().filter(|one| !one.is_control());
    let baselines = Vec::from_iter(paired.filter_map(|one| Some(&one.baseline.as_ref()?.id)));
    let mut benchmarks = Vec::new();
    for benchmark in chosen.iter().filter(|one| !baselines.contains(&&one.id)) {
        let creates = keep_enclave && matches!(benchmark.case.trial.shape, Shape::Fresh { .. });
        let why = "it creates an instance for each operation, so --keep-enclave has none to keep";
        match creates.then(|| why.into()).or_else(|| benchmark.refusal()) {
            Some(reason) => warn(format_args!("{} is skipped: {reason}", benchmark.id)),
            None => benchmarks.push(benchmark),
        }
    }
    benchmarks
}
