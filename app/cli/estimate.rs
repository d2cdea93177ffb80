//! The command `estimate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sgx_bench_estimate::Profile;
use sgx_bench_record::Record;
use sgx_bench_report::estimates::{Estimates, Target};
use sgx_bench_report::labels;
use sgx_bench_text::plain;

use super::outcome::Outcome;
use sgx_bench_process::streams::{print, warn};

const EXAMPLES: &str = "\
Examples:
  sgx-bench estimate laptop.json                  On an Ice Lake Xeon, from published prices
  sgx-bench estimate laptop.json --on client      On an SGX1 desktop with an EPC of 93.5 MiB
  sgx-bench estimate laptop.json --on xeon.json   On the machine where `make bench-hw` wrote xeon.json";

/// Estimate what a record's simulated benchmarks would cost on SGX hardware
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Estimate {
    /// A record with simulated results
    record: PathBuf,

    /// Whose prices to use: client, server, or a record that was measured on SGX hardware
    #[arg(long, value_name = "client|server|HW_RECORD", default_value = "server")]
    on: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Estimate {
    pub fn execute(self) -> Result<Outcome> {
        let record = read(&self.record)?;
        let estimates = Estimates::new(&record, profile(&self.on)?);
        print(if self.json {
            format!("{:#}", estimates.to_json())
        } else {
            estimates.to_string()
        })?;
        Ok(Outcome::Fine)
    }
}

fn read(path: &Path) -> Result<Record> {
    let record = Record::read(path)?;
    for caution in labels::cautions(&record) {
        warn(plain(&format!("{}: {caution}", path.display())));
    }
    Ok(record)
}

fn profile(name: &Path) -> Result<Target> {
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
