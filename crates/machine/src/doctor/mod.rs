//! `sgx-bench doctor`: collect a survey of the machine, judge it, and print the diagnosis.

mod device;
mod dump;
mod judge;
mod print;
mod survey;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

pub(crate) use judge::judge;
pub(crate) use survey::Survey;

use crate::cpuid::Cpu;
use crate::sdk::Sdk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    /// What to do about a check that is not ok.
    pub remedy: Option<String>,
}

/// Serializes to the JSON form and displays as the text form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnosis {
    /// The dump from which the CPU was judged, if not this machine's own.
    cpuid_file: Option<String>,
    pub epc_bytes: Option<u64>,
    /// The runtimes come last, so that a caller can add further ones.
    pub checks: Vec<Check>,
    /// The names of the checks that keep `hw` from running. Any other that is not ok is advice.
    hw_blocked_by: Vec<String>,
}

impl Diagnosis {
    pub fn hardware_ready(&self) -> bool {
        self.hw_blocked_by.is_empty()
    }
}

/// Judges this machine, with the CPU of a saved `cpuid -r` dump if one is given.
/// Only a bad dump is an error.
pub fn examine(cpuid_dump: Option<&Path>) -> Result<Diagnosis> {
    let cpu = cpuid_dump.map_or_else(|| Ok(Cpu::this_one()), dump::read)?;
    Ok(Diagnosis {
        cpuid_file: cpuid_dump.map(|path| path.display().to_string()),
        ..judge(&Survey::collect(cpu, Sdk::from_env()))
    })
}
