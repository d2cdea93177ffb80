//! Reads the elapsed times in a log of `time`, as GNU, BusyBox, bash and zsh print it.
//!
//! The log also holds the timed program's output, which may look like a time.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};

use super::series::{Measure, Series};
use crate::input::{numbered_lines, sample_lines};
use crate::soak::{MAX_BENCHMARKS, MAX_ROUNDS, is_time};
use crate::text::{printable, quoted, without_escapes};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    /// `0.01user 2.05system 0:02.25elapsed`
    Gnu,
    /// `Elapsed (wall clock) time (h:mm:ss or m:ss): 0:02.25`
    Verbose,
    /// `real 2.25`
    Posix,
    /// `real 0m2.250s`
    Bash,
    /// `real 0m 2.25s`
    BusyBox,
    /// `command  0.01s user 2.05s system 91% cpu 2.250 total`
    Zsh,
}

/// A line that gives an elapsed time.
struct Entry<'a> {
    format: Format,
    elapsed: &'a str,
    /// Only zsh names the command.
    command: &'a str,
}

struct Run {
    line_number: usize,
    format: Format,
    /// The time and the place value of its last digit, or the text that is not a time.
    seconds: Result<(f64, f64), String>,
    command: String,
    /// The rest of `time`'s report surrounds the elapsed time.
    complete: bool,
    failed: bool,
}

pub(super) fn resembles(text: &str) -> bool {
    sample_lines(text).any(|line| entry(&without_escapes(line)).is_some())
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Vec<Series>> {
    let mut runs = find_runs(text)?;
    // Without any complete report, the log was filtered, as by `grep real`.
    let found = runs.len();
    if runs.iter().any(|run| run.complete) {
        runs.retain(|run| run.complete);
    }
    if runs.len() < found {
        warnings.push(format!(
            "`real` lines that no `user` and `sys` lines follow were left out: {}",
            found - runs.len()
        ));
    }
    if let Some(other) = runs.iter().find(|run| run.format != runs[0].format) {
        bail!(
            "lines {} and {} give times in different formats, so one may be the timed program's \
             own output; keep the lines of one `time` command",
            runs[0].line_number,
            other.line_number
        );
    }
    let failures = runs.iter().filter(|run| run.failed).count();
    ensure!(
        failures < runs.len(),
        "the timed command failed in all {failures} runs"
    );
    if failures > 0 {
        warnings.push(format!(
            "runs in which the command failed were left out: {failures}"
        ));
    }
    runs.retain(|run| !run.failed);
    by_command(&runs)
        .into_iter()
        .map(|(name, runs)| series(name, &runs))
        .collect()
}

fn find_runs(text: &str) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    let mut failed = false;
    // The lines that must come next to complete the last run's report.
    let mut expected: &[&str] = &[];
    for (line_number, line) in numbered_lines(text) {
        let line = without_escapes(line);
        if let ([label, rest @ ..], Some(run)) = (std::mem::take(&mut expected), runs.last_mut())
            && line
                .strip_prefix(label)
                .and_then(|time| seconds(time.trim()))
                .is_some()
        {
            (expected, run.complete) = (rest, rest.is_empty());
        } else if line.contains("Command exited with non-zero status")
            || line.contains("Command terminated by signal")
        {
            failed = true;
        } else if let Some(Entry {
            format,
            elapsed,
            command,
        }) = entry(&line)
        {
            let complete = matches!(format, Format::Gnu | Format::Verbose | Format::Zsh);
            expected = if complete { &[] } else { &["user", "sys"] };
            runs.push(Run {
                line_number,
                format,
                seconds: seconds(elapsed).ok_or_else(|| quoted(elapsed)),
                command: command.to_owned(),
                complete,
                failed: std::mem::take(&mut failed),
            });
            ensure!(runs.len() <= MAX_ROUNDS, "more than {MAX_ROUNDS} times");
        }
    }
    Ok(runs)
}

