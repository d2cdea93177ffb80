//! `latency-matrix`: every runtime under every load, with a file for each, one table and one report.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use humantime::format_duration;
use sgx_bench_process::streams::{print, tell, warn};
use sgx_bench_process::{cpus, interrupt};
use sgx_bench_report::report;
use sgx_bench_runtimes::{Choice, Runtimes, Scratch, worker};
use sgx_bench_text::plain;

use super::console::{Console, Refresh};
use super::flags::Flags;
use super::load::{ECRTS_CPUS, Load, Preset, Stress, cpu_list};
use super::measure::Session;
use super::plan::Plan;
use super::subject::Subject;
use super::{destination, output, summary};

const PRIORITY: i32 = 90;
const BUCKETS: u64 = 10_000;

pub struct Matrix {
    pub duration: Duration,
    pub cpus: Option<String>,
    pub interval_us: u64,
    pub preset: Option<Preset>,
    pub load_memory_bytes: Option<u64>,
    pub out: PathBuf,
}

impl Matrix {
    fn plan(&self) -> Result<Plan> {
        let (is_ecrts, allowed) = (self.preset == Some(Preset::Ecrts), cpus::allowed());
        // The paper uses the last four of its eight CPUs.
        let last = cpu_list(&allowed[allowed.len().saturating_sub(ECRTS_CPUS)..]);
        let flags = Flags {
            affinity: self.cpus.clone().or(is_ecrts.then_some(last)),
            smp: true,
            mlockall: true,
            priority: PRIORITY,
            interval: self.interval_us,
            histogram: Some(BUCKETS),
            relative: is_ecrts,
            ..Flags::default()
        };
        Ok(Plan {
            strict: false,
            one_worker: is_ecrts,
            ..flags.plan(self.duration)?
        })
    }

    /// Sized once, so that every runtime runs under the same load.
    fn loads(&self, cpus: &[usize]) -> Result<Vec<Stress>> {
        let sized = |load| match self.preset {
            Some(Preset::Ecrts) => Stress::ecrts(load, cpus, self.load_memory_bytes),
            None => Stress::standard(load, cpus),
        };
        Load::ALL.into_iter().map(sized).collect()
    }

    /// Returns whether any run failed.
    pub fn run(&self, choice: &Choice) -> Result<bool> {
        let plan = &self.plan()?;
        let loads = self.loads(&plan.cpus())?;
        let mut choice = plan.with_longer_timeout(choice);
        let found = match choice.workers.runtimes.is_empty() {
            true => worker::available(&crate::catalog::ASSETS),
            false => Vec::new(),
        };
        choice.workers.runtimes.extend(found.clone());
        let runtimes = Runtimes::choose(&choice, Scratch::new(&crate::catalog::ASSETS)?)?;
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
        let folder = new_folder(&self.out)?;
        let session = Session::begin(plan, runtimes.scratch.path());
        let outcome = self.measure_all(&session, &subjects, &loads, &folder);
        // This succeeds only if nothing was written.
        let _ = fs::remove_dir(&folder);
        outcome
    }

    fn measure_all(
        &self,
        session: &Session,
        subjects: &[Subject],
        loads: &[Stress],
        folder: &Path,
    ) -> Result<bool> {
        let count = subjects.len() * loads.len();
        let total = self.duration.saturating_mul(count as u32);
        tell(format_args!(
            "Measuring {} runtimes under {} loads takes at least {}.",
            subjects.len(),
            loads.len(),
            format_duration(total)
        ));
        let mut console = Console::new(session.plan, Refresh::Never, String::new());
        let (mut files, mut rows) = (Vec::new(), Vec::new());
        let (mut failed, mut all_written, mut last_error) = (false, true, None);
        // The runs of one load follow each other, so that those which are compared are close in time.
        let runs = loads
            .iter()
            .flat_map(|stress| subjects.iter().map(move |subject| (subject, stress)));
        for (number, (subject, stress)) in (1..).zip(runs) {
            if interrupt::check().is_err() {
                break;
            }
            let name = format!("{}_{}", subject.info.name, stress.load.name());
            tell(format_args!("[{number}/{count}] {name}"));
            let outcome = session.measure(subject, stress, &mut console);
            let failure = outcome
                .as_ref()
                .map_or_else(Some, |run| run.failure.as_ref());
            if let Some(error) = failure.filter(|_| interrupt::check().is_ok()) {
                failed = true;
                tell(plain(&format!("{name} failed: {error:#}")));
            }
            let measured = match outcome {
                Ok(run) if run.statuses.iter().any(|thread| thread.cycles > 0) => run,
                Ok(_) => continue,
                Err(error) => {
                    last_error = Some(error);
                    continue;
                }
            };
            let text = session.latency_target.line()
                + &output::file(&measured.histogram, &measured.statuses, false)?;
            let path = folder.join(format!("{name}.ct"));
            let written = destination::write(&path, &text);
            all_written &= written.is_ok();
            files.extend(written.err().unwrap_or(Some(path)));
            rows.push((subject.info.kind, measured.histogram));
        }

        let printed = print(summary::table(&rows));
        if !files.is_empty() {
            let written = report::write(&files, folder, report::Options::default())?;
            print(format_args!("\nReport: {}", written.page.display()))?;
        }
        printed?;
        interrupt::check()?;
        ensure!(all_written, destination::SAVED_ELSEWHERE);
        match last_error.filter(|_| rows.is_empty()) {
            Some(error) => Err(error.context("every run failed")),
            None => Ok(failed),
        }
    }
}

fn new_folder(out: &Path) -> Result<PathBuf> {
    let context = || format!("cannot create a folder in {}", out.display());
    fs::create_dir_all(out).with_context(context)?;
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let name = format!("latency-{}", time.replace(['-', ':'], ""));
    let (mut folder, mut number) = (out.join(&name), 1);
    loop {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            outcome => return outcome.map(|()| folder).with_context(context),
        }
        folder = out.join(format!("{name}-{number}"));
    }
}
