//! Reads cyclictest's `--json` file.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use super::model::{Histogram, MAX_THREADS, Thread, Unit};
use super::notes::Notes;
use crate::input::check_json_size;
use crate::text::printable;

#[derive(Deserialize)]
struct File {
    file_version: Option<u64>,
    #[serde(rename = "cmdline:", alias = "cmdline", default)]
    command_line: String,
    num_threads: Option<usize>,
    resolution_in_ns: Option<u8>,
    #[serde(default)]
    sgx_bench: Notes,
    #[serde(default)]
    sysinfo: SystemInfo,
    thread: BTreeMap<usize, FileThread>,
}

#[derive(Default, Deserialize)]
struct SystemInfo {
    release: Option<String>,
    realtime: Option<u8>,
}

#[derive(Deserialize)]
struct FileThread {
    #[serde(default)]
    histogram: BTreeMap<u64, u64>,
    cycles: u64,
    min: Option<u64>,
    avg: Option<f64>,
    max: Option<u64>,
    cpu: Option<i64>,
    node: Option<i64>,
}

/// A log line may begin with a brace too, but the histogram's text then follows it.
pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{') && !text.contains("\n# ") && !text.contains("\nT:")
}

pub(super) fn parse(text: &str) -> Result<Histogram> {
    check_json_size(text)?;
    // cyclictest divides by zero for the mean of a thread that never woke.
    let text = text
        .replace(": -nan,", ": null,")
        .replace(": nan,", ": null,");
    let file: File = serde_json::from_str(&text)
        .map_err(|error| anyhow!("not cyclictest's JSON: {}", printable(&error.to_string())))?;
    let version = file.file_version.unwrap_or(1);
    ensure!(
        version == 1,
        "file_version is {version}, and only 1 is known"
    );
    let count = file.thread.len();
    ensure!(count <= MAX_THREADS, "more than {MAX_THREADS} threads");
    ensure!(
        file.thread.keys().copied().eq(0..count),
        "the threads are not numbered from 0 without a gap"
    );

    let mut warnings = Vec::new();
    if let Some(stated) = file.num_threads.filter(|&stated| stated != count) {
        warnings.push(format!(
            "num_threads is {stated}, but the file holds {count}"
        ));
    }
    let limit = limit_of(&file);
    let threads = file.thread.into_values();
    let (mut notes, system) = (file.sgx_bench, file.sysinfo);
    notes.kernel = notes.kernel.or(system.release);
    notes.preempt_rt = notes.preempt_rt.or(system.realtime.map(|flag| flag != 0));
    Ok(Histogram {
        unit: match file.resolution_in_ns {
            None | Some(0) => Unit::Microseconds,
            Some(_) => Unit::Nanoseconds,
        },
        unit_assumed: file.resolution_in_ns.is_none(),
        limit,
        threads: threads
            .map(|thread| convert(thread, limit.is_some()))
            .collect(),
        notes: notes.printable(),
        warnings,
    })
}

fn convert(mut stated: FileThread, has_histogram: bool) -> Thread {
    stated.histogram.retain(|_, count| *count > 0);
    let mut thread = Thread {
        buckets: stated.histogram,
        cycles: Some(stated.cycles),
        min: stated.min,
        avg: stated.avg,
        max: stated.max,
        cpu: stated.cpu.and_then(|cpu| cpu.try_into().ok()),
        node: stated.node.and_then(|node| node.try_into().ok()),
        ..Thread::default()
    };
    if has_histogram {
        thread.overflows = stated.cycles.checked_sub(thread.samples());
    }
    thread
}

/// The command line's limit where the figures agree with it, or else the end of the buckets.
fn limit_of(file: &File) -> Option<u64> {
    let threads = || file.thread.values();
    let highest = threads()
        .filter_map(|thread| thread.histogram.keys().next_back())
        .max();
    let agrees = |&limit: &u64| match highest {
        Some(&highest) => highest < limit,
        None => limit > 0 && threads().all(|thread| thread.min >= Some(limit)),
    };
    let asked = limit_option(&file.command_line).filter(agrees);
    asked.or(highest.map(|highest| highest.saturating_add(1)))
}

/// The value of the last `-h`, `-H` or long form of them.
fn limit_option(command_line: &str) -> Option<u64> {
    let mut words = command_line.split_whitespace();
    let mut limit = None;
    while let Some(word) = words.next() {
        let Some(word) = word.strip_prefix('-') else {
            continue;
        };
        // Options without a value may come first in the same word, as in `-qmh`.
        let word = word.trim_start_matches(|letter| "mMnNqrRSuv".contains(letter));
        let options = ["-histogram", "-histofall", "h", "H"];
        if let Some(rest) = options.iter().find_map(|option| word.strip_prefix(option)) {
            let value = if rest.is_empty() { words.next()? } else { rest };
            limit = value.trim_start_matches('=').parse().ok();
        }
    }
    limit
}
