//! A record in the formats of other tools.

mod markdown;
mod spreadsheet;
mod trackers;

use std::str::FromStr;

use anyhow::{Result, bail};

use crate::findings::Topic;
use crate::terminal;
use sgx_bench_record::Record;
use sgx_bench_text::plain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// What a run prints, with every table.
    Text,
    Csv,
    /// GitHub Flavored Markdown.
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
            "text" => Self::Text,
            "csv" => Self::Csv,
            "markdown" => Self::Markdown,
            "bencher" => Self::Bencher,
            "github" => Self::Github,
            _ => bail!(
                "unknown format \"{}\": choose text, csv, markdown, bencher or github",
                plain(name)
            ),
        })
    }
}

/// The whole text of an export, with its last line feed.
pub fn render(record: &Record, format: Format, topics: &[Topic]) -> Result<String> {
    match format {
        Format::Text => Ok(terminal::whole(record, topics)),
        Format::Csv => spreadsheet::render(record),
        Format::Markdown => Ok(markdown::render(record, topics)),
        Format::Bencher => trackers::bencher(record),
        Format::Github => trackers::github(record),
    }
}
