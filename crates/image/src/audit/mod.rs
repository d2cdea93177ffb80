//! Finds the instructions of an image that are illegal in an enclave.

mod discover;
mod illegal;
mod map;
mod plausible;
mod render;
mod trace;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::elf::Image;
use crate::symbols::Symbols;

pub use render::{audit_json, audit_text};

/// One instruction that faults when an enclave executes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The mnemonic in lower case, such as `cpuid`.
    pub instruction: String,
    /// The function that holds it, if the image names one.
    pub function: Option<String>,
    /// Its address in the file's own terms, as `objdump` prints it.
    pub address: u64,
    /// Its length in bytes, prefixes included.
    #[serde(skip)]
    pub length: u8,
    /// Whether processors with SGX2 allow it.
    pub sgx1_only: bool,
}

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
