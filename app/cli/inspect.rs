//! `doctor` and `audit`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sgx_bench_image::{audit, audit_json, audit_text, libraries_text, needed_libraries};
use sgx_bench_machine::doctor;

use super::outcome::Outcome;
use sgx_bench_process::streams::print;
use sgx_bench_runtimes::worker;

/// Check which runtimes this machine can run, and what would disturb measurements
#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 when hw cannot run.\n\nExample:\n  cpuid -r > server.txt && sgx-bench doctor --cpuid server.txt"
)]
pub struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Check the CPU in this saved output of `cpuid -r`, or AIDA64 CPUID dump, instead of this machine's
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
    after_help = "Exits 1 when it finds one. Shared libraries that the file needs are not examined.\n\nExample:\n  sgx-bench audit enclave.signed.so"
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
        let elf = sgx_bench_image::read(&self.file)?;
        let findings = audit(&elf).with_context(|| self.file.display().to_string())?;
        let libraries = needed_libraries(&elf)?;
        print(if self.json {
            audit_json(&findings, &libraries)
        } else {
            audit_text(&findings) + &libraries_text(&libraries)
        })?;
        Ok(Outcome::finding_if(!findings.is_empty()))
    }
}
