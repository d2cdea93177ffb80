//! A linker that links nothing. Its output is the list of its inputs, which Cargo then keeps fresh as it
//! would a program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sgx_bench_process::child;

/// The library that the stand-in for Criterion asks for.
const DRIVER: &str = "sgx_bench_driver";

/// What a static link with glibc brings anyway.
const IMPLIED: [&str; 8] = ["c", "dl", "gcc", "gcc_eh", "gcc_s", "pthread", "rt", "util"];

/// The starts of the names of the variables that Cargo sets both for the compiler and for a benchmark.
const VARIABLES: [&str; 3] = ["CARGO_MANIFEST_", "CARGO_PKG_", "OUT_DIR"];

#[derive(Default, Serialize, Deserialize)]
pub struct Inputs {
    pub files: Vec<PathBuf>,
    pub libraries: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub uses_criterion: bool,
    pub has_marked_function: bool,
}

impl Inputs {
    pub fn read(output: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(output)?)?);
        read().context("Cargo built nothing for x86-64 Linux: check the crate's build target")
    }
}

/// `arguments` are those that the compiler gives to `cc`.
pub fn record(arguments: Vec<OsString>) -> Result<()> {
    let mut words = arguments.iter().map(|word| word.to_string_lossy());
    let output = words.clone().skip_while(|word| word != "-o").nth(1);
    let output = output.context("the linker was given no output")?;
    let kept = PathBuf::from(format!("{output}.inputs"));
    let _ = fs::remove_dir_all(&kept);
    fs::create_dir(&kept)?;

    let (mut inputs, mut is_whole) = (Inputs::default(), false);
    while let Some(word) = words.next() {
        if word == "-o" {
            words.next();
        } else if word.ends_with("whole-archive") {
            is_whole = word == "-Wl,--whole-archive";
        } else if let Some(list) = word.strip_prefix("-Wl,--version-script=") {
            inputs.has_marked_function |= fs::read_to_string(list)?.contains("sgx_bench_entry_");
        } else if let Some(joined) = word.strip_prefix("-L") {
            let folder = match joined {
                "" => words.next().unwrap_or_default().into_owned(),
                _ => joined.to_owned(),
            };
            let folder = std::path::absolute(folder)?;
            if !is_temporary(&folder) {
                inputs.libraries.push(format!("-L{}", folder.display()));
            }
        } else if let Some(name) = word.strip_prefix("-l") {
            match name {
                DRIVER => inputs.uses_criterion = true,
                _ if IMPLIED.contains(&name) => {}
                _ if is_whole => inputs
                    .libraries
                    .push(format!("-Wl,--whole-archive,{word},--no-whole-archive")),
                _ => inputs.libraries.push(word.into_owned()),
            }
        } else if !word.starts_with('-')
            && [".o", ".a", ".rlib"].iter().any(|end| word.ends_with(end))
        {
            inputs
                .files
                .push(keep(std::path::absolute(&*word)?, is_whole, &kept)?);
        }
    }
    let variables = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    inputs.variables = variables
        .filter(|(name, _)| VARIABLES.iter().any(|start| name.starts_with(start)))
        .collect();
    Ok(fs::write(&*output, serde_json::to_vec(&inputs)?)?)
}

/// Whether it lies in the compiler's temporary folder, which is `rustc` and six random characters.
fn is_temporary(path: &Path) -> bool {
    let folder = path
        .parent()
        .and_then(|folder| folder.file_name()?.to_str());
    folder.is_some_and(|name| name.starts_with("rustc") && name.len() == "rustcXXXXXX".len())
}

/// The compiler deletes its objects after the link, so they need a second name. An archive whose members
/// are all wanted becomes one object.
fn keep(file: PathBuf, is_whole: bool, kept: &Path) -> Result<PathBuf> {
    let mut copy = kept.join(file.file_name().unwrap_or_default());
    if is_whole {
        copy.set_extension("o");
        let mut merge = Command::new("ld");
        merge
            .args(["-r", "--whole-archive", "-o"])
            .args([&copy, &file]);
        child::run(&mut merge, Duration::MAX)?;
    } else if is_temporary(&file) || file.to_string_lossy().ends_with(".rcgu.o") {
        fs::hard_link(&file, &copy).or_else(|_| fs::copy(&file, &copy).map(drop))?;
    } else {
        return Ok(file);
    }
    Ok(copy)
}
