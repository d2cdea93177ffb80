//! `latency-matrix`: every runtime under every load, with a file for each, one table and one report.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::{ValueEnum, value_parser};
use sgx_bench_process::streams::{print, tell, warn};
use sgx_bench_process::{cpus, interrupt};
use sgx_bench_record::RuntimeKind;
use sgx_bench_report::report;
use sgx_bench_runtimes::{Choice, Runtimes, Scratch, worker};
use sgx_bench_series::histogram::overview;

use super::destination;
use super::flags::Flags;
use super::load::{ECRTS_CPUS, Load, Preset, Stress, cpu_list};
use super::measure::Session;
use super::plan::Plan;
use super::subject::Subject;
use super::threads::Figures;
use crate::catalog::ASSETS;
use crate::run::default_folder;

const PRIORITY: i32 = 90;
const BUCKETS: u64 = 10_000;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Repeat a published experiment
    #[arg(long, value_name = "NAME", ignore_case = true)]
    #[arg(conflicts_with = "interval")]
    preset: Option<Preset>,

    /// Scale the preset's loads down to about this much memory, such as 4GiB
    #[arg(long, value_name = "SIZE", requires = "preset", value_parser = sgx_bench_text::parse_size)]
    load_memory: Option<u64>,

    /// Measure on these CPUs, such as 2 or 0,2-3 [default: all; with --preset, the last four]
    #[arg(long, value_name = "LIST")]
    cpu: Option<String>,

    /// The time between a thread's wake-ups, in microseconds
    #[arg(long, value_name = "US", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u64).range(1..=100_000))]
    interval: u64,

    /// Create the results folder in this folder [default: target/criterion under Cargo and Make,
    /// otherwise sgx-bench-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    choice: Choice,
}

impl Options {
    fn plan(&self, duration: Duration) -> Result<Plan> {
        let (is_ecrts, allowed) = (self.preset == Some(Preset::Ecrts), cpus::allowed());
        // The paper uses the last four of its eight CPUs.
        let last = cpu_list(&allowed[allowed.len().saturating_sub(ECRTS_CPUS)..]);
        let flags = Flags {
            affinity: self.cpu.clone().or(is_ecrts.then_some(last)),
            smp: true,
            mlockall: true,
            priority: PRIORITY,
            interval: self.interval,
            histogram: Some(BUCKETS),
            relative: is_ecrts,
            ..Flags::default()
        };
        let mut plan = Plan::new(flags, duration)?;
        (plan.strict, plan.one_worker) = (false, is_ecrts);
        Ok(plan)
    }

    /// Returns whether any run failed.
    pub fn run(self, duration: Duration) -> Result<bool> {
        let plan = &self.plan(duration)?;
        // Sized once, so that every runtime runs under the same load.
        let limit_bytes = self.load_memory.unwrap_or(u64::MAX);
        let sized = |&load: &Load| Stress::new(load, &plan.cpus(), self.preset, limit_bytes);
        let loads = Load::value_variants().iter().map(sized);
        let loads = loads.collect::<Result<Vec<_>>>()?;
        let mut choice = plan.with_longer_timeout(&self.choice);
        let mut found = Vec::new();
        if choice.workers.runtimes.is_empty() {
            found = worker::available(&ASSETS);
            choice.workers.runtimes = found.clone();
        }
        let runtimes = Runtimes::choose(&choice, Scratch::new(&ASSETS)?)?;
        let mut subjects = Vec::new();
        for runtime in &runtimes.all {
            match Subject::start(&**runtime, plan) {
                Ok(subject) => subjects.push(subject),
                Err(error) if found.iter().any(|name| name == runtime.name()) => {
                    interrupt::check()?;
                    warn(format_args!("{error:#}; it is left out"));
                }
                Err(error) => return Err(error),
            }
        }
        let out = self.out.unwrap_or_else(default_folder);
        let problem = format!("cannot create a folder in {}", out.display());
        let folder = new_folder(&out).context(problem)?;
        let session = Session::begin(plan, &runtimes.scratch);
        let total = duration.saturating_mul((subjects.len() * loads.len()) as u32);
        let (total, count) = (humantime::format_duration(total), subjects.len());
        tell(format!(
            "Measuring {count} runtimes under four loads takes at least {total}."
        ));
        let outcome = measure_all(session, &subjects, &loads, &folder);
        // This succeeds only if nothing was written.
        let _ = fs::remove_dir(&folder);
        outcome
    }
}

fn measure_all(
    mut session: Session,
    subjects: &[Subject],
    loads: &[Stress],
    folder: &Path,
) -> Result<bool> {
    let (mut files, mut rows, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    let (count, mut all_written) = (subjects.len() * loads.len(), true);
    // The runs of one load follow each other, so that those which are compared are close in time.
    for index in (0..count).take_while(|_| interrupt::check().is_ok()) {
        let subject = &subjects[index % subjects.len()];
        let stress = &loads[index / subjects.len()];
        let name = format!("{}_{}", subject.info.name, stress.load.name());
        tell(format_args!("[{}/{count}] {name}", index + 1));
        let mut figures = Figures::default();
        match session.measure(subject, stress) {
            Ok((measured, _)) => figures = measured,
            Err(error) => figures.failure = Some(error),
        }
        if let Some(error) = figures.failure.take_if(|_| interrupt::check().is_ok()) {
            tell(format_args!("{name} failed: {error:#}"));
            failures.push(error);
        }
        if figures.is_empty() {
            continue;
        }
        let (histogram, path) = (figures.histogram, folder.join(format!("{name}.ct")));
        let text = session.latency_target.line.clone() + &histogram.notes_text();
        let written = destination::write(&path, &(text + &histogram.cyclictest_text(false)));
        all_written &= written.is_ok();
        files.extend(written.err().unwrap_or(Some(path)));
        let mark = match subject.info.kind {
            RuntimeKind::Simulated => " (simulated)",
            RuntimeKind::Interpreter => " (interpreter)",
            _ => "",
        };
        rows.push((mark, histogram));
    }

    let printed = print(overview(&rows));
    if !files.is_empty() {
        let written = report::write(&files, folder, report::Options::default())?;
        print(format_args!("\nReport: {}", written.page.display()))?;
    }
    printed?;
    interrupt::check()?;
    ensure!(all_written, destination::SAVED_ELSEWHERE);
    match failures.pop() {
        Some(error) if rows.is_empty() => Err(error.context("every run failed")),
        last => Ok(last.is_some()),
    }
}

fn new_folder(out: &Path) -> std::io::Result<PathBuf> {
    fs::create_dir_all(out)?;
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let name = format!("latency-{}", time.replace(['-', ':'], ""));
    let (mut folder, mut number) = (out.join(&name), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            outcome => return outcome.map(|()| folder),
        }
        folder = out.join(format!("{name}-{number}"));
    }
}
