//! Reads an input file and splits it into lines.

use std::path::Path;

use anyhow::{Context, Result};
use sgx_bench_text::read_text;

use crate::text::printable;

/// The largest file that is read, and the largest soak log that is written.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Passes the file's text to `parse`, and names the file in any error.
pub(crate) fn parse_file<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let parsed = read_text(path, MAX_FILE_BYTES).and_then(|text| parse(&text));
    parsed.with_context(|| name_of(path))
}

pub(crate) fn name_of(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// The trimmed lines that are not empty, each with its number.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty())
}
