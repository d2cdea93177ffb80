//! A soak: rounds of benchmarks for hours, each appended to a log, and at the end the log's trend.

mod progress;
mod setup;

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_series::soak::{Round, Writer};
use sgx_bench_series::trend::{MIN_ROUNDS, Trend, Verdict};

use crate::run::{self, default_folder};
use progress::Progress;
use sgx_bench_harness::Selection;
use sgx_bench_harness::rounds::{Action, Executor, Reply, RoundProcess};
use sgx_bench_harness::{Benchmark, Shape};
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::{print, tell, warn};

/// A round runs whole ABBA groups until this has passed.
const MEASURING: Duration = Duration::from_millis(200);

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
    let mut ids = runnable(&selection.chosen, settings.keep_enclave)?;
    let mut setup = setup::of(&record, &ids)?;
    if settings.keep_enclave {
        let fact = "one instance for all rounds; the memory of an enclave is the part of its heap that is in use";
        setup.facts.insert("mode".into(), fact.into());
    }
    let path = match settings.log {
        Some(path) => path,
        None => settings
            .out
            .unwrap_or_else(default_folder)
            .join(setup::log_name(&setup)?),
    };
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the folder {}", folder.display()))?;
    }
    let mut log = Writer::open(&path, &setup)?;
    record.warnings.iter().for_each(warn);
    tell(match log.rounds() {
        0 => format!("Logging to {}", path.display()),
        rounds => format!("Continuing {} after round {rounds}", path.display()),
    });
    if setup.simulated {
        tell("Simulated figures are not hardware costs.");
    }

    let (start, mut progress, mut failed) = (Instant::now(), Progress::default(), false);
    let (mut warned, earlier) = (false, log.rounds());
    let mut process = RoundProcess::new(&selection.runtimes, settings.timeout);
    loop {
        let id = &ids[log.rounds() % ids.len()];
        let benchmark = selection.chosen.iter().find(|one| one.id == *id);
        match round(
            &mut process,
            benchmark.context("it is not chosen")?,
            settings.keep_enclave,
        ) {
            Ok(Ok(round)) => {
                log.append(id, &round)?;
                let left = settings.duration.saturating_sub(start.elapsed());
                progress.show(log.rounds(), id, &round, left);
                // The first rounds show how long one takes.
                let done = log.rounds() - earlier;
                if !warned && (done == ids.len().max(2) || left.is_zero()) {
                    let missing = (MIN_ROUNDS * ids.len()).saturating_sub(log.rounds());
                    warn_if_short(start.elapsed(), done, missing, settings.duration);
                    warned = true;
                }
            }
            Err(_) if interrupt::check().is_err() => {}
            // Only a started worker knows which workloads it lacks.
            Ok(Err(reason)) => {
                warn(format_args!("{id} is skipped: {reason}"));
                ids.remove(log.rounds() % ids.len());
                ensure!(!ids.is_empty(), "none of the chosen benchmarks can run");
                continue;
            }
            Err(error) => {
                tell(format_args!(
                    "round {}, of {id}, failed: {error:#}",
                    log.rounds() + 1
                ));
                failed = true;
            }
        }
        if failed || interrupt::check().is_err() || start.elapsed() >= settings.duration {
            break;
        }
    }
    process.end_round();

    let trend = Trend::read(&path)?;
    trend.warnings.iter().for_each(warn);
    print(&trend)?;
    print(format_args!("\nLog: {}", path.display()))?;
    interrupt::check()?;
    Ok(failed || trend.verdict() == Verdict::Creep)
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
            unix_ms: SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_millis() as u64,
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

/// The ids to soak. A benchmark that is measured as another's baseline needs no rounds of its own.
fn runnable(chosen: &[Benchmark], keep_enclave: bool) -> Result<Vec<String>> {
    let baselines: Vec<_> = chosen
        .iter()
        .filter(|benchmark| !benchmark.is_control())
        .filter_map(|benchmark| Some(benchmark.baseline.as_ref()?.id.clone()))
        .collect();
    let mut ids = Vec::new();
    for benchmark in chosen.iter().filter(|one| !baselines.contains(&one.id)) {
        let creates = keep_enclave && matches!(benchmark.case.trial.shape, Shape::Fresh { .. });
        let creates = creates.then(|| {
            "it creates an instance for each operation, so --keep-enclave has none to keep".into()
        });
        match creates.or_else(|| benchmark.refusal()) {
            Some(reason) => warn(format_args!("{} is skipped: {reason}", benchmark.id)),
            None => ids.push(benchmark.id.clone()),
        }
    }
    ensure!(!ids.is_empty(), "none of the chosen benchmarks can run");
    Ok(ids)
}
