//! Figures as people read them. Every result is short, whatever the number.

/// A figure, or a dash where it was not measured.
pub fn or_dash<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

/// `value` to `digits` significant digits, and to at most three decimals. Below 0.01 it has two digits.
pub fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    if (1e-5..0.01).contains(&value.abs()) {
        let decimals = 1 + (-value.abs().log10()).ceil() as usize;
        return format!("{value:.decimals$}");
    }
    if !(0.01..1e9).contains(&value.abs()) {
        return format!("{value:.2e}");
    }
    // Rounding comes first, or 9.996 would get the decimals of a number below ten.
    let rounded = rounded(value, digits);
    if rounded.abs() >= 1e4 {
        return thousands(rounded);
    }
    let whole_digits = rounded.abs().log10().floor() + 1.0;
    let decimals = (digits as f64 - whole_digits).clamp(0.0, 3.0) as usize;
    format!("{value:.decimals$}")
}

/// `value`, rounded to `digits` significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// The nearest whole number, with commas between its thousands.
pub fn thousands(value: f64) -> String {
    let mut text = format!("{value:.0}");
    let sign = usize::from(text.starts_with('-'));
    for place in (sign + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// A number of things, as in `1 result` and `2,000 results`.
pub fn counted(number: usize, thing: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {thing}{plural}", thousands(number as f64))
}

fn scaled(mut value: f64, step: f64, units: &[&'static str]) -> (f64, &'static str) {
    let mut unit = 0;
    while value.abs() >= step - 0.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    (value, units[unit])
}

/// `value` in the largest of `units` that suits it. Each unit is 1000 times the one before.
pub fn with_prefix(value: f64, units: &[&'static str]) -> String {
    let (value, unit) = scaled(value, 1000.0, units);
    format!("{} {unit}", significant(value, 3))
}

/// Nanoseconds in the unit that suits them, to three digits.
pub fn time(ns: f64) -> String {
    with_prefix(ns, &["ns", "µs", "ms", "s"])
}

pub fn bytes(size_bytes: u64) -> String {
    let (value, unit) = scaled(
        size_bytes as f64,
        1024.0,
        &["B", "KiB", "MiB", "GiB", "TiB"],
    );
    format!("{} {unit}", count(value))
}

/// The length of a run.
pub fn span(seconds: f64) -> String {
    let (value, unit) = scaled(seconds, 60.0, &["s", "min", "h"]);
    format!("{} {unit}", significant(value, 3))
}

/// A number of no known unit or range, to four digits.
pub fn bare(value: f64) -> String {
    let scientific = format!("{value:.3e}");
    match scientific.parse::<f64>() {
        Ok(rounded) if rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs()) => {
            rounded.to_string()
        }
        _ => scientific,
    }
}

/// A large number without a unit.
pub fn quantity(value: f64) -> String {
    with_prefix(value, &["", "k", "M", "G", "T"])
        .trim_end()
        .to_owned()
}

/// A count an operation. One that is small but not zero never reads as zero.
pub fn count(value: f64) -> String {
    if value.fract() == 0.0 && value < 1e6 {
        format!("{value:.0}")
    } else if value < 0.001 {
        "<0.001".to_owned()
    } else if value < 0.01 {
        format!("{value:.3}")
    } else {
        significant(value, 3)
    }
}

/// The value of a ratio.
pub fn factor(value: f64) -> String {
    significant(value, 4)
}

/// A ratio on an axis.
pub fn times(value: f64) -> String {
    factor(value) + "×"
}

/// A change in percent, with its sign. From tenfold on it is a factor.
pub fn percent(change: f64) -> String {
    if change.abs() < 0.05 {
        "+0.0%".to_owned()
    } else if change < 900.0 {
        format!("{change:+.1}%")
    } else {
        significant(1.0 + change / 100.0, 3) + "×"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_digit_and_unit() {
        assert_eq!(time(9.996), "10.0 ns");
        assert_eq!(time(999.4), "999 ns");
        assert_eq!(time(999.7), "1.00 µs");
        assert_eq!(time(0.3125), "0.312 ns");
        assert_eq!(time(4.52e10), "45.2 s");
    }

    #[test]
    fn small_figures_have_no_exponent_and_no_negative_zero() {
        assert_eq!(factor(0.00898), "0.0090");
        assert_eq!(factor(0.000123), "0.00012");
        assert_eq!(percent(-0.01), "+0.0%");
    }

    #[test]
    fn large_figures_are_written_as_people_write_them() {
        assert_eq!(thousands(-1_234_567.4), "-1,234,567");
        assert_eq!(thousands(-123.0), "-123");
        assert_eq!(significant(2_345_678.0, 3), "2,350,000");
        assert_eq!(percent(12_000.0), "121×");
        assert_eq!(
            [1, 2000].map(|n| counted(n, "result")),
            ["1 result", "2,000 results"]
        );
    }

    #[test]
    fn sizes_are_binary() {
        assert_eq!(bytes(1000), "1000 B");
        assert_eq!(bytes(1 << 26), "64 MiB");
        assert_eq!(bytes(98_041_856), "93.5 MiB");
    }

    #[test]
    fn a_small_count_is_not_zero() {
        assert_eq!(count(0.0), "0");
        assert_eq!(count(0.00002), "<0.001");
        assert_eq!(count(1.0 / 64.0), "0.016");
    }
}
