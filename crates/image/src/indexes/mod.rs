//! Checks that an image numbers the suite's ECALLs and OCALLs as the host does.
//!
//! A call crosses the boundary as a bare index. With the wrong one it would run someone else's
//! function on the suite's arguments.

mod ecall;
mod ocall;

use anyhow::{Context, Result, ensure};

use crate::elf::{Image, Kind, Symbol};

const REORDER: &str = "The enclave's top EDL file must declare no function of its own, and import sgx_bench.edl first";

/// Checks, without running the image, that `ecalls[i]` and `ocalls[i]` have index `i`.
///
/// Names are those of the EDL file. An OCALL whose proxy is not in the image passes: it is unused,
/// or was inlined.
pub fn check_indexes(elf: &[u8], ecalls: &[&str], ocalls: &[&str]) -> Result<()> {
    let image = Image::parse(elf)?;
    let symbols = image.symbols();
    let named = |name: &str| symbols.iter().find(|symbol| symbol.name == name.as_bytes());
    let table = named("g_ecall_table");
    // `strip --discard-all` leaves a symbol table, but only of the exports.
    let only_exports = table.is_none() && named("enclave_entry").is_some();
    ensure!(
        !image.is_stripped() && !only_exports,
        "the image is stripped, so the indexes of its ECALLs cannot be checked: \
         link and sign it again, keeping its symbol table"
    );
    let table = table.context(
        "the image is unrelated to sgx-bench: it is not an enclave, because it has no table of ECALLs",
    )?;
    let pointers = image.pointers();
    ecall::check(&ecall::bridges(&image, table, &pointers)?, &symbols, ecalls)?;
    ocall::check(&image, &symbols, &pointers, ocalls)
}

/// The addresses of the functions of this name, a global one last. Static ones may share a name.
fn functions(symbols: &[Symbol], name: &str) -> Vec<u64> {
    let is_named = |symbol: &&Symbol| symbol.kind != Kind::Data && symbol.name == name.as_bytes();
    let mut found: Vec<_> = symbols.iter().filter(is_named).collect();
    found.sort_by_key(|symbol| symbol.global);
    found.iter().map(|symbol| symbol.address).collect()
}
