//! `soak`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Outcome;
use crate::soak::{self, Settings, round};
use sgx_bench_harness::Scope;
use sgx_bench_host::interrupt;

/// Repeat benchmarks for hours, each round in a fresh process, and say whether they slow down
#[derive(clap::Args)]
#[command(after_help = "\
Exits 1 on creep, and when a round fails.

Examples:
  sgx-bench soak --duration 6h
  sgx-bench soak --duration 30m --log sign.log 'p256_sign/ring'")]
pub struct Soak {
    /// A regular expression over benchmark ids [default: epc_lifecycle]
    filter: Option<String>,

    /// How long to go on, such as 6h
    #[arg(long, value_name = "TIME", value_parser = super::time_above_zero)]
    duration: Duration,

    /// The log to write or continue [default: DIR/soak-ID.log, with an ID for each set-up]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// The folder for the default log [default: target/criterion under Cargo and Make, else
    /// sgx-bench-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    scope: Scope,
}

impl Soak {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        let settings = Settings {
            duration: self.duration,
            log: self.log,
            out: self.out,
            // What follows the program's name and `soak`.
            arguments: std::env::args_os().skip(2).collect(),
        };
        soak::run(&self.scope, self.filter.as_deref(), settings).map(Outcome::finding_if)
    }
}

/// Measure one round of a soak
#[derive(clap::Args)]
pub struct Round {
    #[arg(long)]
    id: String,

    #[command(flatten)]
    soak: Soak,
}

impl Round {
    pub fn execute(self) -> Result<Outcome> {
        round::measure(&self.soak.scope, &self.id).map(|()| Outcome::Fine)
    }
}
