//! The objects that the program links with a user's own code at run time.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use sgx_bench_link::{TRUSTED_FUNCTIONS, Trusted, extract, run};

use crate::cargo::Cargo;
use crate::fresh::unless_fresh;

/// For the symbols that keep their names.
fn starting_with<'a>(starts: &[&str], name: &'a str) -> Option<&'a str> {
    Some(name).filter(|name| starts.iter().any(|start| name.starts_with(start)))
}

pub fn build(cargo: &Cargo, trusted: &Trusted, out_dir: &Path) -> Result<()> {
    let enclave = cargo.static_library("sgx-bench-enclave", "embedded", "own")?;
    let libc = cargo.static_library("sgx-bench-libc", "embedded-whole", "runtime")?;
    let mut inputs = trusted.archives();
    inputs.extend([enclave.clone(), libc.clone()]);
    let object = |name: &str| out_dir.join(format!("own-{name}.o"));

    unless_fresh(&out_dir.join("own.stamp"), &inputs, || {
        let entries = ["g_ecall_table", "g_dyn_entry_table", "sgx_"];
        extract(
            &enclave,
            |name| starting_with(&entries, name),
            &object("enclave"),
        )?;
        let sides = ["both_", "native_", "enclave_", "sgx_bench_"];
        extract(&libc, |name| starting_with(&sides, name), &object("libc"))?;
        extract(&libc, |name| name.strip_prefix("math_"), &object("math"))?;
        // So that they give way to a user's functions of the same names.
        run(Command::new("objcopy").arg("--weaken").arg(object("math")))?;

        let Trusted::Builtin(builtin) = trusted else {
            return Ok(fs::write(object("builtin"), [])?);
        };
        let mut exported = vec!["enclave_entry", "abort", "sgx_"];
        exported.extend(TRUSTED_FUNCTIONS.split_whitespace());
        extract(
            builtin,
            |name| starting_with(&exported, name),
            &object("builtin"),
        )
    })
}
