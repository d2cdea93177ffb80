//! Refusing early, with every cause at once, what could not run.

use anyhow::{Result, bail};

use crate::cpuid::Cpu;
use crate::doctor::{self, Survey};
use crate::mode::{Mode, Request, debug_launch};
use crate::sdk::Sdk;
use crate::signing::require_key;

/// Fails unless the runtime that the environment asks for can be built and run here.
pub fn preflight() -> Result<()> {
    let request = Request::from_env()?;
    debug_launch()?;
    if request == Request::Hardware {
        // Before the mode is resolved, so that a missing SDK does not hide the other causes.
        require_ready(Sdk::from_env())?;
    }
    match Mode::from_env()? {
        Mode::Builtin => Ok(()),
        Mode::IntelSim(_) | Mode::Hardware(_) => require_key(),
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
