//! The command `estimate`.

mod manifest;
mod program;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use sgx_bench_estimate::Profile;
use sgx_bench_record::Record;
use sgx_bench_report::document::terminal;
use sgx_bench_report::estimates::{Estimates, Target};
use sgx_bench_report::labels;
use sgx_bench_report::program::{blocks, json};
use sgx_bench_text::{atomic, plain};

use super::outcome::Outcome;
use crate::run::Outputs;
use program::{Deployment, Running};
use sgx_bench_process::streams::{print, warn};

const USAGE: &str = "sgx-bench estimate [OPTIONS] -- PROGRAM [ARGUMENT]...
       sgx-bench estimate [OPTIONS] RECORD";

const EXAMPLES: &str = "\
Examples:
  sgx-bench estimate -- sqlite3 shop.db '.read report.sql'    A whole program, under Gramine
  sgx-bench estimate --load 'redis-benchmark -t set' --operations 100000 -- redis-server --save ''
  sgx-bench estimate laptop.json                  A record, on an Ice Lake Xeon, from published prices
  sgx-bench estimate laptop.json --on client      On an SGX1 desktop with an EPC of 93.5 MiB
  sgx-bench estimate laptop.json --on xeon.json   On the machine where `make bench-hw` wrote xeon.json";

/// Estimate what a program, or a record's simulated benchmarks, would cost on SGX hardware
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = USAGE)]
pub struct Estimate {
    /// A record of simulated results, or of a program
    #[arg(value_name = "RECORD", required_unless_present = "command")]
    stored: Option<PathBuf>,

    /// Whose prices to use: client, server, or a record that was measured on SGX hardware
    #[arg(long, value_name = "client|server|HW_RECORD", default_value = "server")]
    on: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    deployment: Deployment,

    #[command(flatten)]
    running: Running,
}

impl Estimate {
    pub fn execute(self) -> Result<Outcome> {
        let (target, manifest) = (target(&self.on)?, self.deployment.read_manifest()?);
        let output = self.running.record.as_deref();
        Outputs::check(output)?;
        output.map(atomic::check).transpose()?;
        let mut record = match &self.stored {
            Some(path) => read(path).map_err(|error| hint_at_program(path, error))?,
            None => self.running.observe(self.json)?,
        };
        let Some(program) = &mut record.program else {
            ensure!(
                self.deployment == Deployment::default(),
                "the options for a program under Gramine need a program, and this record has only benchmarks"
            );
            let estimates = Estimates::new(&record, target);
            print(if self.json {
                format!("{:#}", estimates.to_json())
            } else {
                estimates.to_string()
            })?;
            return Ok(Outcome::Fine);
        };
        self.deployment.apply(manifest, program);
        let (machine, profile) = (&record.machine, &target.profile);
        let printed = print(if self.json {
            format!("{:#}", json(program, machine, profile))
        } else {
            terminal(&blocks(program, machine, profile))
        });
        output.map(|path| record.write(path)).transpose()?;
        printed.map(|()| Outcome::Fine)
    }
}

fn hint_at_program(path: &Path, error: anyhow::Error) -> anyhow::Error {
    match which::which(path) {
        Ok(_) => anyhow!("{error:#}\nTo estimate a program, put -- before it."),
        Err(_) => error,
    }
}

fn read(path: &Path) -> Result<Record> {
    let record = Record::read(path)?;
    for caution in labels::cautions(&record) {
        warn(plain(&format!("{}: {caution}", path.display())));
    }
    Ok(record)
}

fn target(name: &Path) -> Result<Target> {
    let text = name.to_string_lossy();
    if let Some(profile) = Profile::built_in(&text) {
        return Ok(profile.into());
    }
    ensure!(
        name.exists(),
        "--on takes client, server or a hardware record, and there is no file {}",
        plain(&text)
    );
    Target::from_record(&text, read(name)?)
        .with_context(|| format!("{} cannot serve as a profile", plain(&text)))
}
