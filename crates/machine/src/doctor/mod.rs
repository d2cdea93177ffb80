//! `sgx-bench doctor`: collect a survey of the machine, judge it, and print the diagnosis.

mod device;
mod diagnosis;
mod dump;
mod judge;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Result;

use crate::check::{Problem, Verdict};
use crate::cpuid::Cpu;
use crate::psw::Psw;
use crate::{Facts, Sdk, require_builtin_cpu, temp_folder};
use device::Device;
pub use diagnosis::Diagnosis;
use judge::judge;

/// Everything that the doctor learns from the machine, as plain data.
struct Survey {
    cpu: Cpu,
    device: Option<Device>,
    sdk: Verdict,
    sdk_has_simulator: bool,
    psw: Result<Psw, Problem>,
    facts: Facts,
    /// Whether this machine's own CPU can run sim-builtin.
    builtin_cpu: Result<(), Problem>,
    temp_folder: Verdict,
}

fn survey(cpu: Cpu, sdk: Result<Sdk, Problem>) -> Survey {
    let has_simulator = |sdk: &Sdk| sdk.lib_dir().join("libsgx_urts_sim.so").is_file();
    let mut facts = Facts::collect();
    facts.virtual_machine = cpu.hypervisor;
    Survey {
        cpu,
        facts,
        device: Device::find(Path::new("/")),
        psw: Psw::find(sdk.as_ref().ok()),
        sdk_has_simulator: sdk.as_ref().is_ok_and(has_simulator),
        sdk: sdk.map(|sdk| {
            let version = sdk.version().unwrap_or("an unknown version".into());
            format!("{version} in {}", sdk.root().display())
        }),
        builtin_cpu: require_builtin_cpu(),
        temp_folder: temp_folder()
            .map(|folder| format!("{} is writable and allows execution", folder.display())),
    }
}

/// Judges this machine, with the CPU of a saved CPUID dump if one is given.
/// Only a bad dump is an error.
pub fn examine(cpuid_dump: Option<&Path>) -> Result<Diagnosis> {
    let cpu = cpuid_dump.map_or_else(|| Ok(Cpu::this_one()), dump::read)?;
    Ok(Diagnosis {
        cpuid_file: cpuid_dump.map(|path| path.display().to_string()),
        ..judge(survey(cpu, Sdk::from_env()))
    })
}

/// Fails, with each cause and its remedy, unless this machine can load a real enclave.
pub fn require_hardware(sdk: &Sdk) -> Result<()> {
    judge(survey(Cpu::this_one(), Ok(sdk.clone()))).require_hardware()
}
