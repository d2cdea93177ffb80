//! `latency` and `latency-matrix`.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgAction, value_parser};
use sgx_bench_series::histogram::Status;

use super::outcome::Outcome;
use crate::latency::output::{self, Destination, Table};
use crate::latency::{self, Flags, Load, Plan, Subject, Wakefulness, Watcher, guard, matrix};
use crate::run::default_folder;
use sgx_bench_host::streams::print;
use sgx_bench_host::{cpus, interrupt};
use sgx_bench_runtimes::{Choice, NATIVE, NATIVE_WORKER, Place, Runtime, Runtimes, Scratch};

const MATRIX_PRIORITY: i32 = 90;
const MATRIX_BUCKETS: u64 = 10_000;

/// Measure how late periodic threads wake, with cyclictest's flags and output
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    args_override_self = true,
    mut_arg("runtimes", |arg| arg.help("Measure in this one runtime [default: native]")),
    after_help = "\
Without -D or -l it runs until Ctrl-C, and then prints its results.

Examples:
  sgx-bench latency -a 4-7 -t 4 -m -p 90 -i 100 -h 10000 -D 60m -q > native.ct
  sgx-bench latency -a -t -p 90 -D 1m --runtime gramine-direct --stress hackbench"
)]
pub struct Latency {
    #[command(flatten)]
    flags: Flags,

    /// End after this many seconds, or a time such as 15m, 6h or 2d; 0 is never
    #[arg(short = 'D', long, value_name = "TIME", default_value = "0", value_parser = super::values::time)]
    duration: Duration,

    /// Print only the histogram, or without one a summary, at the end
    #[arg(short, long)]
    quiet: bool,

    /// Write the histogram to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    histfile: Option<PathBuf>,

    /// Also write the results to this file, as cyclictest's JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Accepted for old scripts: clock_nanosleep is always used
    #[arg(short = 'n', long = "nanosleep")]
    _nanosleep: bool,

    /// Keep the measured CPUs under this load
    #[arg(long, value_name = "LOAD", default_value = "idle")]
    stress: Load,

    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,

    #[command(flatten)]
    choice: Choice,
}

impl Latency {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        let plan = self.flags.plan(self.duration)?;
        ensure!(
            self.histfile.is_none() || plan.buckets.is_some(),
            "--histfile needs a histogram: add -h or -H"
        );
        self.stress.program()?;
        let runtimes = Runtimes::choose(
            &plan.patient(&self.choice),
            Scratch::new(&crate::catalog::ASSETS)?,
        )?;
        let runtime = self.runtime(&runtimes)?;
        let open = |path: &Option<PathBuf>| path.as_deref().map(Destination::open).transpose();
        let (histfile, json) = (open(&self.histfile)?, open(&self.json)?);
        let subject = Subject::start(&**runtime, &plan)?;

        latency::tell_kernel();
        let wakefulness = Wakefulness::request();
        let mut first_line = wakefulness.line();
        let mut table = Table::new(&plan);
        let mut show = |statuses: &[Status]| {
            print(first_line.take().unwrap_or_default())?;
            table.show(statuses)
        };
        let live = !self.quiet && std::io::stdout().is_terminal();
        let watcher = live.then_some(&mut show as Watcher);
        let measured = subject.measure(&plan, self.stress, &wakefulness, watcher)?;
        let interrupted = interrupt::check();

        // Each output is tried, so that one that fails does not cost the others.
        let sum_column = plan.buckets.map(|_| self.flags.histofall.is_some());
        let mut outcomes = Vec::new();
        let mut text = String::new();
        if self.quiet {
            text += &wakefulness.line().unwrap_or_default();
        } else {
            outcomes.push(show(&measured.statuses));
        }
        let printed = sum_column.filter(|_| histfile.is_none());
        text += &output::text(&measured.histogram, printed)?;
        if self.quiet && plan.buckets.is_none() {
            text += &output::lines(&plan, &measured.statuses);
        }
        if let Some(file) = histfile {
            outcomes.push(file.write(&output::text(&measured.histogram, sum_column)?));
        }
        if let Some(file) = json {
            let status = interrupted.as_ref().map_or(interrupt::EXIT_STATUS, |()| 0);
            outcomes.push(file.write(&output::json(&measured, status)?));
        }
        outcomes.push(print(text));
        outcomes.into_iter().collect::<Result<()>>()?;
        interrupted?;
        Ok(Outcome::Fine)
    }

    /// The one runtime that the options name.
    fn runtime<'a>(&self, runtimes: &'a Runtimes) -> Result<&'a Rc<dyn Runtime>> {
        let named = &self.choice.workers.runtimes;
        let is_named = |name: &str| named.iter().any(|one| one == name);
        let mut asked = runtimes.all.iter().filter(|runtime| match runtime.name() {
            name @ (NATIVE | NATIVE_WORKER) => is_named(name),
            _ if runtime.place() == Place::Worker => true,
            _ => self.choice.enclave.is_some() || is_named(crate::catalog::BUILT),
        });
        match (asked.next(), asked.next()) {
            (Some(one), Some(other)) => bail!(
                "latency measures one runtime, not both {} and {}: latency-matrix measures several",
                one.name(),
                other.name()
            ),
            (one, _) => one
                .or(runtimes.named(NATIVE))
                .context("there is no runtime"),
        }
    }
}

/// Measure the wake-up latency of each runtime under four loads, and write one report
#[derive(clap::Args)]
#[command(after_help = "\
Without --runtime it measures every runtime that is installed. Each run is that of
`latency -a -t -m -p 90 -i 100 -h 10000`, less the settings that this user is refused.

Example:
  sgx-bench latency-matrix --duration 15m --cpu 4-7")]
pub struct Matrix {
    /// How long each runtime is measured under each load, such as 15m
    #[arg(long, value_name = "TIME", value_parser = super::values::time_above_zero)]
    duration: Duration,

    /// Measure on these CPUs only, such as 2 or 0,2-3
    #[arg(long, value_name = "LIST")]
    cpu: Option<String>,

    /// The threads' period, in microseconds
    #[arg(long, value_name = "US", default_value_t = 100, value_parser = value_parser!(u64).range(1..=100_000))]
    interval: u64,

    /// Where the run's own folder is made [default: target/criterion under Cargo and Make, else
    /// sgx-bench-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    choice: Choice,
}

impl Matrix {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        let flags = Flags {
            affinity: self.cpu,
            smp: true,
            mlockall: true,
            priority: MATRIX_PRIORITY,
            interval: self.interval,
            histogram: Some(MATRIX_BUCKETS),
            ..Flags::default()
        };
        let plan = Plan {
            insists: false,
            ..flags.plan(self.duration)?
        };
        let out = self.out.unwrap_or_else(default_folder);
        matrix::run(&plan, &self.choice, &out).map(Outcome::finding_if)
    }
}

/// Run a stressor until standard input ends
#[derive(clap::Args)]
pub struct Guard {
    cpus: String,
    program: OsString,
    arguments: Vec<OsString>,
}

impl Guard {
    pub fn execute(self) -> Result<Outcome> {
        let cpus = cpus::parse_list(&self.cpus)?;
        guard::run(&cpus, &self.program, &self.arguments).map(|()| Outcome::Fine)
    }
}
