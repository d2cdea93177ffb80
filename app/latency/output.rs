//! What cyclictest prints and writes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use sgx_bench_series::histogram::{Histogram, RunInfo, Status};

use super::{Measured, Plan};
use sgx_bench_host::realtime;
use sgx_bench_host::streams::print;

/// The table of threads, which replaces itself on a terminal.
pub struct Table<'a> {
    plan: &'a Plan,
    shown: bool,
}

impl<'a> Table<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, shown: false }
    }

    pub fn show(&mut self, statuses: &[Status]) -> Result<()> {
        let up = match std::mem::replace(&mut self.shown, true) {
            true => format!("\x1b[{}A", statuses.len() + 2),
            false => String::new(),
        };
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        print(format_args!(
            "{up}policy: {}: loadavg: {}          \n\n{}",
            self.plan.threads[0].policy.name(),
            load.trim(),
            lines(self.plan, statuses)
        ))
    }
}

/// The `T:` lines.
pub fn lines(plan: &Plan, statuses: &[Status]) -> String {
    let line = |status: &Status| status.line(plan.unit) + "\n";
    statuses.iter().map(line).collect()
}

/// The notes, and the histogram unless that is `None`, or else with or without a sum column.
pub fn text(histogram: &Histogram, sum_column: Option<bool>) -> Result<String> {
    let mut text = Vec::new();
    histogram.write_notes(&mut text)?;
    if let Some(sum_column) = sum_column {
        histogram.write_histogram(&mut text, sum_column)?;
    }
    Ok(String::from_utf8(text)?)
}

pub fn json(measured: &Measured, return_code: u8) -> Result<String> {
    let system = nix::sys::utsname::uname()?;
    let text = |name: &std::ffi::OsStr| name.to_string_lossy().into_owned();
    let words: Vec<_> = std::env::args_os().map(|word| text(&word)).collect();
    let run = RunInfo {
        command_line: words.join(" "),
        start_time: date(measured.started),
        end_time: date(measured.ended),
        return_code: return_code.into(),
        sysname: text(system.sysname()),
        nodename: text(system.nodename()),
        release: text(system.release()),
        version: text(system.version()),
        machine: text(system.machine()),
        realtime: realtime::is_preempt_rt(),
    };
    let mut json = Vec::new();
    measured.histogram.write_cyclictest_json(&mut json, &run)?;
    Ok(String::from_utf8(json)?)
}

/// As in `Fri, 25 Dec 2026 05:12:54 +0000`.
fn date(time: SystemTime) -> String {
    const DAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];
    const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";
    let since = time
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    let text = humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since).to_string();
    let month = text[5..7].parse().unwrap_or(1usize);
    format!(
        "{}, {} {} {} {} +0000",
        DAYS[(since.as_secs() / 86_400 % 7) as usize],
        &text[8..10],
        &MONTHS[month * 3 - 3..month * 3],
        &text[..4],
        &text[11..19]
    )
}

/// A file that is opened before the run, so that a bad path does not cost its results, and emptied
/// only after it, so that a run that fails does not cost the file's.
pub struct Destination {
    file: File,
    path: PathBuf,
    is_placeholder: bool,
}

impl Destination {
    pub fn open(path: &Path) -> Result<Self> {
        let is_placeholder = fs::symlink_metadata(path).is_err();
        let file = File::options().append(true).create(true).open(path);
        Ok(Self {
            file: file.with_context(|| format!("cannot write {}", path.display()))?,
            path: path.into(),
            is_placeholder,
        })
    }

    pub fn write(mut self, text: &str) -> Result<()> {
        self.is_placeholder = false;
        let mut replace = || -> io::Result<()> {
            if self.file.metadata()?.is_file() {
                self.file.set_len(0)?;
            }
            self.file.write_all(text.as_bytes())
        };
        replace().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        if self.is_placeholder {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_written_as_cyclictest_writes_them() {
        let time = humantime::parse_rfc3339("2026-12-25T05:12:54Z").unwrap();
        assert_eq!(date(time), "Fri, 25 Dec 2026 05:12:54 +0000");
    }
}
