//! Checks before the long build that its result can run on this machine.

use anyhow::{Result, bail};

use crate::cpuid::Cpu;
use crate::doctor::{self, Survey};
use crate::mode::{Mode, Request, debug_launch};
use crate::prerequisites::{require_builtin_cpu, temp_folder};
use crate::sdk::Sdk;
use crate::signing::require_key;

/// Fails unless the runtime that the environment asks for can be built and run here.
pub fn preflight() -> Result<()> {
    let request = Request::from_env()?;
    debug_launch()?;
    require_vendored_openssl()?;
    if request == Request::Hardware {
        // Before the mode is resolved, so that a missing SDK does not hide the other causes.
        require_ready(Sdk::from_env())?;
    }
    temp_folder()?;
    match Mode::from_env()? {
        Mode::Builtin => require_builtin_cpu(),
        Mode::IntelSim(_) | Mode::Hardware(_) => require_key(),
    }
}

/// openssl-sys reads the first of these variables that is set. Any value but 0, even an empty one,
/// makes it use the system's library.
fn require_vendored_openssl() -> Result<()> {
    let names = [
        "X86_64_UNKNOWN_LINUX_GNU_OPENSSL_NO_VENDOR",
        "OPENSSL_NO_VENDOR",
    ];
    match names
        .iter()
        .find_map(|name| Some((name, std::env::var_os(name)?)))
    {
        Some((name, value)) if value != "0" => bail!(
            "{name} is set, but sgx-bench must build its own OpenSSL to link it into the enclave. \
             Unset {name}, or set it to 0."
        ),
        _ => Ok(()),
    }
}

/// Fails, with each cause and its remedy, unless this machine can load a real enclave.
pub fn require_hardware(sdk: &Sdk) -> Result<()> {
    require_ready(Ok(Some(sdk.clone())))
}

fn require_ready(sdk: Result<Option<Sdk>>) -> Result<()> {
    let diagnosis = doctor::judge(&Survey::collect(Cpu::this_one(), sdk));
    if !diagnosis.hardware_ready() {
        bail!(
            "this machine cannot run SGX hardware mode (SGX_MODE=HW).\n\n{}\n\
             `make bench-sim` runs the suite in simulation, on any x86-64 Linux machine.",
            diagnosis.blockers_text()
        );
    }
    Ok(())
}
