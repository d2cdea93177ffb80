//! Reads a plain column of numbers.

use anyhow::{Context, Result, bail, ensure};

use super::series::{Measure, Series};
use crate::input::{numbered_lines, sample_lines};
use crate::soak::{MAX_ROUNDS, is_time};
use crate::text::{printable, quoted};

/// A line's content without the quotes and separators that a spreadsheet adds. `None` for a comment.
fn cell(line: &str) -> Option<&str> {
    let cell = line.trim_end_matches([',', ';', ' ', '\t']);
    let cell = cell.trim_matches(['"', ' ']);
    (!cell.is_empty() && !cell.starts_with('#')).then_some(cell)
}

/// Digits and punctuation only: data, even if not in a form that can be read.
fn is_numeric(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
        || (cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic))
}

pub(super) fn resembles(text: &str) -> bool {
    let cells = || sample_lines(text).filter_map(cell);
    let numeric = cells().filter(|cell| is_numeric(cell)).count();
    numeric > 0 && numeric * 2 >= cells().count()
}

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Series> {
    let mut values = Vec::new();
    let (mut header, mut header_lines) = (None, 0);
    let (mut smallest, mut largest) = (None, None);
    let mut last_place = i32::MAX;
    let cells = numbered_lines(text).filter_map(|(number, line)| Some((number, cell(line)?)));
    for (number, cell) in cells {
        if values.is_empty() && !is_numeric(cell) {
            header = Some((number, cell));
            header_lines += 1;
        } else if header.is_none_or(|(_, header)| header != cell) {
            let value = value(cell).with_context(|| format!("line {number}"))?;
            let entry = Some((value, number, cell));
            if value > 0.0 && (smallest.is_none() || entry < smallest) {
                smallest = entry;
            }
            if entry > largest {
                largest = entry;
            }
            values.push(value);
            last_place = last_place.min(place_of_last_digit(cell));
            ensure!(values.len() <= MAX_ROUNDS, "more than {MAX_ROUNDS} numbers");
        }
    }
    if values.is_empty() {
        let found = header.map(|(number, cell)| format!(" (line {number} is {})", quoted(cell)));
        bail!(
            "no times found{}; expected a soak log, the output of `time`, hyperfine's JSON, \
             or a single column of numbers without a unit",
            found.unwrap_or_default()
        );
    }
    if header_lines > 1 {
        warnings.push(format!(
            "{header_lines} lines above the first number were left out"
        ));
    }
    if let (Some((least, line, small)), Some((most, _, large))) = (smallest, largest) {
        ensure!(
            most < 500.0 * least || !small.contains('.') || large.contains(['.', 'e', 'E']),
            "line {line}: {} and {} differ in both scale and notation; write every number in one \
             unit, with decimals and without thousands separators",
            quoted(small),
            quoted(large)
        );
    }
    let name = header.filter(|_| header_lines == 1);
    let (name, tick) = (
        name.map(|(_, cell)| printable(cell)),
        10f64.powi(last_place),
    );
    Ok(Series::new(name, Measure::Unknown, values, tick))
}

fn value(cell: &str) -> Result<f64> {
    let advice = match cell.parse::<f64>() {
        Ok(value) if value == 0.0 || is_time(value) => return Ok(value.abs()),
        Ok(_) => "is not a time, which is 0 or from 1e-30 to 1e30; remove the line",
        Err(_) if !is_numeric(cell) => "is not a number; remove the text, or begin the line with #",
        Err(_) if cell.contains(',') => {
            "may hold a decimal comma, thousands separators or several columns; keep one column \
             (cut -d, -fN), and write its numbers as 1234.5"
        }
        Err(_) => {
            "is not one number; keep one column (awk '{print $N}'), and write its numbers as 1234.5"
        }
    };
    bail!("{} {advice}", quoted(cell))
}

/// The power of ten that a number's last written digit stands for.
fn place_of_last_digit(cell: &str) -> i32 {
    let (digits, exponent) = cell.split_once(['e', 'E']).unwrap_or((cell, "0"));
    let decimals = digits.split_once('.').map_or(0, |parts| parts.1.len());
    let exponent: i32 = exponent.parse().unwrap_or(0);
    exponent.saturating_sub(decimals as i32)
}
