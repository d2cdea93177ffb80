//! Reads and writes cyclictest's `--json` file.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::model::{Histogram, MAX_THREADS, Thread, Unit};
use super::notes::Notes;
use super::status::UNSET_MIN;
use crate::input::from_json;

/// The colons inside two of the keys are cyclictest's.
#[derive(Serialize, Deserialize)]
struct File {
    file_version: Option<u64>,
    #[serde(rename = "cmdline:", alias = "cmdline", default)]
    command_line: String,
    #[serde(rename = "rt_test_version:")]
    rt_test_version: Option<String>,
    start_time: Option<String>,
    end_time: Option<String>,
    return_code: Option<i64>,
    #[serde(default)]
    sysinfo: SystemInfo,
    #[serde(default)]
    sgx_bench: Notes,
    num_threads: Option<usize>,
    resolution_in_ns: Option<u8>,
    thread: BTreeMap<usize, FileThread>,
}

#[derive(Default, Serialize, Deserialize)]
struct SystemInfo {
    sysname: Option<String>,
    nodename: Option<String>,
    release: Option<String>,
    version: Option<String>,
    machine: Option<String>,
    realtime: Option<u8>,
}

#[derive(Serialize, Deserialize)]
struct FileThread {
    #[serde(default)]
    histogram: BTreeMap<u64, u64>,
    cycles: u64,
    min: Option<u64>,
    max: Option<u64>,
    avg: Option<f64>,
    cpu: Option<i64>,
    node: Option<i64>,
}

impl Histogram {
    /// The file of cyclictest 2.4 for a run on this machine, with the [`Notes`] as one more member,
    /// `sgx_bench`. Readers find the `-h` limit in the command line.
    pub fn cyclictest_json(
        &self,
        command_line: &str,
        start: SystemTime,
        status: u8,
    ) -> Result<String> {
        let length = Duration::try_from_secs_f64(self.notes.duration_seconds.unwrap_or(0.0))?;
        let date = |time| Some(httpdate::fmt_http_date(time).replace("GMT", "+0000"));
        let system = rustix::system::uname();
        let text = |name: &CStr| Some(name.to_string_lossy().into_owned());
        let stated = |thread: &Thread| FileThread {
            histogram: thread.filled().collect(),
            cycles: thread.cycles.unwrap_or(0),
            min: thread.min.or(Some(UNSET_MIN)),
            max: thread.max.or(Some(0)),
            avg: thread.rounded_avg().or(Some(0.0)),
            cpu: Some(thread.cpu.map_or(-1, i64::from)),
            node: Some(thread.node.map_or(-1, i64::from)),
        };
        let file = File {
            file_version: Some(1),
            command_line: command_line.into(),
            rt_test_version: Some("2.40".into()),
            start_time: date(start),
            end_time: date(start + length),
            return_code: Some(status.into()),
            sysinfo: SystemInfo {
                sysname: text(system.sysname()),
                nodename: text(system.nodename()),
                release: text(system.release()),
                version: text(system.version()),
                machine: text(system.machine()),
                realtime: self.notes.preempt_rt.map(u8::from),
            },
            sgx_bench: self.notes.clone(),
            num_threads: Some(self.threads.len()),
            resolution_in_ns: Some(u8::from(self.unit == Unit::Nanoseconds)),
            thread: self.threads.iter().map(stated).enumerate().collect(),
        };
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }
}

/// A log line may begin with a brace too, but the histogram's text then follows it.
pub(super) fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{') && !text.contains("\n# ") && !text.contains("\nT:")
}

pub(super) fn parse(text: &str) -> Result<Histogram> {
    // cyclictest divides by zero for the mean of a thread that never woke.
    let text = text.replace(": -nan,", ": nan,");
    let file: File = from_json(&text.replace(": nan,", ": null,"), "not cyclictest's JSON")?;
    let (version, count) = (file.file_version.unwrap_or(1), file.thread.len());
    ensure!(
        version == 1,
        "file_version is {version}, and only 1 is known"
    );
    ensure!(count <= MAX_THREADS, "more than {MAX_THREADS} threads");
    let is_numbered = file.thread.keys().copied().eq(0..count);
    ensure!(
        is_numbered,
        "the threads are not numbered from 0 without a gap"
    );

    let limit = limit_of(&file);
    let mut notes = Notes {
        preempt_rt: file.sysinfo.realtime.map(|flag| flag != 0),
        ..Notes::default()
    };
    // They pass the same checks as those of a text file.
    let kernel = file.sysinfo.release.map(|release| ("kernel", release));
    for (key, value) in kernel.into_iter().chain(file.sgx_bench.lines()) {
        notes.read(key, &value)?;
    }
    let miscount = file.num_threads.filter(|&stated| stated != count);
    let warning = miscount.map(|n| format!("num_threads is {n}, but the file holds {count}"));
    let threads = file.thread.into_values();
    Ok(Histogram {
        unit: match file.resolution_in_ns {
            None | Some(0) => Unit::Microseconds,
            Some(_) => Unit::Nanoseconds,
        },
        unit_assumed: file.resolution_in_ns.is_none(),
        limit,
        threads: threads.map(|thread| convert(thread, limit)).collect(),
        notes,
        warnings: Vec::from_iter(warning),
    })
}

fn convert(stated: FileThread, limit: Option<u64>) -> Thread {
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
    thread.buckets.retain(|_, count| *count > 0);
    thread.overflows = limit.and(stated.cycles.checked_sub(thread.samples()));
    thread
}

/// The command line's limit where the figures agree with it, or else the end of the buckets.
fn limit_of(file: &File) -> Option<u64> {
    let threads = || file.thread.values();
    let highest = threads().flat_map(|one| one.histogram.keys()).max();
    let agrees = |&limit: &u64| match highest {
        Some(&highest) => highest < limit,
        None => limit > 0 && threads().all(|thread| thread.min >= Some(limit)),
    };
    let asked = limit_option(&file.command_line).filter(agrees);
    asked.or(highest.map(|highest| highest.saturating_add(1)))
}

/// The value of the last `-h`, `-H` or long form of them.
fn limit_option(command_line: &str) -> Option<u64> {
    // Options without a value may come first in the same word, as in `-qmh`.
    let option = r"\s(?:--histogram|--histofall|-[mMnNqrRSuv]*[hH])[=\s]*([0-9]+)";
    let last = Regex::new(option)
        .ok()?
        .captures_iter(command_line)
        .last()?;
    last[1].parse().ok()
}
