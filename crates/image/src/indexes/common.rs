//! What the checks of ECALLs and of OCALLs share.

use crate::elf::{Kind, Symbol};

pub(super) const REORDER: &str = "The enclave's top EDL file must declare no function of its own, and import sgx_bench.edl first";

pub(super) fn named<'s, 'a>(
    symbols: &'s [Symbol<'a>],
    name: &str,
) -> impl Iterator<Item = &'s Symbol<'a>> {
    symbols
        .iter()
        .filter(move |symbol| symbol.name == name.as_bytes())
}

/// Static functions of several files may share a name.
pub(super) fn functions<'s, 'a>(
    symbols: &'s [Symbol<'a>],
    name: &str,
) -> impl Iterator<Item = &'s Symbol<'a>> {
    named(symbols, name).filter(|symbol| symbol.kind != Kind::Data)
}
