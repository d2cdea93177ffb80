//! `latency`: one runtime under one load, with cyclictest's output.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use sgx_bench_process::interrupt;
use sgx_bench_process::streams::warn;
use sgx_bench_runtimes::{Choice, NATIVE, NATIVE_WORKER, Place, Runtime, Runtimes, Scratch};

use super::destination;
use super::load::{Load, Stress};
use super::measure::Session;
use super::plan::Plan;
use super::subject::Subject;

/// Seven characters for each count of the histogram, and the copies that are made of the text.
const BYTES_PER_CELL: usize = 7 * 6;

// The options that say what is printed and written.
#[derive(clap::Args)]
pub struct Outputs {
    /// Do not show the table of threads. Print the histogram, or a summary, at the end
    #[arg(short, long)]
    quiet: bool,

    /// Redraw the table of threads only when a thread has a new maximum
    #[arg(short = 'M', long = "refresh_on_max")]
    refresh_on_max: bool,

    /// Write the histogram to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    histfile: Option<PathBuf>,

    /// Also write the results to this file, in cyclictest's JSON format
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn run(plan: &Plan, load: Load, choice: &Choice, outputs: &Outputs) -> Result<()> {
    let (histfile, json) = (outputs.histfile.as_deref(), outputs.json.as_deref());
    if histfile.is_some() && plan.buckets.is_none() {
        bail!("--histfile needs a histogram: add -h or -H");
    }
    let stress = Stress::new(load, &plan.cpus(), None, u64::MAX)?;
    destination::check([("--histfile", histfile), ("--json", json)])?;
    let scratch = Scratch::new(&crate::catalog::ASSETS)?;
    let runtimes = Runtimes::choose(&plan.with_longer_timeout(choice), scratch)?;
    let subject = Subject::start(&**chosen_runtime(choice, &runtimes)?, plan)?;

    let mut session = Session::begin(plan, &runtimes.scratch);
    let shows_table = !outputs.quiet && !plan.flags.verbose;
    session.console.is_live = shows_table && (outputs.refresh_on_max || io::stdout().is_terminal());
    session.console.only_on_maximum = outputs.refresh_on_max;
    session.console.first_line = session.latency_target.line.clone();
    let room = reserve(plan)?;
    let (figures, started) = session.measure(&subject, &stress)?;
    drop(room);
    let interrupted = interrupt::check();

    // Standard output has its parts in cyclictest's order.
    let (histogram, events) = (&figures.histogram, &figures.events);
    let results = match plan.buckets {
        Some(_) => histogram.cyclictest_text(plan.flags.histofall.is_some()),
        None => figures.status_lines(),
    };
    let part = |is_shown: bool, text: &str| if is_shown { text } else { "" }.to_owned();
    let printed = [
        session.console.first_line.clone() + &events.lines,
        part(shows_table, &session.console.table(plan, &figures)),
        histogram.notes_text(),
        part(outputs.quiet && plan.buckets.is_none(), &results),
        events.spike_lines(),
        part(plan.buckets.is_some() && histfile.is_none(), &results),
        part(
            plan.flags.breaktrace.is_some(),
            &events.break_lines(&figures.statuses),
        ),
    ];
    let whole = histogram.notes_text() + &results;

    // Every output is tried, so that one that fails does not cost the others.
    let mut all_written = histfile.is_none_or(|path| destination::write(path, &whole).is_ok());
    if let Some(path) = json {
        let failed = figures.failure.as_ref().map_or(0, |_| 2);
        let status = interrupted
            .as_ref()
            .map_or(interrupt::EXIT_STATUS, |()| failed);
        let words = Vec::from_iter(std::env::args_os()).join(" ".as_ref());
        let text = histogram.cyclictest_json(&words.to_string_lossy(), started, status)?;
        all_written &= destination::write(path, &text).is_ok();
    }
    if let Err(error) = destination::write_stdout(&printed.concat()) {
        // A reader that has gone away is no error, but it may be a `tee` that Ctrl-C has ended.
        all_written &= error.kind() == io::ErrorKind::BrokenPipe;
        warn(format_args!("cannot write to standard output: {error}"));
        if histfile.is_none() {
            destination::rescue("output.ct", &whole);
        }
    }

    if let Some(error) = figures.failure {
        return Err(error.context("the run ended early, and its figures are marked incomplete"));
    }
    if let Some(reason) = &histogram.notes.incomplete {
        warn(format_args!("the figures are incomplete: {reason}"));
    }
    interrupted?;
    ensure!(all_written, destination::SAVED_ELSEWHERE);
    Ok(())
}

/// Holds the memory that writing the histogram will need, so that a limit is found before the run.
fn reserve(plan: &Plan) -> Result<Vec<u8>> {
    let cells = plan.buckets.unwrap_or(0) as usize * (plan.threads.len() + 2);
    let mut room = Vec::new();
    ensure!(
        room.try_reserve_exact(cells * BYTES_PER_CELL).is_ok(),
        "there is too little memory for the histogram: lower -h or -t, or raise `ulimit -v`"
    );
    Ok(std::hint::black_box(room))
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
