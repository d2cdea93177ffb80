//! What the tests share.

mod planted;

use std::fs;
use std::path::{Path, PathBuf};

use sgx_bench_compare as compare;
use sgx_bench_record::Record;
use sgx_bench_report::report;
use sgx_bench_series::soak::{Round, Setup, Writer};

pub use planted::*;

/// Writes the records into `folder`, and gives their paths.
pub fn save(folder: &Path, records: &[Record]) -> Vec<PathBuf> {
    let save = |(number, record): (usize, &Record)| {
        let path = folder.join(format!("record-{number}.json"));
        record.write(&path).unwrap();
        path
    };
    (1..).zip(records).map(save).collect()
}

/// The HTML of a report on `records`.
pub fn page(records: &[Record]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let written = report::write(
        &save(folder.path(), records),
        folder.path(),
        Default::default(),
    )
    .unwrap();
    fs::read_to_string(written.page).unwrap()
}

pub fn threshold(fail_over_percent: f64) -> compare::Options {
    compare::Options {
        fail_over_percent,
        times: false,
    }
}

/// Text with every run of white space as one space, so that a test does not depend on layout.
pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(squeezed(text).contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!squeezed(text).contains(part), "{part:?} is in:\n{text}");
}

/// Asserts that text fits 100 columns and cannot steer a terminal.
#[track_caller]
pub fn assert_fit_for_terminal(text: &str) {
    for line in text.split('\n') {
        assert!(
            !line.contains(|c: char| c.is_control() || c == '\u{202e}'),
            "{line:?}"
        );
        assert!(textwrap::core::display_width(line) <= 100, "{line}");
    }
}

/// The text of a page, with a space for each tag.
pub fn visible(page: &str) -> String {
    let body = page.split_once("<body>").unwrap().1.replace("<wbr>", "");
    let pieces: Vec<&str> = body
        .split('<')
        .map(|piece| piece.split_once('>').map_or("", |cut| cut.1))
        .collect();
    squeezed(&pieces.join(" "))
}

/// Writes cyclictest's text output for two threads of 10,000 wake-ups, after a line of `log`.
/// Twenty of the second thread's are too late for the ten buckets.
pub fn save_histogram(path: &Path, log: &str) -> PathBuf {
    let rows = (0..10).map(|latency| match latency {
        2 => "000002 009000\t008980\n".to_owned(),
        7 => "000007 001000\t001000\n".to_owned(),
        _ => format!("{latency:06} 000000\t000000\n"),
    });
    let trailer = "# Total: 000010000 000009980\n# Min Latencies: 00002 00002\n# Avg Latencies: 00002 00003\n\
        # Max Latencies: 00007 01234\n# Histogram Overflows: 00000 00020\n";
    fs::write(
        path,
        format!("{log}\n# Histogram\n{}{trailer}", rows.collect::<String>()),
    )
    .unwrap();
    path.to_owned()
}

/// Writes a simulated soak of 600 rounds, a minute apart, that slows by the share `creep`.
/// One that slows also leaks.
pub fn save_soak_log(path: &Path, id: &str, creep: f64) -> PathBuf {
    let setup = Setup {
        simulated: true,
        facts: [("cpu".to_owned(), HOSTILE.to_owned())].into(),
    };
    let mut log = Writer::open(path, &setup).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..600 {
        let leaked = if creep > 0.0 { round } else { 0 };
        let measured = Round {
            unix_ms: round * 60_000,
            time_ns: 2e8 * (1.0 + creep * round as f64 / 600.0 + random.f64() * 0.01),
            twin_ns: Some(1e8),
            resident_bytes: Some(10 * MIB + leaked * 4096),
            available_bytes: None,
            open_descriptors: Some(4 + leaked / 100),
        };
        log.append(id, &measured).unwrap();
    }
    path.to_owned()
}

pub trait Rendered {
    fn text(&self, all: bool) -> String;
    fn markdown(&self, all: bool) -> String;
}

impl Rendered for compare::Comparison<'_> {
    fn text(&self, all: bool) -> String {
        sgx_bench_report::comparison::text(self, all)
    }

    fn markdown(&self, all: bool) -> String {
        sgx_bench_report::comparison::markdown(self, all)
    }
}

/// The record as a command gets it from its file.
pub fn reloaded(record: &Record) -> Record {
    Record::parse(&serde_json::to_string(record).unwrap()).unwrap()
}
