//! Loads a text file of bounded size, however an editor or a terminal saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::text::printable;

/// The largest file that is read, and the largest soak log that is written.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Hands the file's text, with `\n` line ends, to `parse`, and names the file in any error.
pub(crate) fn parse_file<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let load_and_parse = || parse(&decode(read_bounded(&File::open(path)?)?));
    load_and_parse().with_context(|| name_of(path))
}

pub(crate) fn name_of(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

pub(crate) fn read_bounded(file: &File) -> Result<Vec<u8>> {
    let check = |size_bytes: u64| {
        ensure!(
            size_bytes <= MAX_FILE_BYTES,
            "the file is larger than the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        );
        Ok(())
    };
    let stated_bytes = file.metadata()?.len();
    check(stated_bytes)?;
    // A pipe or a device states no size.
    let mut bytes = Vec::with_capacity(stated_bytes as usize);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    check(bytes.len() as u64)?;
    Ok(bytes)
}

fn decode(bytes: Vec<u8>) -> String {
    let mut text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).unwrap_or_else(|error| {
            let ascii = |&byte: &u8| if byte.is_ascii() { byte as char } else { '?' };
            error.as_bytes().iter().map(ascii).collect()
        }),
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    text
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit))
        .map(|decoded| decoded.unwrap_or('?'))
        .collect()
}

/// The trimmed lines that hold something, each with its number.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty())
}
