//! Reads the elapsed times in a log of `time`, as GNU, BusyBox, bash and zsh print it.
//!
//! The log also holds the timed program's output, which may look like a time.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use sgx_bench_text::group::grouped;

use super::series::{Measure, Series};
use crate::input::{numbered_lines, sample_lines};
use crate::soak::{MAX_BENCHMARKS, MAX_ROUNDS, is_time};
use crate::text::{printable, quoted, without_escapes};

/// The line of each format that gives the elapsed time. The timed program's output may precede it on
/// the same line, but `real` is not a word in a sentence. Only zsh names the command.
const FORMATS: [&str; 6] = [
    // zsh: `command  0.01s user 2.05s system 91% cpu 2.250 total`
    r"^(?<command>.*?)\s*\S+\s+user\s+\S+\s+system\s+\S+%\s+cpu\s+(?<time>[0-9]\S*)\s+total",
    // GNU with -v: `Elapsed (wall clock) time (h:mm:ss or m:ss): 0:02.25`
    r"\(h:mm:ss or m:ss\):\s*(?<time>[0-9].*)",
    // GNU: `0.01user 2.05system 0:02.25elapsed`
    r"system\s+(?<time>[0-9]\S*)elapsed",
    // BusyBox: `real 0m 2.25s`
    r"(?:^|\S)real\s+(?<time>(?:[0-9]+[hm]\s+)+[0-9.,]+s)$",
    // bash: `real 0m2.250s`
    r"(?:^|\S)real\s+(?<time>[0-9]\S*m\S*)$",
    // POSIX, which always has decimals: `real 2.25`
    r"(?:^|\S)real\s+(?<time>[0-9]\S*[.,]\S*)$",
];
/// From this format on, a report goes on with a `user` line and a `sys` line.
const FIRST_OF_THREE_LINES: usize = 3;

static PATTERNS: LazyLock<[Regex; 6]> =
    LazyLock::new(|| FORMATS.map(|format| Regex::new(format).expect("the pattern is valid")));

struct Run {
    line_number: usize,
    /// An index into [`FORMATS`].
    format: usize,
    time: String,
    command: String,
    /// The rest of `time`'s report surrounds the elapsed time.
    complete: bool,
    failed: bool,
}

fn run_at(line_number: usize, line: &str) -> Option<Run> {
    let mut formats = PATTERNS.iter().enumerate();
    let (format, groups) = formats.find_map(|(i, one)| Some((i, one.captures(line.trim())?)))?;
    Some(Run {
        line_number,
        format,
        time: groups["time"].into(),
        command: groups.name("command").map_or("", |m| m.as_str()).into(),
        complete: format < FIRST_OF_THREE_LINES,
        failed: false,
    })
}

pub(super) fn resembles(text: &str) -> bool {
    sample_lines(text).any(|line| run_at(0, &without_escapes(line)).is_some())
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Vec<Series>> {
    let mut runs = find_runs(text)?;
    // Without any complete report, the log was filtered, as by `grep real`.
    if runs.iter().any(|run| run.complete)
        && let count @ 1.. = runs.extract_if(.., |run| !run.complete).count()
    {
        let what = "`real` lines that no `user` and `sys` lines follow";
        warnings.push(format!("{what} were left out: {count}"));
    }
    if let Some(other) = runs.iter().find(|run| run.format != runs[0].format) {
        bail!(
            "lines {} and {} give times in different formats, so one may be the timed program's \
             own output; keep the lines of one `time` command",
            runs[0].line_number,
            other.line_number
        );
    }
    let failed = runs.extract_if(.., |run| run.failed).count();
    ensure!(
        !runs.is_empty(),
        "the timed command failed in all {failed} runs"
    );
    if failed > 0 {
        let what = "runs in which the command failed";
        warnings.push(format!("{what} were left out: {failed}"));
    }
    // zsh prints a line for each command of a pipeline. Commands that were repeated equally often get
    // a series each. Otherwise the names differ by arguments or by stray output.
    let commands = grouped(runs.iter().map(|run| (&run.command, run)));
    let mut counts = commands.iter().map(|(_, runs)| runs.len());
    let most = counts.clone().max().unwrap_or(0);
    let repeated = counts.all(|count| count >= 2 && count + 1 >= most);
    if repeated && (2..=MAX_BENCHMARKS).contains(&commands.len()) {
        let named = |(name, runs): (&String, Vec<_>)| series(Some(printable(name)), runs);
        return commands.into_iter().map(named).collect();
    }
    Ok(vec![series(None, runs.iter().collect())?])
}

fn find_runs(text: &str) -> Result<Vec<Run>> {
    let (mut runs, mut failed, mut lines) = (Vec::new(), false, numbered_lines(text));
    while let Some((number, line)) = lines.next() {
        let line = without_escapes(line);
        failed |= line.contains("Command exited with non-zero status")
            || line.contains("Command terminated by signal");
        let Some(mut run) = run_at(number, &line) else {
            continue;
        };
        let mut following = lines.clone().map(|(_, line)| without_escapes(line));
        let mut next = |label: &str| seconds(following.next()?.strip_prefix(label)?.trim());
        run.complete |= next("user").is_some() && next("sys").is_some();
        run.failed = std::mem::take(&mut failed);
        runs.push(run);
        ensure!(runs.len() <= MAX_ROUNDS, "more than {MAX_ROUNDS} times");
    }
    Ok(runs)
}

fn series(name: Option<String>, runs: Vec<&Run>) -> Result<Series> {
    let (mut values, mut tick) = (Vec::new(), 0f64);
    for run in runs {
        let (value, last_place) = seconds(&run.time).with_context(|| {
            let (number, text) = (run.line_number, quoted(&run.time));
            format!("line {number}: {text} is not an elapsed time; repair or remove it")
        })?;
        values.push(value);
        tick = tick.max(last_place);
    }
    Ok(Series::new(name, Measure::Seconds, values, tick))
}

/// The seconds in `2.08`, `0:02.08`, `1:02:03`, `0m2.080s` or `1h 2m 03s`, and the place value of the
/// last digit.
fn seconds(field: &str) -> Option<(f64, f64)> {
    // These programs print the locale's decimal sign, and never group thousands.
    let field = field.strip_suffix('s').unwrap_or(field).replace(',', ".");
    let parts = field.split([':', 'h', 'm']).map(str::trim_start);
    let mut total = 0.0;
    for (index, part) in parts.enumerate() {
        let plain = index < 3 && part.chars().all(|c| c.is_ascii_digit() || c == '.');
        total = total * 60.0 + part.parse::<f64>().ok().filter(|_| plain)?;
    }
    let decimals = field.rsplit_once('.').map_or(0, |parts| parts.1.len());
    (total == 0.0 || is_time(total)).then(|| (total, 10f64.powf(-(decimals as f64))))
}
