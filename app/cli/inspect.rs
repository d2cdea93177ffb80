//! `doctor` and `audit`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sgx_bench_image::{audit, audit_json, audit_text};
use sgx_bench_machine::doctor;

use super::Outcome;
use sgx_bench_host::streams::print;
use sgx_bench_runtimes::worker;

/// Say whether this machine can run each runtime, and whether it will measure well
#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 when hw cannot run.\n\nExample:\n  cpuid -r > server.txt && sgx-bench doctor --cpuid server.txt"
)]
pub struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Judge the CPU from this saved output of `cpuid -r`
    #[arg(long, value_name = "FILE")]
    cpuid: Option<PathBuf>,
}

impl Doctor {
    pub fn execute(self) -> Result<Outcome> {
        let mut diagnosis = doctor::examine(self.cpuid.as_deref())?;
        diagnosis
            .checks
            .extend(worker::checks(&crate::catalog::ASSETS));
        print(if self.json {
            serde_json::to_string_pretty(&diagnosis)?
        } else {
            diagnosis.to_string()
        })?;
        Ok(Outcome::finding_if(!diagnosis.hardware_ready()))
    }
}

/// List the instructions in an image that are illegal in an enclave
#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 when there is one.\n\nExample:\n  sgx-bench audit enclave.signed.so"
)]
pub struct Audit {
    /// Any x86-64 ELF file
    #[arg(value_name = "ELF")]
    file: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub fn execute(self) -> Result<Outcome> {
        let findings = audit(&sgx_bench_image::read(&self.file)?)
            .with_context(|| self.file.display().to_string())?;
        print(if self.json {
            audit_json(&findings)
        } else {
            audit_text(&findings)
        })?;
        Ok(Outcome::finding_if(!findings.is_empty()))
    }
}
