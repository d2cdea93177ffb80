//! Reads and writes a record's file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{FORMAT, Record};
use sgx_bench_text::{atomic, plain, units};

/// The largest file that is read as a record.
const LIMIT_BYTES: u64 = 16 << 20;

/// How much of a file is looked at to guess its kind.
const HEAD_BYTES: u64 = 64 << 10;

/// What tells a record from other JSON, whatever its format.
#[derive(Deserialize)]
struct Outline {
    format: Option<serde_json::Value>,
    results: Option<IgnoredAny>,
}

impl Record {
    /// Reads and checks a record. An error names the file and the cause, and is safe to print.
    pub fn read(path: &Path) -> Result<Record> {
        read_text(path)
            .and_then(|text| parse(&text))
            .map_err(|cause| anyhow!(plain(&format!("{}: {cause:#}", path.display()))))
    }

    /// Whether a file that cannot be read as a record was meant to be one, by how it begins.
    pub fn resembles(path: &Path) -> bool {
        let mut head = read_up_to(path, HEAD_BYTES).unwrap_or_default();
        // What is left of UTF-16 and of a byte-order mark is then plain text.
        head.retain(u8::is_ascii_graphic);
        let head = String::from_utf8_lossy(&head);
        head.starts_with('{') && (head.contains("\"format\":") || head.contains("\"results\":"))
    }

    /// Replaces `path` in one step, and creates its folder if need be.
    pub fn write(&self, path: &Path) -> Result<()> {
        atomic::write(path, &(serde_json::to_string_pretty(self)? + "\n"))
    }
}

fn read_up_to(path: &Path, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_text(path: &Path) -> Result<String> {
    // A pipe has no length to ask for, so the limit is on what is read.
    let bytes = read_up_to(path, LIMIT_BYTES + 1).context("cannot be read")?;
    ensure!(
        bytes.len() as u64 <= LIMIT_BYTES,
        "too large: the size limit of a record is {}",
        units::bytes(LIMIT_BYTES)
    );
    let text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| match error.utf8_error().error_len() {
            None => anyhow!("truncated: it ends within a character"),
            Some(_) => anyhow!("not a record: it is not UTF-8 or UTF-16 text"),
        })?,
    };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "truncated: it ends within a character");
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .context("not a record: it is not UTF-8 or UTF-16 text")
}

fn parse(text: &str) -> Result<Record> {
    ensure!(!text.trim().is_empty(), "the file is empty");
    ensure!(
        text.trim_start().starts_with('{'),
        "not a record: it is not a JSON object"
    );
    // The format comes first: a newer one may have changed any other field.
    let outline: Outline = serde_json::from_str(text).map_err(|error| explain(error, text))?;
    let Some(format) = outline.format else {
        bail!("not a record: it has no \"format\"");
    };
    match format.as_u64() {
        Some(number) if number == u64::from(FORMAT) => {}
        Some(number) if number > u64::from(FORMAT) => bail!(
            "format {number} is newer than format {FORMAT}, which this version reads: update sgx-bench"
        ),
        _ => bail!("not a record: its \"format\" is not a whole number from 1"),
    }
    ensure!(
        outline.results.is_some(),
        "not a record: it has no \"results\""
    );
    let record: Record = serde_json::from_str(text).map_err(|error| explain(error, text))?;
    record.check().context("not a valid record")?;
    Ok(record)
}

fn explain(error: serde_json::Error, text: &str) -> anyhow::Error {
    // A cut just after a decimal point reads as a bad number, until a digit is added.
    let completed = serde_json::from_str::<IgnoredAny>(&format!("{text}0"));
    if error.is_eof() || (error.is_syntax() && completed.is_err_and(|error| error.is_eof())) {
        anyhow!("truncated: it ends early, at line {}", error.line())
    } else if error.is_data() {
        anyhow!("not a valid record: {error}")
    } else {
        anyhow!("not a record: it is not valid JSON: {error}")
    }
}
