//! The results in cyclictest's formats.

use std::time::SystemTime;

use anyhow::{Context, Result};
use sgx_bench_process::realtime;
use sgx_bench_series::histogram::{Histogram, RunInfo, Status};

use super::measure::Measured;
use super::plan::Plan;

/// Holds the memory that writing the histogram will need, so that a limit is found before the run.
pub fn reserve(plan: &Plan) -> Result<Vec<u8>> {
    // Seven characters, and the copies that are made of the text.
    const BYTES_PER_CELL: usize = 7 * 4;
    let cells = plan.buckets.unwrap_or(0) as usize * (plan.threads.len() + 2);
    let mut room = Vec::new();
    room.try_reserve_exact(cells * BYTES_PER_CELL)
        .ok()
        .context(
            "there is too little memory for the histogram: lower -h or -t, or raise `ulimit -v`",
        )?;
    Ok(std::hint::black_box(room))
}

/// The `# sgx-bench` comment lines.
pub fn notes(histogram: &Histogram) -> Result<String> {
    let mut text = Vec::new();
    histogram.write_notes(&mut text)?;
    Ok(String::from_utf8(text)?)
}

/// The histogram's rows and the summary below them.
pub fn rows(histogram: &Histogram, sum_column: bool) -> Result<String> {
    let mut text = Vec::new();
    histogram.write_histogram(&mut text, sum_column)?;
    Ok(String::from_utf8(text)?)
}

/// A text file with all results: the notes, then the histogram or, without one, the `T:` lines.
pub fn file(histogram: &Histogram, statuses: &[Status], sum_column: bool) -> Result<String> {
    let line = |status: &Status| status.line(histogram.unit) + "\n";
    let figures = match histogram.limit {
        Some(_) => rows(histogram, sum_column)?,
        None => statuses.iter().map(line).collect(),
    };
    Ok(notes(histogram)? + &figures)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_written_as_cyclictest_writes_them() {
        let time = humantime::parse_rfc3339("2026-12-25T05:12:54Z").unwrap();
        assert_eq!(date(time), "Fri, 25 Dec 2026 05:12:54 +0000");
    }
}
