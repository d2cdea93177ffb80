//! Checks that an image numbers the suite's ECALLs and OCALLs as the host does.
//!
//! A call crosses the boundary as a bare index. With the wrong one it would run someone else's
//! function on the suite's arguments.

mod common;
mod ecall;
mod ocall;

use anyhow::{Context, Result, ensure};

use crate::elf::Image;
use common::named;

/// Checks, without running the image, that `ecalls[i]` and `ocalls[i]` have index `i`.
///
/// Names are those of the EDL file. An OCALL whose proxy is not in the image passes: it is unused,
/// or was inlined.
pub fn check_indexes(elf: &[u8], ecalls: &[&str], ocalls: &[&str]) -> Result<()> {
    let image = Image::parse(elf)?;
    let symbols = image.symbols();
    let table = named(&symbols, "g_ecall_table").next();
    // `strip --discard-all` leaves a symbol table, but only of the exports.
    let only_exports = table.is_none() && named(&symbols, "enclave_entry").next().is_some();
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
