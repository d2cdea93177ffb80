//! The order of the bridges in `g_ecall_table`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::{REORDER, functions};
use crate::elf::{Image, Symbol};

// The table is a count, and then for each ECALL a pointer and two flags.
const COUNT_BYTES: u64 = 8;
const ENTRY_BYTES: u64 = 16;

/// The address of the bridge at each index.
pub(super) fn bridges(
    image: &Image,
    table: &Symbol,
    pointers: &BTreeMap<u64, u64>,
) -> Result<Vec<u64>> {
    let bridge = |index| {
        let place = table.address + COUNT_BYTES + index * ENTRY_BYTES;
        let unrelocated = image.word_at(place)?;
        Some(*pointers.get(&place).unwrap_or(&unrelocated))
    };
    let read = || {
        (0..image.word_at(table.address)?)
            .map(bridge)
            .collect::<Option<_>>()
    };
    read().context("the image is damaged: its table of ECALLs lies outside the file")
}

pub(super) fn check(bridges: &[u64], symbols: &[Symbol], ecalls: &[&str]) -> Result<()> {
    // There are several if the linker folded identical bridges into one.
    let indexes_of = |name| {
        let addresses = functions(symbols, &format!("sgx_{name}"));
        Vec::from_iter((0..bridges.len()).filter(|&index| addresses.contains(&bridges[index])))
    };
    let indexes: Vec<_> = ecalls.iter().map(indexes_of).collect();
    ensure!(
        ecalls.is_empty() || indexes.iter().any(|found| !found.is_empty()),
        "the image is unrelated to sgx-bench: it has none of the suite's ECALLs ({}). \
         Add the suite's enclave crate to it, and import sgx_bench.edl",
        ecalls.join(", ")
    );
    for (expected, (name, found)) in ecalls.iter().zip(&indexes).enumerate() {
        let Some(first) = found.first() else {
            bail!(
                "the image lacks the ECALL {name}: build it again, importing all of this \
                 version's sgx_bench.edl"
            );
        };
        ensure!(
            found.contains(&expected),
            "the ECALL {name} has index {first}, not {expected}. {REORDER}"
        );
    }
    Ok(())
}
