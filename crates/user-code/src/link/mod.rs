//! Making a guest of a user's code: one file for ordinary processes, and one enclave image.

mod image;
mod program;

use std::ffi::OsString;
use std::fs;
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSymbol};
use sgx_bench_guest::driver::{Addresses, Driver, STRINGS_BYTES};
use sgx_bench_guest::native;
use sgx_bench_image::Finding;
use sgx_bench_link::Trusted;
use sgx_bench_machine::Mode;

use crate::program::Program;
use crate::rewrite::{Landmarks, rewrite};

/// The symbol of the room that a guest keeps for trampolines.
const TRAMPOLINES: &str = "sgx_bench_trampolines";

/// The objects that `build.rs` made for this.
#[derive(Clone, Copy)]
pub struct Parts {
    /// The trusted side, with the enclave's kernel.
    pub enclave: &'static [u8],
    /// The trusted runtime of `sim-builtin`. It is empty in a build for Intel's SDK.
    pub builtin: &'static [u8],
}

/// What a guest finds around it, on both sides.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub working_folder: PathBuf,
    pub readable_folders: Vec<PathBuf>,
    pub variables: Vec<(String, OsString)>,
}

pub struct Linked {
    /// The program before it was rewritten or given its surroundings.
    pub code: Vec<u8>,
    /// One for each function that has an instruction that an enclave forbids.
    pub warnings: Vec<String>,
}

/// Fails if something that linking needs is missing, so that a user need not wait for Cargo to learn it.
pub fn require_tools() -> Result<()> {
    for tool in ["cc", "as", "ld.bfd", "nm"] {
        ensure!(
            which::which(tool).is_ok(),
            "measuring your own code needs a C compiler and the GNU linker, and `{tool}` is not on PATH. \
             Install gcc and binutils (on Debian and Ubuntu, the package build-essential)"
        );
    }
    ensure!(
        program::has_static_library("c", &[])?,
        "measuring your own code needs the static C library, libc.a. Install it (on Fedora and RHEL, the \
         package glibc-static, and for C++ libstdc++-static)"
    );
    ensure!(
        native::is_supported(),
        "measuring your own code needs the FSGSBASE instructions, which Linux allows since 5.9"
    );
    Ok(())
}

/// Writes the guest and its image into the run's folder.
pub fn link(
    program: &Program,
    number: u32,
    around: &Surroundings,
    parts: &Parts,
    mode: &Mode,
    folder: &Path,
) -> Result<Linked> {
    let work = tempfile::tempdir_in(folder)?;
    let write = |path: PathBuf, content: &[u8]| {
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        anyhow::Ok(path)
    };
    let code = program::link(program, work.path())?;
    let file = object::File::parse(&*code)?;
    let address = |name| {
        file.symbol_by_name(name)
            .map_or(0, |symbol| symbol.address())
    };
    let landmarks = Landmarks {
        trampolines: address(TRAMPOLINES),
        driver: file.entry(),
        cpuid: address("sgx_bench_cpuid"),
    };
    let mut driver = Addresses::SYMBOLS
        .map(|name| address(name).to_le_bytes())
        .concat();
    driver.extend(strings(&program.name, around)?);
    let place = landmarks.driver + offset_of!(Driver, addresses) as u64;
    let guest = rewrite(&code, &landmarks, (place, &driver))?;
    write(native::file(folder, number), &guest.native)?;
    let folders = around
        .readable_folders
        .iter()
        .map(|folder| folder.as_os_str().as_bytes());
    write(
        folder.join(native::FOLDERS_FILE),
        &folders.collect::<Vec<_>>().join(&b'\n'),
    )?;

    let enclave = write(work.path().join("enclave.o"), parts.enclave)?;
    let trusted = Trusted::of(mode, || write(work.path().join("builtin.o"), parts.builtin))?;
    image::link(
        &guest,
        &enclave,
        &trusted,
        work.path(),
        &native::image(folder, number),
    )?;
    let mut warnings: Vec<_> = guest.left.iter().map(warning).collect();
    warnings.sort();
    warnings.dedup();
    Ok(Linked { code, warnings })
}

/// [`Driver::strings`].
fn strings(name: &str, around: &Surroundings) -> Result<Vec<u8>> {
    let folders = [&around.working_folder]
        .into_iter()
        .chain(&around.readable_folders);
    let folders = folders.map(|folder| folder.as_os_str().as_bytes().to_vec());
    let arguments = ["", name, "--bench", ""].map(Vec::from);
    let variables = around
        .variables
        .iter()
        .map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat());
    let strings = folders
        .chain(arguments)
        .chain(variables)
        .collect::<Vec<_>>()
        .join(&0);
    ensure!(
        strings.len() + 2 <= STRINGS_BYTES,
        "the crate's paths and Cargo's variables take more than 16 KiB"
    );
    Ok(strings)
}

fn warning(finding: &Finding) -> String {
    let function = match &finding.function {
        Some(name) => format!("`{name}`"),
        None => format!("the code at {:#x}", finding.address),
    };
    let why = match finding.instruction.as_str() {
        "cpuid" | "syscall" => "that cannot be rewritten, and an enclave cannot execute it",
        _ => "that an enclave cannot execute",
    };
    format!(
        "{function} has a {} instruction {why}. That matters only if a benchmark reaches it.",
        finding.instruction.to_uppercase()
    )
}
