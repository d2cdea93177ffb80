//! Linking a user's code with the system's C library into an ordinary static program.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use sgx_bench_guest::driver::{Driver, calls};
use sgx_bench_link::{compiler, run};
use sgx_bench_process::child;
use sgx_bench_text::plain;

use super::TRAMPOLINES;
use crate::program::Program;
use crate::rewrite::{TRAMPOLINE_BYTES, cpuid};

const MOST_NAMES: usize = 8;

/// Whether the linker would find `-lNAME` as a static library. `folders` are its `-L` options.
pub fn has_static_library(name: &str, folders: &[&str]) -> Result<bool> {
    let file = name
        .strip_prefix(':')
        .map_or_else(|| format!("lib{name}.a"), String::from);
    let found = run(compiler().arg(format!("-print-file-name={file}")))?;
    Ok(found.starts_with('/')
        || folders
            .iter()
            .any(|folder| Path::new(folder).join(&file).exists()))
}

/// Returns the linked file. `work` is a folder for what it needs on the way.
pub fn link(program: &Program, work: &Path) -> Result<Vec<u8>> {
    let [driver, tables, output] = ["driver.c", "tables.s", "linked"].map(|name| work.join(name));
    fs::write(&driver, include_str!("driver.c"))?;
    fs::write(&tables, assembly(program))?;
    let mut command = compiler();
    command
        .env("LC_ALL", "C")
        .args(["-O2", "-fPIE", "-static-pie", "-pthread", "-o"])
        .arg(&output);
    for (name, number) in calls::NAMED {
        command.arg(format!("-D{name}={number}"));
    }
    // The loader finds the driver at the entry address. As with a shared C library, a user's function
    // wins over one of the same name there.
    command.arg("-Wl,-e,sgx_bench_driver,-u,_start,-u,sgx_bench_nothing,-u,sgx_bench_repeat,-u,sgx_bench_cpuid,--wrap=dlsym,-z,muldefs");
    command.arg("-Wl,--gc-sections,--strip-debug,--eh-frame-hdr,-z,noexecstack,-z,separate-code,-z,max-page-size=4096,-z,text");
    command.args((!program.is_criterion).then_some("-Wl,--wrap=main"));
    command.args([driver, tables]).arg("-Wl,--start-group");
    for (index, object) in program.registering.iter().enumerate() {
        let path = work.join(format!("registering-{index}.o"));
        fs::write(&path, object)?;
        command.arg(path);
    }
    command.args(&program.files);

    let options = || {
        program
            .libraries
            .iter()
            .map(String::as_str)
            .chain(["-lstdc++", "-lm", "-ldl", "-lrt", "-lutil"])
    };
    let folders: Vec<_> = options()
        .filter_map(|option| option.strip_prefix("-L"))
        .collect();
    let mut absent = Vec::new();
    for option in options() {
        match option.strip_prefix("-l") {
            // Another `--library` may supply what it has, so its absence is no error yet.
            Some(name) if !has_static_library(name, &folders)? => {
                absent.push(format!("lib{name}.a"))
            }
            _ => _ = command.arg(option),
        }
    }
    let (status, complaint) = child::output(command.arg("-Wl,--end-group"), Duration::MAX)?;
    match status.success() {
        true => Ok(fs::read(output)?),
        false => {
            Err(anyhow!(plain(&explain(&complaint, &absent))).context("cannot link the benchmarks"))
        }
    }
}

/// The table of entries, and the room for what is written after the link.
fn assembly(program: &Program) -> String {
    let mut entries = String::new();
    for entry in &program.entries {
        let _ = writeln!(entries, ".quad \"{}\"", entry.symbol);
    }
    format!(
        ".intel_syntax noprefix
.file \"tables.s\"
.globl sgx_bench_driver, sgx_bench_entries
.data
.balign 64
sgx_bench_driver: .fill {driver_bytes}, 1, 0
sgx_bench_entries:
{entries}
.text
.type {TRAMPOLINES}, @function
{TRAMPOLINES}: .fill {TRAMPOLINE_BYTES}, 1, 0xCC
.size {TRAMPOLINES}, . - {TRAMPOLINES}
{cpuid}
.section .note.GNU-stack, \"\", @progbits
",
        driver_bytes = size_of::<Driver>(),
        cpuid = cpuid::assembly(),
    )
}

/// The cause and the remedy, from the linker's messages.
fn explain(complaint: &str, absent: &[String]) -> String {
    let mut missing: Vec<_> = complaint
        .lines()
        .filter_map(|line| line.split_once("undefined reference to `"))
        .map(|(_, name)| name.trim_end_matches('\''))
        .collect();
    missing.sort_unstable();
    missing.dedup();
    missing.truncate(MOST_NAMES);
    let mut errors = complaint
        .lines()
        .filter(|line| !line.contains("warning: Using") && !line.contains("in function"));
    if let Some(line) = errors
        .clone()
        .find(|line| line.contains("recompile with -fPI") || line.contains("in read-only section"))
    {
        let place = line.split(": ").nth(1).unwrap_or(line);
        return format!(
            "{place} is not position-independent, as an enclave must be. Compile C with -fPIC, and Rust without \
             -C relocation-model"
        );
    }
    if missing.is_empty() {
        return errors
            .by_ref()
            .take(MOST_NAMES)
            .collect::<Vec<_>>()
            .join(" ");
    }
    let not_found = match absent {
        [] => String::new(),
        _ => format!(
            " These were looked for, and are not installed: {}.",
            absent.join(", ")
        ),
    };
    format!(
        "they use `{}`, which none of their libraries defines. An enclave cannot load shared libraries: add each \
         static library that they need with --library, or in Rust turn on the dependency's `vendored`, `bundled` or \
         `static` feature.{not_found}",
        missing.join("`, `")
    )
}
