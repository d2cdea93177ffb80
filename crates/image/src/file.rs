//! Reads an image from disk.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

const LIMIT_GIB: u64 = 1;
const LIMIT_BYTES: u64 = LIMIT_GIB << 30;

/// Reads a regular file of at most 1 GiB. Errors name the file.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_regular(path).map_err(|cause| anyhow!("cannot read {}: {cause}", path.display()))
}

fn read_regular(path: &Path) -> Result<Vec<u8>> {
    // Asked before opening, because opening a FIFO waits for a writer.
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a directory");
    ensure!(
        metadata.is_file(),
        "it is a pipe, socket or device, not a regular file"
    );
    check_size(metadata.len())?;

    let mut bytes = Vec::new();
    bytes.try_reserve_exact(metadata.len() as usize)?;
    // The file may grow meanwhile, and those under /proc report no size.
    File::open(path)?
        .take(LIMIT_BYTES + 1)
        .read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64)?;
    Ok(bytes)
}

fn check_size(size_bytes: u64) -> Result<()> {
    ensure!(
        size_bytes <= LIMIT_BYTES,
        "it is too large: the limit for an image is {LIMIT_GIB} GiB"
    );
    Ok(())
}
