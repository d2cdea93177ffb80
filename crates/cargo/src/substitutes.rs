//! Compiling other source in place of a package's own: the stand-in for Criterion, and an empty file for
//! each package that only Criterion needs. Cargo's view of the packages does not change.
//!
//! A package has a substitute if a folder of its name and version exists. The compiler lists the files
//! that it read, so Cargo rebuilds the package when that folder changes or is removed.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail};

use crate::dependencies::{Dependencies, Source};
use crate::{LINKER, update};

/// The variable that tells our wrapper of the user's.
pub const USER_WRAPPER: &str = "SGX_BENCH_USER_WRAPPER";

/// Cargo sets one of these when it compiles a binary or a bench target.
pub const PROGRAM_VARIABLES: [&str; 2] = ["CARGO_BIN_NAME", "CARGO_TARGET_TMPDIR"];

macro_rules! stand_in_files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../criterion/src/", $name)))),*]
    };
}

const STAND_IN: &[(&str, &str)] = stand_in_files![
    "async_executor.rs",
    "bencher.rs",
    "deprecated.rs",
    "driver.rs",
    "group.rs",
    "heap.rs",
    "lib.rs",
    "settings.rs"
];

/// It does for a library, a procedural macro and a build script.
const EMPTY: &str = "fn main() {}\n";

fn folder_for(tools: &Path, name: &str, version: &str) -> PathBuf {
    tools.join(format!("substitutes/{name}-{version}"))
}

pub fn write(tools: &Path, dependencies: &Dependencies) -> Result<()> {
    for (id, source) in dependencies.sources() {
        let folder = folder_for(tools, &id.name, &id.version);
        let files = match source {
            Source::StandIn => STAND_IN,
            Source::Empty => &[("lib.rs", EMPTY)],
            Source::Real if folder.exists() => {
                fs::remove_dir_all(&folder)?;
                continue;
            }
            Source::Real => continue,
        };
        for (name, text) in files.iter().chain(&[("build.rs", EMPTY)]) {
            update(&folder.join(name), text.as_bytes())?;
        }
    }
    Ok(())
}

/// The wrapper. `arguments` are the compiler and its arguments. It returns only if that cannot start.
pub fn compile(tools: &Path, mut arguments: Vec<OsString>) -> Result<()> {
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let name = variable("CARGO_PKG_NAME");
    let folder = folder_for(tools, &name, &variable("CARGO_PKG_VERSION"));
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    let is_program = PROGRAM_VARIABLES
        .iter()
        .any(|name| env::var_os(name).is_some());
    let source = arguments
        .iter()
        .position(|argument| argument.as_encoded_bytes().ends_with(b".rs"));

    // A program or a shared library that calls the stand-in could not be linked without the driver.
    if source.is_some() && (is_program || has("cdylib")) {
        let mut linker = OsString::from("-Clinker=");
        linker.push(tools.join(LINKER));
        arguments.extend([linker, "-Csplit-debuginfo=off".into()]);
    }
    if let Some(source) = source.filter(|_| !is_program && folder.exists()) {
        let is_build_script = arguments
            .iter()
            .any(|word| word.as_encoded_bytes().starts_with(b"build_script_"));
        let file = if is_build_script {
            "build.rs"
        } else {
            "lib.rs"
        };
        arguments[source] = folder.join(file).into();
        arguments.retain(|word| !word.as_encoded_bytes().starts_with(b"--edition="));
        // CodSpeed's packages have versions of their own, and the interface of Criterion 0.5.
        let minor = match &*name {
            "criterion" => variable("CARGO_PKG_VERSION_MINOR"),
            _ => "5".into(),
        };
        let version = format!("--cfg=criterion=\"0.{minor}\"");
        arguments.extend(["--edition=2018", "--cap-lints=allow", &version].map(OsString::from));
    }

    let user_wrapper = env::var_os(USER_WRAPPER).filter(|name| !name.is_empty());
    let mut words = user_wrapper.into_iter().chain(arguments);
    let program = words.next().context("no compiler was given")?;
    let error = Command::new(&program).args(words).exec();
    bail!("cannot run {}: {error}", program.display())
}
