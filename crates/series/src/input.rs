//! Reads an input file, tells its kind, and splits it into lines.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use sgx_bench_text::read_text;

use crate::text::printable;
use crate::{histogram, soak, trend};

/// The largest file that is read, and the largest soak log that is written.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Enough for the longest series in any format. Short lines would otherwise take long to refuse.
const MAX_LINES: usize = 20_000_000;

/// Lower than for text, since parsed JSON takes several times its size.
const MAX_JSON_BYTES: usize = 32 << 20;

/// How much of each end of a file decides its format.
const SAMPLE_BYTES: usize = 1 << 20;

/// Which reader a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// For [`histogram::Histogram::read`].
    Histogram,
    /// For [`trend::Trend::read`].
    Series,
}

impl FileKind {
    /// The kind that a file's text looks like, or `None` for any other file, such as a record.
    /// A damaged file still has its kind, so that its reader can say what is wrong.
    pub fn of(text: &str) -> Option<Self> {
        match soak::resembles(text) {
            false if histogram::resembles(text) => Some(Self::Histogram),
            is_log => (is_log || trend::resembles(text)).then_some(Self::Series),
        }
    }
}

/// Passes the file's text to `parse`, and names the file in any error.
pub(crate) fn parse_file<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let parsed = read_text(path, MAX_FILE_BYTES).and_then(|text| parse(&text));
    parsed.with_context(|| name_of(path))
}

pub(crate) fn name_of(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// The trimmed lines that are not empty, each with its number.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty())
}

pub(crate) fn check_line_count(text: &str) -> Result<()> {
    let fits = text.lines().nth(MAX_LINES).is_none();
    ensure!(fits, "the file has more than {MAX_LINES} lines");
    Ok(())
}

/// `problem` begins the message if the text does not have the expected form.
pub(crate) fn from_json<T: DeserializeOwned>(text: &str, problem: &str) -> Result<T> {
    ensure!(
        text.len() <= MAX_JSON_BYTES,
        "the file is larger than the limit of {} MiB for JSON",
        MAX_JSON_BYTES >> 20
    );
    serde_json::from_str(text)
        .map_err(|error| anyhow!("{problem}: {}", printable(&error.to_string())))
}

/// The lines near both ends of a file, so that telling its format takes constant time.
pub(crate) fn sample_lines(text: &str) -> impl Iterator<Item = &str> {
    let boundary = |index| (index..text.len()).find(|&i| text.is_char_boundary(i));
    let (head, rest) = text.split_at(boundary(SAMPLE_BYTES).unwrap_or(text.len()));
    let tail_start = boundary(text.len() - rest.len().min(SAMPLE_BYTES));
    let tail = &text[tail_start.unwrap_or(text.len())..];
    let lines = head.lines().chain(tail.lines()).map(str::trim);
    lines.filter(|line| !line.is_empty())
}
