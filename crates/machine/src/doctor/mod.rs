//! `sgx-bench doctor`: collect a survey of the machine, judge it, and print the diagnosis.

mod device;
mod diagnosis;
mod dump;
mod judge;
mod survey;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Result;

pub use diagnosis::{Check, Diagnosis};
pub(crate) use judge::judge;
pub(crate) use survey::Survey;

use crate::cpuid::Cpu;
use crate::sdk::Sdk;

/// Judges this machine, with the CPU of a saved CPUID dump if one is given.
/// Only a bad dump is an error.
pub fn examine(cpuid_dump: Option<&Path>) -> Result<Diagnosis> {
    let cpu = cpuid_dump.map_or_else(|| Ok(Cpu::this_one()), dump::read)?;
    Ok(Diagnosis {
        cpuid_file: cpuid_dump.map(|path| path.display().to_string()),
        ..judge(&Survey::collect(cpu, Sdk::from_env()))
    })
}
