//! A soak: rounds of benchmarks for hours, each appended to a log, and at the end the log's trend.

mod progress;
pub mod round;
mod setup;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sgx_bench_series::soak::Writer;
use sgx_bench_series::trend::{Trend, Verdict};
use sgx_bench_text::plain;

use crate::run::{self, default_folder};
use progress::Progress;
use sgx_bench_harness::{Benchmark, Filter};
use sgx_bench_harness::{Scope, Selection};
use sgx_bench_host::interrupt;
use sgx_bench_host::streams::{print, tell, warn};

const DEFAULT_FILTER: &str = "^epc_lifecycle/";

pub struct Settings {
    pub duration: Duration,
    pub log: Option<PathBuf>,
    pub out: Option<PathBuf>,
    /// The soak's own arguments, from which each round chooses the same runtimes.
    pub arguments: Vec<OsString>,
}

/// Returns whether there is a finding: creep, or a round that failed.
pub fn run(scope: &Scope, filter: Option<&str>, settings: Settings) -> Result<bool> {
    let filter = Filter::new(filter.or(Some(DEFAULT_FILTER)));
    let selection = Selection::new(&crate::catalog::catalog(), scope, &filter)?;
    let record = run::setup::record(&selection, false)?;
    let ids = runnable(&selection.chosen)?;
    let setup = setup::of(&record, &ids)?;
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
    loop {
        let id = &ids[log.rounds() % ids.len()];
        let scratch = &selection.runtimes.scratch;
        match round::in_fresh_process(id, &settings.arguments, scratch) {
            Ok(round) => {
                log.append(id, &round)?;
                let left = settings.duration.saturating_sub(start.elapsed());
                progress.show(log.rounds(), id, &round, left);
            }
            Err(_) if interrupt::check().is_err() => {}
            Err(error) => {
                let number = log.rounds() + 1;
                tell(plain(&format!(
                    "round {number}, of {id}, failed: {error:#}"
                )));
                failed = true;
            }
        }
        if failed || interrupt::check().is_err() || start.elapsed() >= settings.duration {
            break;
        }
    }

    let trend = Trend::read(&path)?;
    trend.warnings.iter().for_each(warn);
    print(&trend)?;
    print(format_args!("\nLog: {}", path.display()))?;
    interrupt::check()?;
    Ok(failed || trend.verdict() == Verdict::Creep)
}

/// The ids to soak. A baseline that is measured as another's twin needs no rounds of its own.
fn runnable(chosen: &[Benchmark]) -> Result<Vec<String>> {
    let baselines: Vec<_> = chosen
        .iter()
        .filter(|benchmark| !benchmark.is_control())
        .filter_map(Benchmark::baseline)
        .map(|twin| twin.id)
        .collect();
    let mut ids = Vec::new();
    for benchmark in chosen.iter().filter(|one| !baselines.contains(&one.id)) {
        match benchmark.refusal() {
            Some(reason) => warn(format_args!("{} is skipped: {reason}", benchmark.id)),
            None => ids.push(benchmark.id.clone()),
        }
    }
    ensure!(!ids.is_empty(), "none of the chosen benchmarks can run");
    Ok(ids)
}
