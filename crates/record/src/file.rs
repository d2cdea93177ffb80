//! Reads and writes a record's file.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use sgx_bench_text::{atomic, plain, read_text, units};

use crate::{FORMAT, Measurement, Record, migration};

/// The largest file that is read as a record.
const LIMIT_BYTES: u64 = 16 << 20;

impl Record {
    /// Reads and checks a record. An error names the file and the cause, and is safe to print.
    pub fn read(path: &Path) -> Result<Record> {
        read_text(path, LIMIT_BYTES)
            .and_then(|text| Self::parse(&text))
            .map_err(|cause| anyhow!(plain(&format!("{}: {cause:#}", path.display()))))
    }

    /// Whether text that is not a valid record was meant to be one.
    pub fn resembles(text: &str) -> bool {
        // hyperfine's JSON also has results, and one of their parameters may be named format.
        let before_results = text.split("\"results\"").next().unwrap_or_default();
        text.trim_start().starts_with('{') && before_results.contains("\"format\"")
    }

    /// Replaces `path` in one step, and creates its folder if need be.
    pub fn write(&self, path: &Path) -> Result<()> {
        atomic::write(path, self.to_json()?)
    }

    /// The text of its file.
    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    /// Parses, checks and migrates the text of a record. Errors do not name the file.
    pub fn parse(text: &str) -> Result<Record> {
        ensure!(
            text.len() as u64 <= LIMIT_BYTES,
            "the file is larger than the limit of {} for a record",
            units::bytes(LIMIT_BYTES)
        );
        ensure!(!text.trim().is_empty(), "the file is empty");
        ensure!(
            text.trim_start().starts_with('{'),
            "not a record: it is not a JSON object"
        );
        let mut stored: Value = serde_json::from_str(text).map_err(explain)?;
        drop_nulls(&mut stored);
        // The format comes first: a newer one may have changed any other field.
        let Some(format) = stored.get("format") else {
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
            stored.get("results").is_some(),
            "not a record: it has no \"results\""
        );
        let mut record = Record::deserialize(&stored).map_err(|error| locate(error, &stored))?;
        record.check().context("not a valid record")?;
        migration::migrate(&mut record, &stored);
        Ok(record)
    }
}

/// A field that is null reads as one that is absent. A runtime's settings are kept as they are.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => fields.retain(|name, value| {
            if name != "settings" {
                drop_nulls(value);
            }
            !value.is_null()
        }),
        _ => {}
    }
}

/// Names the result that is at fault, if one is.
fn locate(error: serde_json::Error, stored: &Value) -> anyhow::Error {
    let mut results = stored["results"].as_array().into_iter().flatten();
    match results.find_map(|result| Some((&result["id"], Measurement::deserialize(result).err()?)))
    {
        Some((id, error)) => anyhow!("not a valid record: the result {id}: {error}"),
        None => anyhow!("not a valid record: {error}"),
    }
}

fn explain(error: serde_json::Error) -> anyhow::Error {
    if error.is_eof() {
        anyhow!("truncated: it ends early, at line {}", error.line())
    } else {
        anyhow!("damaged or truncated: it is not valid JSON: {error}")
    }
}
