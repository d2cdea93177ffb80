//! `run` and `list`.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use crate::run::{Driver, Pace, Settings, run};
use sgx_bench_harness::Filter;
use sgx_bench_harness::{Scope, Selection};
use sgx_bench_host::interrupt;
use sgx_bench_host::streams::print;

/// Measure, print a table, and write a record and a report
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sgx-bench run --quick
  sgx-bench run 'keygen|sign' --record before.json
  sgx-bench run '^pipe' --runtime gramine-direct")]
pub struct Run {
    /// A regular expression over benchmark ids
    filter: Option<String>,

    #[command(flatten)]
    options: Options,
}

/// What `run` and `cargo bench` both take.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Measure for a sixth of the usual time
    #[arg(long)]
    quick: bool,

    /// Write the record to this new file [default: DIR/records/TIME.json]
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// The folder for records, reports and Criterion's pages [default: target/criterion under Cargo and
    /// Make, else sgx-bench-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    pub scope: Scope,
}

impl Options {
    pub fn settings(&self, driver: Driver) -> Settings {
        let pace = if self.quick {
            Pace::Quick
        } else {
            Pace::Normal
        };
        Settings {
            pace,
            driver,
            out: self.out.clone(),
            record: self.record.clone(),
        }
    }
}

impl Run {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        let selection = Selection::new(
            &crate::catalog::catalog(),
            &self.options.scope,
            &Filter::new(self.filter.as_deref()),
        )?;
        run(&selection, self.options.settings(Driver::Quiet)).map(Outcome::finding_if)
    }
}

/// Print the id of each benchmark that `run` would measure
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sgx-bench list openssl")]
pub struct List {
    /// A regular expression over benchmark ids
    filter: Option<String>,

    #[command(flatten)]
    scope: Scope,
}

impl List {
    pub fn execute(self) -> Result<Outcome> {
        list(
            &Selection::new(
                &crate::catalog::catalog(),
                &self.scope,
                &Filter::new(self.filter.as_deref()),
            )?,
            "",
        )
    }
}

pub fn list(selection: &Selection, suffix: &str) -> Result<Outcome> {
    print(
        selection
            .chosen
            .iter()
            .map(|benchmark| format!("{}{suffix}\n", benchmark.id))
            .collect::<String>(),
    )?;
    Ok(Outcome::Fine)
}
