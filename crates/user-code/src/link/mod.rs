//! Linking a user's library into an enclave image, a native shared object and the probe's copy of that.

mod imports;
mod isolate;
mod object;
mod side;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sgx_bench_image::Finding;
use sgx_bench_link::Trusted;
use sgx_bench_machine::Mode;
use sgx_bench_outside::programs::{OWN_IMAGE, OWN_LIBRARY};

use crate::archive::Library;
use imports::{Provided, Side};
pub(crate) use side::COUNTERS;

/// The user's code before it is linked for a side. It stays in the run's folder, beside the products.
pub const OBJECT: &str = "own-code.o";
pub(crate) const PROBE_LIBRARY: &str = "own-probe.so";

/// The objects that `build.rs` made for this.
#[derive(Clone, Copy)]
pub struct Parts {
    /// The enclave crate with its feature `own`.
    pub enclave: &'static [u8],
    /// The trusted runtime of `sim-builtin`. It is empty in a build for Intel's SDK.
    pub builtin: &'static [u8],
    pub libc: &'static [u8],
    pub math: &'static [u8],
}

pub struct Products {
    /// One for each function of the user's that has an instruction that an enclave forbids.
    pub warnings: Vec<String>,
    /// The functions whose calls the probe counts.
    pub counted: Vec<String>,
}

/// Fails if a program that linking needs is missing, so that a user need not wait for Cargo to learn it.
pub fn require_tools() -> Result<()> {
    for tool in ["cc", "as", "ld.bfd", "objcopy", "nm"] {
        ensure!(
            which::which(tool).is_ok(),
            "measuring your own code needs a C compiler and the GNU linker, and `{tool}` is not on PATH. \
             Install gcc and binutils (on Debian and Ubuntu, the package build-essential)"
        );
    }
    Ok(())
}

/// Writes the products into `folder`.
pub fn link(library: &Library, parts: &Parts, mode: &Mode, folder: &Path) -> Result<Products> {
    let work = folder.join("linking");
    fs::create_dir(&work).with_context(|| format!("cannot create {}", work.display()))?;
    let write = |name: &str, content: &[u8]| {
        let path = work.join(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        anyhow::Ok(path)
    };
    let user = isolate::isolate(library, &write("math.o", parts.math)?, &work)?;
    let inputs = side::Inputs {
        folder: &work,
        entries: &library.entries,
        object: object::UserObject::read(&fs::read(&user)?)?,
        user,
        libc: write("libc.o", parts.libc)?,
        provided: Provided::read(parts.libc)?,
        enclave: write("enclave.o", parts.enclave)?,
        trusted: Trusted::of(mode, || write("builtin.o", parts.builtin))?,
        cpuid: crate::cpuid::assembly(),
    };
    // The native side comes first, because its errors name what the user's library lacks.
    inputs.link(Side::Native, &folder.join(OWN_LIBRARY))?;
    let counted = inputs
        .link(Side::Probe, &folder.join(PROBE_LIBRARY))?
        .counted;
    let illegal = inputs.link(Side::Enclave, &folder.join(OWN_IMAGE))?.illegal;
    fs::rename(&inputs.user, folder.join(OBJECT))?;
    fs::remove_dir_all(&work)?;

    let mut warnings: Vec<_> = illegal.iter().map(warning).collect();
    warnings.sort();
    warnings.dedup();
    Ok(Products { warnings, counted })
}

fn warning(finding: &Finding) -> String {
    let function = match &finding.function {
        Some(name) => format!("`{name}`"),
        None => format!("the code at {:#x} in the image", finding.address),
    };
    let why = match finding.instruction.as_str() {
        "cpuid" => "that cannot be rewritten, and an enclave cannot execute it",
        _ if finding.sgx1_only => "that an enclave can execute only with SGX2",
        _ => "that an enclave cannot execute",
    };
    format!(
        "{function} has a {} instruction {why}. That matters only if a benchmark reaches it.",
        finding.instruction.to_uppercase()
    )
}
