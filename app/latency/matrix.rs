//! Every runtime under every load: a file for each, one table and one report.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use sgx_bench_analysis::report;
use sgx_bench_record::RuntimeKind;
use sgx_bench_series::histogram::Histogram;
use sgx_bench_text::plain;

use super::{Load, Plan, Subject, Wakefulness, output};
use sgx_bench_host::interrupt;
use sgx_bench_host::streams::{print, tell, warn};
use sgx_bench_runtimes::{Choice, Runtimes, Scratch, worker};

const REPRESENTATIVE: Duration = Duration::from_secs(15 * 60);

/// Returns whether any runtime failed.
pub fn run(plan: &Plan, choice: &Choice, out: &Path) -> Result<bool> {
    for load in Load::ALL {
        load.program()?;
    }
    let mut choice = plan.patient(choice);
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
    let folder = new_folder(out)?;
    super::tell_kernel();
    let wakefulness = Wakefulness::request();

    let (mut files, mut rows, mut failed) = (Vec::new(), Vec::new(), false);
    // A load's runs stand together, so that those which are compared are close in time.
    let cells = Load::ALL
        .iter()
        .flat_map(|load| subjects.iter().map(move |subject| (subject, *load)));
    for (number, (subject, load)) in (1..).zip(cells) {
        if interrupt::check().is_err() {
            break;
        }
        let name = format!("{}_{}", subject.info.name, load.name());
        let count = subjects.len() * Load::ALL.len();
        tell(format_args!("[{number}/{count}] {name}"));
        match subject.measure(plan, load, &wakefulness, None) {
            Ok(measured) if measured.statuses.iter().all(|one| one.cycles == 0) => {}
            Ok(measured) => {
                let path = folder.join(format!("{name}.ct"));
                let text = output::text(&measured.histogram, Some(false))?;
                fs::write(&path, wakefulness.line().unwrap_or_default() + &text)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                files.push(path);
                rows.push((subject.info.kind, measured.histogram));
            }
            Err(_) if interrupt::check().is_err() => {}
            Err(error) => {
                failed = true;
                tell(plain(&format!("{name} failed: {error:#}")));
            }
        }
    }
    if !files.is_empty() {
        print(table(&rows, plan))?;
        let written = report::write(&files, &folder, report::Options::default())?;
        print(format_args!("\nReport: {}", written.page.display()))?;
    }
    interrupt::check()?;
    Ok(failed)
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

fn table(rows: &[(RuntimeKind, Histogram)], plan: &Plan) -> String {
    fn cell(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |value| value.to_string())
    }
    let mut lines =
        vec![["runtime", "load", "min", "avg", "p99", "p99.99", "max"].map(String::from)];
    let mut cautions: Vec<(&str, Vec<&str>)> = Vec::new();
    for (kind, histogram) in rows {
        let (all, notes) = (histogram.combined(), &histogram.notes);
        let runtime = notes.runtime.as_deref().unwrap_or_default();
        let mark = match kind {
            RuntimeKind::Simulated => " (simulated)",
            RuntimeKind::Interpreter => " (interpreter)",
            _ => "",
        };
        lines.push([
            format!("{runtime}{mark}"),
            cell(notes.load.as_ref()),
            cell(all.min),
            cell(all.avg.map(|avg| format!("{avg:.1}"))),
            cell(histogram.percentile(&all, 99.0)),
            cell(histogram.percentile(&all, 99.99)),
            cell(all.max),
        ]);
        for caution in &notes.cautions {
            match cautions.iter_mut().find(|known| known.0 == caution) {
                Some((_, names)) if names.contains(&runtime) => {}
                Some((_, names)) => names.push(runtime),
                None => cautions.push((caution, vec![runtime])),
            }
        }
    }
    let mut text = format!("Wake-up latency in {}, over all CPUs\n\n", plan.unit);
    for line in &lines {
        for (column, cell) in line.iter().enumerate() {
            let width = lines.iter().map(|line| line[column].len()).max();
            let width = width.unwrap_or(0);
            text += &match column {
                0 => format!("{cell:<width$}"),
                1 => format!("  {cell:<width$}"),
                _ => format!("  {cell:>width$}"),
            };
        }
        text.push('\n');
    }
    text.push('\n');
    if lines.iter().flatten().any(|cell| cell == "-") {
        text += "p99 needs 100 wake-ups, and p99.99 needs 10,000.\n";
    }
    for (caution, names) in cautions {
        text += &format!("{}: {}.\n", names.join(", "), caution.trim_end_matches('.'));
    }
    if rows.iter().any(|row| row.0 == RuntimeKind::Simulated) {
        text += "Simulated figures are not hardware costs.\n";
    }
    let least = Some(REPRESENTATIVE.as_secs_f64());
    if rows.iter().any(|row| row.1.notes.duration_seconds < least) {
        text += "Runs under 15 minutes are not representative.\n";
    }
    text
}
