//! `calibrate`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};

use super::outcome::Outcome;
use crate::calibrate::calibrate;
use sgx_bench_process::interrupt;

/// Check the suite's figures against the standard tools that are installed
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sgx-bench calibrate\n  sgx-bench calibrate --quick pipe")]
pub struct Calibrate {
    /// A regular expression over the names of the figures, in any letter case
    #[arg(default_value = "", hide_default_value = true, value_parser = |text: &str| RegexBuilder::new(text).case_insensitive(true).build())]
    filter: Regex,

    /// Take two rounds, not six
    #[arg(long)]
    quick: bool,

    /// An sgx-bench built for Intel's simulator, to compare the empty ECALL with
    #[arg(long, value_name = "FILE")]
    intel_build: Option<PathBuf>,
}

impl Calibrate {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        let intel_build = self.intel_build.map(std::path::absolute).transpose()?;
        if let Some(program) = &intel_build {
            ensure!(program.is_file(), "{} is no file", program.display());
        }
        calibrate(&self.filter, self.quick, intel_build).map(Outcome::finding_if)
    }
}
