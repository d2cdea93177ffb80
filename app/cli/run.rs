//! `run` and `list`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use sgx_bench_harness::{Filter, Pace, Selection};
use sgx_bench_process::streams::print;
use sgx_bench_process::{cpus, interrupt};
use sgx_bench_text::plain;

use super::outcome::Outcome;
use super::values::{seconds, time_above_zero};
use crate::run::{self, Settings};
use crate::{catalog, user_code};

/// Measure, print the answers, and write a record and a report
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sgx-bench run --quick
  sgx-bench run --crate .
  sgx-bench run 'keygen|sign' --record before.json
  sgx-bench run --family pipe --runtime gramine-direct")]
pub struct Run {
    /// A regular expression over benchmark ids, or the name of a family
    filter: Option<String>,

    #[command(flatten)]
    options: Options,
}

/// What `run` and `cargo bench` both take.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Measure each benchmark briefly, and give slow ones fewer rounds
    #[arg(long)]
    quick: bool,

    /// Print every result and note, not only one screen
    #[arg(short, long)]
    pub verbose: bool,

    /// Write the record to this new file [default: DIR/records/TIME.json]
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// The folder for records, reports and Criterion's pages [default: target/criterion under Cargo and
    /// Make, else sgx-bench-results, which is in a crate's target folder]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// The number of rounds, each of which is one of Criterion's samples [default: 10]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(10..))]
    sample_size: Option<u32>,

    /// How long to measure each benchmark, over all rounds together; crypto gets half as much again
    /// [default: 0.45]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    measurement_time: Option<Duration>,

    /// How long to warm each benchmark up, over all rounds together [default: 0.04]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    warm_up_time: Option<Duration>,

    /// Write a flamegraph of each benchmark from this much running, and no record
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    profile_time: Option<Duration>,

    /// Fail a benchmark that takes this much longer in one round than planned [default: 80s
    /// and twice --worker-timeout, which makes 2m]
    #[arg(long, value_name = "TIME", value_parser = time_above_zero)]
    timeout: Option<Duration>,

    #[command(flatten)]
    scope: Scope,
}

impl Options {
    pub fn scope(&self) -> Scope {
        let mut scope = self.scope.clone();
        scope.suite.sweeps.brief = self.quick;
        scope
    }

    fn timeout(&self) -> Duration {
        let worker = self.scope.suite.choice.workers.worker_timeout;
        self.timeout.unwrap_or(
            worker
                .saturating_mul(2)
                .saturating_add(Duration::from_secs(80)),
        )
    }

    pub fn settings(&self) -> Settings {
        let usual = Pace::new(self.quick);
        Settings {
            pace: Pace {
                quick: self.quick,
                rounds: self.sample_size.unwrap_or(usual.rounds),
                budget: usual.budget.filter(|_| self.sample_size.is_none()),
                warm_up: self.warm_up_time.unwrap_or(usual.warm_up),
                measuring: self.measurement_time.unwrap_or(usual.measuring),
            },
            verbose: self.verbose,
            timeout: self.timeout(),
            out: self.out.clone(),
            record: self.record.clone(),
            criterion_flags: None,
            required_baseline: None,
        }
    }

    /// Measures, or profiles.
    pub fn execute(&self, selection: &Selection, settings: &Settings) -> Result<Outcome> {
        let failed = match self.profile_time {
            Some(time) => run::once::profile(selection, settings, time),
            None => run::run(selection, settings),
        };
        failed.map(Outcome::finding_if)
    }
}

/// The options that choose benchmarks, the suite's or the user's.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Scope {
    #[command(flatten)]
    pub suite: sgx_bench_harness::Scope,

    #[command(flatten)]
    pub user_code: user_code::Options,
}

/// Makes the selection and hands it to `command`. A command that only lists gives no `timeout`.
pub fn with_selection(
    scope: &Scope,
    filter: &Filter,
    timeout: Option<Duration>,
    command: impl FnOnce(&Selection) -> Result<Outcome>,
) -> Result<Outcome> {
    interrupt::catch()?;
    let selection = match scope.user_code.is_given() {
        true => scope.user_code.select(&scope.suite, filter, timeout)?,
        false => catalog::select(&scope.suite, filter)?,
    };
    // Only now, so that building a user's code has all CPUs.
    cpus::confine()?;
    command(&selection)
}

impl Run {
    pub fn execute(self) -> Result<Outcome> {
        let Self { filter, options } = self;
        with_selection(
            &options.scope(),
            &Filter::new(filter.as_deref()),
            Some(options.timeout()),
            |selection| options.execute(selection, &options.settings()),
        )
    }
}

/// Print the id of each benchmark that `run` would measure
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sgx-bench list openssl")]
pub struct List {
    /// A regular expression over benchmark ids, or the name of a family
    filter: Option<String>,

    #[command(flatten)]
    scope: Scope,
}

impl List {
    pub fn execute(self) -> Result<Outcome> {
        with_selection(
            &self.scope,
            &Filter::new(self.filter.as_deref()),
            None,
            |selection| list(selection, ""),
        )
    }
}

pub fn list(selection: &Selection, suffix: &str) -> Result<Outcome> {
    let lines = selection
        .chosen
        .iter()
        .map(|benchmark| format!("{}{suffix}\n", plain(&benchmark.id)));
    print(lines.collect::<String>()).map(|()| Outcome::Fine)
}
