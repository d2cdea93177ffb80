//! What a run needs from the machine besides SGX. `run`, `doctor` and the preflight share these checks.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::cpuid::Cpu;
use crate::environment::variable;

pub(crate) const CPU_REMEDY: &str = "Use a CPU that has both, as every CPU with SGX does. In a virtual machine, pass the host's CPU model through.";

pub(crate) const TEMP_REMEDY: &str = "Set TMPDIR to a writable folder that allows execution.";

/// Fails unless this CPU can run sim-builtin.
pub fn require_builtin_cpu() -> Result<()> {
    check_builtin_cpu(&Cpu::this_one()).map_err(|cause| anyhow!("{cause}. {CPU_REMEDY}"))
}

/// The absolute path of `TMPDIR`, or `/tmp` if that is unset or empty. Every runtime needs it.
/// Fails unless programs can be written there and executed.
pub fn temp_folder() -> Result<PathBuf> {
    check_temp_folder().map_err(|cause| anyhow!("{cause}. {TEMP_REMEDY}"))
}

pub(crate) fn check_builtin_cpu(cpu: &Cpu) -> Result<()> {
    let needed = [("XSAVE", cpu.xsave), ("RDRAND", cpu.rdrand)];
    let missing: Vec<_> = needed
        .iter()
        .filter(|(_, has)| !has)
        .map(|(name, _)| *name)
        .collect();
    ensure!(
        missing.is_empty(),
        "sim-builtin needs a CPU with XSAVE and RDRAND, and this one lacks {}",
        missing.join(" and ")
    );
    Ok(())
}

pub(crate) fn check_temp_folder() -> Result<PathBuf> {
    let folder = variable("TMPDIR").map_or("/tmp".into(), PathBuf::from);
    probe(&folder).map_err(|cause| anyhow!("cannot keep programs in {}: {cause}", folder.display()))
}

fn probe(folder: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let flags = statvfs(&folder)?.f_flag;
    ensure!(
        !flags.contains(StatVfsMountFlags::NOEXEC),
        "it is mounted noexec"
    );
    tempfile::tempfile_in(&folder)?;
    Ok(folder)
}
