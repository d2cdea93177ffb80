//! Reads a user's file or pipe, up to a size limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::units;

/// Reads UTF-8, or UTF-16 with a byte-order mark, and converts line ends to `\n`. Invalid bytes become
/// U+FFFD. Errors do not name the file.
pub fn read_text(path: &Path, limit_bytes: u64) -> Result<String> {
    let bytes = read_bytes(&File::open(path).context("cannot be read")?, limit_bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !text.bytes().take(16).any(|byte| byte == 0),
        "the file is binary, or UTF-16 without a byte-order mark; save it as UTF-8 text"
    );
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}

/// Reads the rest of `file`, and fails if it is larger than `limit_bytes`.
pub fn read_bytes(file: &File, limit_bytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // A pipe reports no size, so the limit also applies to what is read.
    let stated_bytes = file.metadata()?.len();
    if stated_bytes <= limit_bytes {
        bytes.try_reserve_exact(stated_bytes as usize)?;
        let mut limited = file.take(limit_bytes + 1);
        limited.read_to_end(&mut bytes).context("cannot be read")?;
    }
    ensure!(
        stated_bytes.max(bytes.len() as u64) <= limit_bytes,
        "the file is larger than the limit of {}",
        units::bytes(limit_bytes)
    );
    Ok(bytes)
}
