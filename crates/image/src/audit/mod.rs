//! Finds the instructions of an image that are illegal in an enclave.

mod discover;
mod finding;
mod illegal;
mod map;
mod plausible;
mod trace;

use anyhow::{Result, ensure};
use sgx_bench_text::plain;

use crate::elf::Image;
use crate::symbols::Symbols;

pub use finding::{Finding, audit_json, audit_text, libraries_text};

/// Disassembles an x86-64 program or shared object, and lists its findings in address order.
pub fn audit(elf: &[u8]) -> Result<Vec<Finding>> {
    let image = Image::parse(elf)?;
    ensure!(!image.executable.is_empty(), "the ELF file holds no code");
    let sites = discover::illegal_sites(&image)?;
    let symbols = Symbols::of(&image);
    let findings = sites.into_iter().map(|site| Finding {
        instruction: site.name.to_owned(),
        function: symbols.function_at(site.address).map(str::to_owned),
        address: site.address,
        length: site.length,
        sgx1_only: site.sgx1_only(),
    });
    Ok(findings.collect())
}

/// The shared libraries that the file needs, which [`audit`] does not examine. Safe to print.
pub fn needed_libraries(elf: &[u8]) -> Result<Vec<String>> {
    let image = Image::parse(elf)?;
    let names = image.needed_libraries();
    Ok(names
        .map(|name| plain(&String::from_utf8_lossy(name)))
        .collect())
}
