//! A record in the formats of other tools.

mod spreadsheet;
mod trackers;

use anyhow::{Result, ensure};
use sgx_bench_record::Record;

use crate::details::Room;
use crate::document::markdown;
use crate::findings::Topic;
use crate::rows::Rows;
use crate::terminal::{Detail, after_run, whole};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// What a run prints with `--verbose`.
    Text,
    Csv,
    /// GitHub Flavored Markdown.
    Markdown,
    /// Bencher Metric Format.
    Bencher,
    /// The input of github-action-benchmark's `customSmallerIsBetter`.
    Github,
}

/// The whole text of an export, with its last line feed.
pub fn render(record: &Record, format: Format, topics: &[Topic]) -> Result<String> {
    ensure!(
        record.program.is_none() || matches!(format, Format::Text | Format::Markdown),
        "the record holds a program and no benchmarks: export it as text or markdown, or use `estimate RECORD --json`"
    );
    match format {
        Format::Text => Ok(after_run(record, topics, Detail::Verbose)),
        Format::Csv => spreadsheet::render(record),
        Format::Markdown => Ok(markdown(&whole(
            &Rows::on_server(record),
            topics,
            Room::Page,
        ))),
        Format::Bencher => trackers::bencher(record),
        Format::Github => trackers::github(record),
    }
}