/// zsh prints a line for each command of a pipeline. Commands that were repeated equally often get a
/// series each. Otherwise the names differ by arguments or by stray output, and there is one series.
fn by_command(runs: &[Run]) -> Vec<(Option<&str>, Vec<&Run>)> {
    let mut commands = BTreeMap::<&str, Vec<&Run>>::new();
    for run in runs {
        commands.entry(&run.command).or_default().push(run);
    }
    let most = commands.values().map(Vec::len).max().unwrap_or(0);
    let repeated = commands
        .values()
        .all(|runs| runs.len() >= 2 && runs.len() + 1 >= most);
    if repeated && (2..=MAX_BENCHMARKS).contains(&commands.len()) {
        commands
            .into_iter()
            .map(|(name, runs)| (Some(name), runs))
            .collect()
    } else {
        vec![(None, runs.iter().collect())]
    }
}

fn series(name: Option<&str>, runs: &[&Run]) -> Result<Series> {
    let (mut values, mut tick) = (Vec::new(), 0f64);
    for run in runs {
        let (value, last_place) = run.seconds.clone().map_err(|text| {
            let number = run.line_number;
            anyhow!("line {number}: {text} is not an elapsed time; repair or remove it")
        })?;
        values.push(value);
        tick = tick.max(last_place);
    }
    Ok(Series::new(
        name.map(printable),
        Measure::Seconds,
        values,
        tick,
    ))
}

/// The timed program's output may precede the report on the same line.
fn entry(line: &str) -> Option<Entry<'_>> {
    let mut command = "";
    let (format, elapsed) = if let Some((name, elapsed)) = zsh_line(line) {
        command = name;
        (Format::Zsh, elapsed)
    } else if line.contains("(h:mm:ss or m:ss):") {
        (Format::Verbose, line.rsplit_once("):")?.1.trim())
    } else if line.contains("elapsed") {
        let (before, elapsed) = line
            .rsplit_once("elapsed")?
            .0
            .rsplit_once(char::is_whitespace)?;
        before
            .trim_end()
            .ends_with("system")
            .then_some((Format::Gnu, elapsed))?
    } else if line.contains("real") {
        real_line(line)?
    } else {
        return None;
    };
    let entry = Entry {
        format,
        elapsed,
        command,
    };
    elapsed
        .starts_with(|c: char| c.is_ascii_digit())
        .then_some(entry)
}

/// The command and its elapsed time.
fn zsh_line(line: &str) -> Option<(&str, &str)> {
    let before = line
        .contains("total")
        .then(|| line.rsplit_once("total"))??
        .0;
    let (before, elapsed) = before.rsplit_once("cpu")?;
    let (before, system) = before.rsplit_once("user")?;
    let command = before
        .trim_end()
        .rsplit_once(char::is_whitespace)
        .map_or("", |(name, _)| name);
    (system.contains("system") && system.trim_end().ends_with('%'))
        .then_some((command.trim(), elapsed.trim()))
}

fn real_line(line: &str) -> Option<(Format, &str)> {
    let (before, rest) = line.rsplit_once("real")?;
    let elapsed = rest.strip_prefix(char::is_whitespace)?.trim();
    // It may follow a row of progress dots, but is not a word in a sentence.
    if before.trim_start().ends_with(char::is_whitespace) {
        return None;
    }
    let format = match (elapsed.contains(char::is_whitespace), elapsed.contains('m')) {
        (true, _) => seconds(elapsed).map(|_| Format::BusyBox)?,
        (false, true) => Format::Bash,
        // `time -p` always prints decimals.
        (false, false) => elapsed.contains(['.', ',']).then_some(Format::Posix)?,
    };
    Some((format, elapsed))
}

/// The seconds in `2.08`, `0:02.08`, `1:02:03`, `0m2.080s` or `1h 2m 03s`, and the place value of the
/// last digit.
fn seconds(field: &str) -> Option<(f64, f64)> {
    // These programs print the locale's decimal sign, and never group thousands.
    let field = field.strip_suffix('s').unwrap_or(field).replace(',', ".");
    let mut total = 0.0;
    for (index, part) in field
        .split([':', 'h', 'm'])
        .map(str::trim_start)
        .enumerate()
    {
        let plain = index < 3 && part.chars().all(|c| c.is_ascii_digit() || c == '.');
        total = total * 60.0 + part.parse::<f64>().ok().filter(|_| plain)?;
    }
    let decimals = field
        .rsplit_once('.')
        .map_or(0, |(_, decimals)| decimals.len());
    (total == 0.0 || is_time(total)).then(|| (total, 10f64.powf(-(decimals as f64))))
}
