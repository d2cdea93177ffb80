//! Reads an image from disk.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use sgx_bench_text::read_bytes;

const LIMIT_BYTES: u64 = 1 << 30;

/// Reads a regular file of at most 1 GiB. Errors name the file.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_regular(path).map_err(|cause| anyhow!("cannot read {}: {cause:#}", path.display()))
}

fn read_regular(path: &Path) -> Result<Vec<u8>> {
    // Asked before opening, because opening a FIFO waits for a writer.
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a directory");
    ensure!(
        metadata.is_file(),
        "it is a pipe, socket or device, not a regular file"
    );
    read_bytes(&File::open(path)?, LIMIT_BYTES)
}
