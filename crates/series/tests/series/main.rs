//! The crate as its callers use it.

mod any_input;
mod detection;
mod histogram;
mod readers;
mod soak;
mod tail;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sgx_bench_series::histogram::Histogram;
use sgx_bench_series::trend::Trend;

const SUM_COLUMN: &str = include_str!("../data/sum-column.ct");
const SOAK_LOG: &str = include_str!("../data/format-1.soak");

fn with_file<T>(content: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    read(file.path())
}

fn histogram_of(content: impl AsRef<[u8]>) -> Result<Histogram> {
    with_file(content, |path| Histogram::read(path, None))
}

fn trend_of(content: impl AsRef<[u8]>) -> Result<Trend> {
    with_file(content, Trend::read)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = format!("{:#}", result.unwrap_err());
    assert!(message.contains(cause), "no `{cause}` in: {message}");
}

/// A recorded cyclictest file from beside the repository.
fn sample(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/cyclictest");
    if !folder.is_dir() {
        // Written directly, since the test runner hides what a passing test prints.
        let notice = format!("skipped {name}: ../shared/data is absent\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    }
    Some(folder.join(name))
}
