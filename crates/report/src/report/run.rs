//! A record as the page knows it, and the choice of those that the charts show.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::input::file_name;
use crate::findings::Topic;
use crate::rows::{Row, Rows};
use sgx_bench_record::Record;
use sgx_bench_text::atomic::folder_of;

/// The most records that one chart can show and stay legible.
pub(super) const MOST_CHARTED: usize = 4;

const ESCAPED_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(super) struct Run<'a> {
    pub record: &'a Record,
    pub topics: &'a [Topic],
    pub rows: Rows<'a>,
    /// Its place among the records of the page, from 1; none when it is alone.
    pub number: Option<usize>,
    pub file_name: String,
    /// The way from the page to Criterion's, if that exists.
    pub criterion_link: Option<String>,
}

impl<'a> Run<'a> {
    /// The record from `path`, for the page at `page`, whose folder must exist.
    pub fn alone(record: &'a Record, path: &Path, page: &Path, topics: &'a [Topic]) -> Self {
        Self {
            record,
            topics,
            rows: Rows::on_server(record),
            number: None,
            file_name: file_name(path),
            criterion_link: criterion_link(record, path, page),
        }
    }

    /// `text`, after the record's number if the page has several.
    pub fn numbered(&self, text: &str) -> String {
        match self.number {
            Some(number) => format!("R{number} {text}"),
            None => text.to_owned(),
        }
    }

    pub fn title(&self) -> String {
        self.numbered(&format!("{} · {}", self.file_name, self.record.machine.cpu))
    }
}

fn criterion_link(record: &Record, record_path: &Path, page: &Path) -> Option<String> {
    let folder = folder_of(record_path).join(record.criterion_dir.as_ref()?);
    let target = fs::canonicalize(folder.join("report/index.html")).ok()?;
    let relative = pathdiff::diff_paths(target, fs::canonicalize(folder_of(page)).ok()?)?;
    Some(percent_encode(relative.as_os_str().as_bytes(), ESCAPED_IN_LINKS).to_string())
}

/// The records to chart: the last of each set-up, and then the last of the others.
pub(super) fn charted<'a>(runs: &'a [Run<'a>]) -> Vec<&'a Run<'a>> {
    let mut setups = BTreeSet::new();
    let (mut chosen, repeats): (Vec<&Run>, Vec<&Run>) = runs
        .iter()
        .rev()
        .partition(|run| setups.insert((&run.record.machine.cpu, run.record.runtimes_used())));
    chosen.extend(repeats);
    chosen.truncate(MOST_CHARTED);
    chosen.sort_by_key(|run| run.number);
    chosen
}

/// Every measured row of `runs`, with its run.
pub(super) fn measured<'a>(
    runs: &[&'a Run<'a>],
) -> impl Iterator<Item = (&'a Run<'a>, &'a Row<'a>)> {
    runs.iter()
        .flat_map(|&run| run.rows.measured().map(move |row| (run, row)))
}
