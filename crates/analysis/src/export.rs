//! A record in the formats of other tools.

mod markdown;
mod spreadsheet;
mod trackers;

use std::str::FromStr;

use anyhow::{Result, bail};

use sgx_bench_record::Record;
use sgx_bench_text::plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    /// A GitHub Flavored Markdown table.
    Markdown,
    /// Bencher Metric Format.
    Bencher,
    /// The input of github-action-benchmark's `customSmallerIsBetter`.
    Github,
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "csv" => Self::Csv,
            "markdown" => Self::Markdown,
            "bencher" => Self::Bencher,
            "github" => Self::Github,
            _ => bail!(
                "unknown format \"{}\": choose csv, markdown, bencher or github",
                plain(name)
            ),
        })
    }
}

/// The whole text of an export, with its last line feed.
pub fn render(record: &Record, format: Format) -> Result<String> {
    match format {
        Format::Csv => spreadsheet::render(record),
        Format::Markdown => Ok(markdown::render(record)),
        Format::Bencher => trackers::bencher(record),
        Format::Github => trackers::github(record),
    }
}
