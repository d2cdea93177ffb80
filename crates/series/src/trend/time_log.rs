//! Reads the elapsed times in a log of `/usr/bin/time` or of the shell's `time`.

use anyhow::{Context, Result, ensure};

use super::series::{Measure, Series};
use crate::input::numbered_lines;
use crate::soak::{MAX_ROUNDS, is_time};
use crate::text::{quoted, without_escapes};

pub(super) fn resembles(text: &str) -> bool {
    text.lines()
        .any(|line| elapsed_field(&without_escapes(line)).is_some())
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Series> {
    let mut values = Vec::new();
    let mut tick: f64 = 0.0;
    let (mut failed, mut failures) = (false, 0);
    for (number, line) in numbered_lines(text) {
        let line = without_escapes(line);
        if line.contains("Command exited with non-zero status")
            || line.contains("Command terminated by signal")
        {
            failed = true;
        } else if let Some(field) = elapsed_field(&line) {
            let (value, last_place) = seconds(field).with_context(|| {
                format!(
                    "line {number}: {} is not an elapsed time; repair or remove it",
                    quoted(field)
                )
            })?;
            if std::mem::take(&mut failed) {
                failures += 1;
                continue;
            }
            values.push(value);
            tick = tick.max(last_place);
            ensure!(values.len() <= MAX_ROUNDS, "more than {MAX_ROUNDS} times");
        }
    }
    ensure!(
        !values.is_empty(),
        "the timed command failed in all {failures} runs"
    );
    if failures > 0 {
        warnings.push(format!(
            "runs in which the command failed were left out: {failures}"
        ));
    }
    Ok(Series::new(None, Measure::Seconds, values, tick))
}

/// The elapsed time as written. The timed program's output may precede it on the line.
fn elapsed_field(line: &str) -> Option<&str> {
    let field = if let Some((_, rest)) = line.split_once("(h:mm:ss or m:ss):") {
        rest.trim()
    } else if let Some((before, _)) = line.rsplit_once("elapsed") {
        let (before, field) = before.rsplit_once(char::is_whitespace)?;
        before.trim_end().ends_with("system").then_some(field)?
    } else {
        let (before, field) = line.trim_end().rsplit_once(char::is_whitespace)?;
        let before = before.trim().strip_suffix("real")?;
        // Not the end of a sentence or of a word, but perhaps of a row of progress dots.
        (!before.ends_with(|c: char| c.is_whitespace())
            && (before.is_empty() || field.contains(['.', ','])))
        .then_some(field)?
    };
    field
        .starts_with(|c: char| c.is_ascii_digit())
        .then_some(field)
}

/// The seconds in `2.08`, `0:02.08`, `1:02:03` or `0m2.080s`, and the place value of the last digit.
fn seconds(field: &str) -> Option<(f64, f64)> {
    // These programs print the locale's decimal sign, and never group thousands.
    let field = field.strip_suffix('s').unwrap_or(field).replace(',', ".");
    if !field
        .chars()
        .all(|c| c.is_ascii_digit() || ".:m".contains(c))
    {
        return None;
    }
    let mut total = 0.0;
    for (index, part) in field.split([':', 'm']).enumerate() {
        let value = part.parse::<f64>().ok().filter(|_| index < 3)?;
        total = total * 60.0 + value;
    }
    let decimals = field
        .rsplit_once('.')
        .map_or(0, |(_, decimals)| decimals.len());
    (total == 0.0 || is_time(total)).then(|| (total, 10f64.powf(-(decimals as f64))))
}
