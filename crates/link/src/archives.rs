//! Copies of OpenSSL's archive and of Intel's that can share an enclave. Only names change, never code.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::stand_ins::{C_LIBRARY, stand_ins};
use crate::symbols::Symbols;
use crate::tool::run;

/// What the enclave crate puts before the names of the C functions that it has for OpenSSL.
const PREFIX: &str = "sgx_bench_c_";

fn copy_with_prefix(from: &Path, names: &[&String], prefix: &str, to: &Path) -> Result<()> {
    let list = to.with_extension("names");
    let lines = names.iter().map(|name| format!("{name} {prefix}{name}\n"));
    fs::write(&list, lines.collect::<String>())?;
    // sgx_sign refuses an .init section, and an enclave never runs one.
    run(Command::new("objcopy")
        .args(["--remove-section=.init", "--redefine-syms"])
        .args([&list, from, to]))
    .map(drop)
}

/// Points OpenSSL's other imports at the functions in `glue`, the enclave crate's archive, and adds a
/// stand-in for each that it lacks. What is imported varies with the C compiler and glibc's headers.
pub fn libcrypto(original: &Path, glue: &Path, copy: &Path) -> Result<()> {
    let (imported, provided) = (Symbols::of(original)?.imported, Symbols::of(glue)?.defined);
    let renamed: Vec<_> = imported
        .iter()
        .filter(|name| !C_LIBRARY.split_whitespace().any(|trusted| trusted == *name))
        .collect();
    copy_with_prefix(original, &renamed, PREFIX, copy)?;

    let absent = renamed
        .into_iter()
        .map(|name| (format!("{PREFIX}{name}"), name.as_str()))
        .filter(|(symbol, _)| !provided.contains(symbol));
    let (source, object) = (copy.with_extension("s"), copy.with_extension("o"));
    fs::write(&source, stand_ins(absent))?;
    run(Command::new("cc")
        .args(["-c", "-o"])
        .args([&object, &source]))?;
    run(Command::new("ar").arg("rs").args([copy, &object])).map(drop)
}

/// The SDK's cryptography, which its trusted runtime starts. That is usually IPP, but an SDK can be built
/// on an OpenSSL of its own. It must then neither replace nor call ours, so it gets other names.
pub fn sdk_crypto(original: PathBuf, libcrypto: &Path, out_dir: &Path) -> Result<PathBuf> {
    let (theirs, ours) = (
        Symbols::of(&original)?.defined,
        Symbols::of(libcrypto)?.defined,
    );
    let shared: Vec<_> = theirs
        .intersection(&ours)
        // The compiler's thunks are the same in both, and the linker keeps one by its name.
        .filter(|name| !name.starts_with("__x86"))
        .collect();
    if shared.is_empty() {
        return Ok(original);
    }
    let copy = out_dir.join("libsgx_tcrypto.a");
    copy_with_prefix(&original, &shared, "sgx_sdk_", &copy)?;
    Ok(copy)
}
