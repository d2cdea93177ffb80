//! Internal to sgx-bench: building a user's crate with Cargo.
//!
//! Cargo builds in a folder of its own inside the crate's target directory, with this program as the
//! compiler's wrapper and as the linker. The wrapper replaces the source of Criterion with a stand-in
//! (`substitutes`). The linker links nothing, and records what it was given (`linker`).

mod args;
mod build;
mod cargo;
mod choice;
mod dependencies;
pub mod init;
mod linker;
mod lock_file;
mod manifest;
mod substitutes;
mod workspace;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use args::{Args, DEFAULT_EXAMPLE};

/// The names under which Cargo and the compiler start this program.
const WRAPPER: &str = "sgx-bench-wrapper";
const LINKER: &str = "sgx-bench-linker";

pub struct Built {
    pub workspace_root: PathBuf,
    /// Cargo's target directory, which holds what build scripts wrote.
    pub target_folder: PathBuf,
    /// The working folder of a benchmark.
    pub package_folder: PathBuf,
    /// The variables that `cargo bench` gives a benchmark, and that are the same in every run.
    pub variables: Vec<(String, String)>,
    /// There is at least one.
    pub targets: Vec<Target>,
}

pub struct Target {
    pub name: String,
    pub kind: Kind,
    /// Objects and archives, in the linker's order.
    pub files: Vec<PathBuf>,
    /// `-LFOLDER` and `-lNAME` for the system's libraries, without libc and the compiler's own.
    pub libraries: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It defines `main`, and calls the driver as `crates/criterion/src/driver.rs` describes.
    Criterion,
    /// It exports an entry for each function with the attribute of `sgx-bench-api`.
    Marked,
}

/// If this process was started as the wrapper or the linker, does that job and returns its status.
pub fn serve_as_tool() -> Option<ExitCode> {
    let mut arguments = std::env::args_os();
    let program = PathBuf::from(arguments.next()?);
    let outcome = match program.file_name()?.to_str()? {
        WRAPPER => substitutes::compile(program.parent()?, arguments.collect()),
        LINKER => linker::record(arguments.collect()),
        _ => return None,
    };
    Some(outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

/// Leaves a file that has this content untouched, since Cargo rebuilds by its time. Says whether it wrote.
fn update(path: &Path, content: &[u8]) -> anyhow::Result<bool> {
    let differs = !std::fs::read(path).is_ok_and(|present| present == content);
    if differs {
        sgx_bench_text::atomic::write(path, content)?;
    }
    Ok(differs)
}
