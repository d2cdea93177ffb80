//! `soak`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::outcome::Outcome;
use super::run::{Scope, with_selection};
use crate::benches;
use crate::soak::{self, Settings};
use sgx_bench_harness::Filter;

/// Repeat benchmarks for hours, each round in a fresh process, and say whether they slow down
#[derive(clap::Args)]
#[command(after_help = "\
Exits 1 on creep, and when a round fails.

Examples:
  sgx-bench soak --duration 6h
  sgx-bench soak --duration 30m --keep-enclave 'keygen/openssl'")]
pub struct Soak {
    /// A regular expression over benchmark ids [default: an enclave's whole life cycle, or with
    /// --keep-enclave, key creation with OpenSSL; with --crate or --library, all your own]
    filter: Option<String>,

    /// How long to go on, such as 6h
    #[arg(long, value_name = "TIME", value_parser = super::values::time_above_zero)]
    duration: Duration,

    /// Keep one enclave alive through all rounds, and log the part of its heap that is in use
    #[arg(long)]
    keep_enclave: bool,

    /// Fail a round that takes longer
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = super::values::time_above_zero)]
    timeout: Duration,

    /// The log to write or continue [default: DIR/soak-ID.log, with an ID for each set-up]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// The folder for the default log [default: the same as for `run`]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,
}

impl Soak {
    pub fn execute(mut self) -> Result<Outcome> {
        let settings = Settings {
            duration: self.duration,
            log: self.log,
            out: self.out,
            keep_enclave: self.keep_enclave,
            timeout: self.timeout,
        };
        let (family, mut default) = (&mut self.scope.suite.family, None);
        if self.filter.is_none() && family.is_empty() {
            match self.scope.user_code.is_given() {
                true => family.push(sgx_bench_record::USER_FAMILY.into()),
                false => default = Some(benches::soak_filter(self.keep_enclave)),
            }
        }
        let filter = Filter::new(self.filter.as_deref().or(default));
        with_selection(&self.scope, &filter, Some(self.timeout), |selection| {
            soak::run(selection, settings).map(Outcome::finding_if)
        })
    }
}
