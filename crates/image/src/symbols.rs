//! Names the function at an address.

use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use cpp_demangle::DemangleOptions;
use sgx_bench_text::plain;

use crate::elf::{Image, Kind, Symbol, region_at, span};

/// The functions of an image, by address.
#[derive(Debug)]
pub struct Symbols {
    /// In address order, and disjoint.
    functions: Vec<(Range<u64>, String)>,
}

impl Symbols {
    /// Reads the symbol tables. A stripped image yields the functions that it exports.
    pub fn read(elf: &[u8]) -> Result<Symbols> {
        Ok(Self::of(&Image::parse(elf)?))
    }

    /// The function that holds `address`, which is an address of the file and not of a loaded copy.
    ///
    /// Names are demangled, without Rust's hash or C++'s parameters.
    /// Every name is safe to print on a terminal.
    pub fn function_at(&self, address: u64) -> Option<&str> {
        let after = self
            .functions
            .partition_point(|(range, _)| range.start <= address);
        let (range, name) = &self.functions[after.checked_sub(1)?];
        range.contains(&address).then_some(name.as_str())
    }

    pub(crate) fn of(image: &Image) -> Self {
        let mut symbols = image.symbols();
        let mut starts: Vec<u64> = symbols.iter().map(|symbol| symbol.address).collect();
        starts.extend(image.unwind_ranges().iter().map(|range| range.start));
        starts.sort_unstable();

        symbols.retain(|symbol| symbol.kind != Kind::Data);
        // Of several names for one address, the first is the one that a caller would write.
        symbols.sort_by_key(|symbol| {
            (
                symbol.address,
                Reverse(symbol.size_bytes),
                !symbol.global,
                symbol.name.len(),
            )
        });
        let mut functions = Vec::new();
        let mut covered = 0;
        for symbol in &symbols {
            // A label inside a function does not rename the rest of it.
            if symbol.size_bytes == 0 && symbol.address < covered {
                continue;
            }
            if let Some(range) = extent(image, symbol, &starts).filter(|range| range.end > covered)
            {
                functions.push((
                    range.start.max(covered)..range.end,
                    display_name(symbol.name),
                ));
                covered = range.end;
            }
        }
        Self { functions }
    }
}

/// A symbol without a size reaches to whatever starts next.
fn extent(image: &Image, symbol: &Symbol, starts: &[u64]) -> Option<Range<u64>> {
    let region = image.executable[region_at(&image.executable, symbol.address)?];
    if symbol.size_bytes > 0 {
        return Some(span(symbol.address, symbol.size_bytes));
    }
    let next = starts.get(starts.partition_point(|&start| start <= symbol.address));
    Some(symbol.address..next.map_or(region.end(), |&next| next.min(region.end())))
}

fn display_name(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(raw);
    let rust = rustc_demangle::try_demangle(&text).ok();
    let cpp = || {
        // Without the prefix, a C function named `f` would be read as the type `float`.
        let symbol = cpp_demangle::Symbol::new(raw.starts_with(b"_Z").then_some(raw)?).ok()?;
        let options = DemangleOptions::new().no_params().no_return_type();
        symbol.demangle_with_options(&options).ok()
    };
    let name = rust.map(|name| format!("{name:#}")).or_else(cpp);
    plain(name.as_deref().unwrap_or(&text))
}
