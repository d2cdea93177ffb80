//! `latency`: one runtime under one load, with cyclictest's output.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::warn;
use sgx_bench_runtimes::{Choice, NATIVE, NATIVE_WORKER, Place, Runtime, Runtimes, Scratch};
use sgx_bench_text::plain;

use super::console::{self, Console, Refresh};
use super::destination;
use super::load::{Load, Stress};
use super::measure::{Measured, Session};
use super::output;
use super::plan::Plan;
use super::subject::Subject;

/// The options that say what is printed and written.
pub struct Outputs<'a> {
    pub quiet: bool,
    pub refresh_on_max: bool,
    pub sum_column: bool,
    pub histfile: Option<&'a Path>,
    pub json: Option<&'a Path>,
}

pub fn run(plan: &Plan, load: Load, choice: &Choice, outputs: &Outputs) -> Result<()> {
    ensure!(
        outputs.histfile.is_none() || plan.buckets.is_some(),
        "--histfile needs a histogram: add -h or -H"
    );
    let stress = Stress::standard(load, &plan.cpus())?;
    destination::check(&[("--histfile", outputs.histfile), ("--json", outputs.json)])?;
    let scratch = Scratch::new(&crate::catalog::ASSETS)?;
    let runtimes = Runtimes::choose(&plan.with_longer_timeout(choice), scratch)?;
    let subject = Subject::start(&**chosen_runtime(choice, &runtimes)?, plan)?;

    let session = Session::begin(plan, runtimes.scratch.path());
    let shows_table = !outputs.quiet && plan.print_every.is_none();
    let refresh = match shows_table {
        true if outputs.refresh_on_max => Refresh::OnNewMaximum,
        true if io::stdout().is_terminal() => Refresh::Always,
        _ => Refresh::Never,
    };
    let mut console = Console::new(plan, refresh, session.latency_target.line());
    let room = output::reserve(plan)?;
    let measured = session.measure(&subject, &stress, &mut console)?;
    drop(room);
    let interrupted = interrupt::check();

    let mut text = console.take_first_line() + &measured.events.lines;
    if shows_table {
        text += &console.table(&measured.statuses);
    }
    text += &closing_text(plan, &measured, outputs)?;
    let status = match (&interrupted, &measured.failure) {
        (Err(_), _) => interrupt::EXIT_STATUS,
        (_, Some(_)) => 2,
        _ => 0,
    };
    let all_written = write_all(&measured, outputs, &text, status)?;

    if let Some(error) = measured.failure {
        return Err(error.context("the run ended early, and its figures are marked incomplete"));
    }
    if let Some(reason) = &measured.histogram.notes.incomplete {
        warn(plain(&format!("the figures are incomplete: {reason}")));
    }
    interrupted?;
    ensure!(all_written, destination::SAVED_ELSEWHERE);
    Ok(())
}

/// Tries every output, so that one that fails does not cost the others. Returns whether all succeeded.
fn write_all(measured: &Measured, outputs: &Outputs, printed: &str, status: u8) -> Result<bool> {
    let whole = || output::file(&measured.histogram, &measured.statuses, outputs.sum_column);
    let mut all_written = true;
    if let Some(path) = outputs.histfile {
        all_written &= destination::write(path, &whole()?).is_ok();
    }
    if let Some(path) = outputs.json {
        all_written &= destination::write(path, &output::json(measured, status)?).is_ok();
    }
    if let Err(error) = destination::write_stdout(printed) {
        // A reader that has gone away is no error, but it may be a `tee` that Ctrl-C has ended.
        all_written &= error.kind() == io::ErrorKind::BrokenPipe;
        warn(format_args!("cannot write to standard output: {error}"));
        if outputs.histfile.is_none() {
            destination::rescue("output.ct", &whole()?);
        }
    }
    Ok(all_written)
}

/// What follows the table of threads on standard output, in cyclictest's order.
fn closing_text(plan: &Plan, measured: &Measured, outputs: &Outputs) -> Result<String> {
    let mut text = output::notes(&measured.histogram)?;
    if outputs.quiet && plan.buckets.is_none() {
        text += &console::status_lines(plan, &measured.statuses);
    }
    text += &measured.events.spike_lines();
    if plan.buckets.is_some() && outputs.histfile.is_none() {
        text += &output::rows(&measured.histogram, outputs.sum_column)?;
    }
    Ok(text + &measured.events.break_lines(&measured.statuses))
}

/// The one runtime that the options name.
fn chosen_runtime<'a>(choice: &Choice, runtimes: &'a Runtimes) -> Result<&'a Rc<dyn Runtime>> {
    let is_named = |name: &str| choice.workers.runtimes.iter().any(|one| one == name);
    let mut asked = runtimes.all.iter().filter(|runtime| match runtime.name() {
        name @ (NATIVE | NATIVE_WORKER) => is_named(name),
        _ if runtime.place() == Place::Worker => true,
        _ => choice.enclave.is_some() || is_named(crate::catalog::BUILT),
    });
    match (asked.next(), asked.next()) {
        (Some(one), Some(other)) => bail!(
            "latency measures one runtime, not both {} and {}: use latency-matrix for several",
            one.name(),
            other.name()
        ),
        (one, _) => one
            .or(runtimes.named(NATIVE))
            .context("there is no runtime"),
    }
}
