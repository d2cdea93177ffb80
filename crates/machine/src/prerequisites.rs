//! What a run needs from the machine besides SGX. `run`, `doctor` and the preflight share these checks.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use crate::check::{Problem, fail};
use crate::cpuid::Cpu;
use crate::environment::variable;
use crate::sysfs::is_noexec;

/// Fails unless this CPU can run sim-builtin.
pub fn require_builtin_cpu() -> Result<(), Problem> {
    let cpu = Cpu::this_one();
    let missing = match (cpu.xsave, cpu.rdrand) {
        (true, true) => return Ok(()),
        (true, false) => "RDRAND",
        (false, true) => "XSAVE",
        (false, false) => "XSAVE and RDRAND",
    };
    fail(
        format!("sim-builtin needs a CPU with XSAVE and RDRAND, and this one lacks {missing}"),
        "Use a CPU that has both, as every CPU with SGX does. In a virtual machine, pass the \
         host's CPU model through.",
    )
}

/// The absolute path of `TMPDIR`, or `/tmp` if that is unset or empty. Every runtime needs it.
/// Fails unless programs can be written there and executed.
pub fn temp_folder() -> Result<PathBuf, Problem> {
    let folder = variable("TMPDIR").map_or("/tmp".into(), PathBuf::from);
    probe(&folder).map_err(|cause| Problem {
        cause: format!("cannot keep programs in {}: {cause}", folder.display()),
        remedy: "Set TMPDIR to a writable folder that allows execution.".into(),
    })
}

fn probe(folder: &Path) -> anyhow::Result<PathBuf> {
    ensure!(!is_noexec(folder), "it is mounted noexec");
    tempfile::tempfile_in(folder)?;
    Ok(std::path::absolute(folder)?)
}
