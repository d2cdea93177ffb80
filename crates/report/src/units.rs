//! A record's figures, and estimates, as people read them.

use sgx_bench_estimate::Range;
use sgx_bench_record::{Measurement, Ratio, SizeUnit};
pub use sgx_bench_text::units::*;

/// How long a list of ids may get, so that it fits on the line that it begins.
const LIST_WIDTH: usize = 72;

pub fn operations_per_second(result: &Measurement) -> Option<f64> {
    result.time_ns().map(|ns| 1e9 / ns)
}

pub fn bytes_per_second(result: &Measurement) -> Option<f64> {
    Some(result.benchmark.bytes_per_operation? as f64 * operations_per_second(result)?)
}

/// A rate without a prefix, so that the rates in a column can be compared at a glance.
pub fn per_second(rate: f64) -> String {
    if (100.0..1e10).contains(&rate) {
        thousands(rounded(rate, 3))
    } else {
        significant(rate, 3)
    }
}

/// The value and the ends of a ratio, down to the first digit in which its interval is wide.
pub fn ratio_figures(Ratio { value, low, high }: Ratio) -> [String; 3] {
    let place_of = |number: f64| (number * (1.0 + 1e-9)).log10().floor();
    // It has at least two digits, and at most three decimals beyond those.
    let place = place_of(high - low).max(-3.0).min(place_of(value) - 1.0);
    let (step, decimals) = (10f64.powf(place), -place.min(0.0) as usize);
    let steps = [
        (value / step).round(),
        (low / step + 1e-6).floor(),
        (high / step - 1e-6).ceil(),
    ];
    steps.map(|steps| match steps * step {
        figure if (1e-5..1e6).contains(&value) && high < 1e7 => format!("{figure:.decimals$}"),
        figure => significant(figure, 2),
    })
}

/// A ratio with its interval.
pub fn ratio(ratio: Ratio) -> String {
    let [value, low, high] = ratio_figures(ratio);
    format!("{value} [{low}, {high}]")
}

fn two_digits(value: f64) -> String {
    match rounded(value, 2) {
        large @ 1e3..1e9 => thousands(large),
        value => significant(value, 2),
    }
}

/// Both ends to two digits, and `unit` after them. More digits would claim too much.
pub fn range(range: Range, unit: &str) -> String {
    match [range.low, range.high].map(two_digits) {
        [low, high] if low == high => format!("{low}{unit}"),
        [low, high] => format!("{low}–{high}{unit}"),
    }
}

/// Nanoseconds, as in `3.8–10 µs` and `640 ns–1.2 µs`.
pub fn time_range(time_ns: Range) -> String {
    let unit = |ns: f64| {
        let mut units = [(1e9, " s"), (1e6, " ms"), (1e3, " µs")].into_iter();
        units
            .find(|(size, _)| rounded(ns, 2) >= *size)
            .unwrap_or((1.0, " ns"))
    };
    let ((low_size, low_unit), (size, high_unit)) = (unit(time_ns.low), unit(time_ns.high));
    if low_unit == high_unit || time_ns.low == 0.0 {
        return range(time_ns * size.recip(), high_unit);
    }
    let [low, high] = [time_ns.low / low_size, time_ns.high / size].map(two_digits);
    format!("{low}{low_unit}–{high}{high_unit}")
}

/// What adding this share of its time does to something, as in `15–50% slower`.
pub fn slower(added: Range) -> String {
    match added {
        Range { high: ..0.01, .. } => "under 1% slower".to_owned(),
        Range { low: ..0.001, high } => format!("up to {}", slower(Range::exactly(high))),
        Range {
            low: ..1.0,
            high: ..3.0,
        } => range(added * 100.0, "% slower"),
        _ => range(Range::ONE + added, " times slower"),
    }
}

/// The size of a result with its unit, such as `256 MiB`.
pub fn size(result: &Measurement) -> Option<String> {
    Some(match result.sized()? {
        (size, SizeUnit::Bytes) => bytes(size),
        (size, SizeUnit::Items) => format!("size {size}"),
        (size, SizeUnit::Threads) => counted(size as usize, "thread"),
        (size, SizeUnit::Operations) => format!("batch of {size}"),
    })
}

/// `name`, and the size of `result` after it.
pub fn with_size(name: &str, result: &Measurement) -> String {
    size(result).map_or(name.to_owned(), |size| format!("{name}, {size}"))
}

/// The id of a result, with its size as people read it.
pub fn readable_id(result: &Measurement) -> String {
    with_size(&format!("{}/{}", result.name(), result.runtime), result)
}

/// "a", "a and b" or "a, b and c". It is `None` for no items.
pub fn list(items: impl IntoIterator<Item = String>) -> Option<String> {
    let mut items: Vec<String> = items.into_iter().collect();
    let last = items.pop()?;
    Some(if items.is_empty() {
        last
    } else {
        format!("{} and {last}", items.join(", "))
    })
}

/// The first few of some names, and a count of the rest.
pub fn first_few(names: &[impl AsRef<str>]) -> String {
    let mut width = 0;
    let fitting = names.iter().take_while(|name| {
        width += name.as_ref().len() + 2;
        width <= LIST_WIDTH
    });
    let (shown, rest) = names.split_at(fitting.count().max(1).min(names.len()));
    let more = (!rest.is_empty()).then(|| format!("{} more", thousands(rest.len() as f64)));
    list(
        shown
            .iter()
            .map(|name| name.as_ref().to_owned())
            .chain(more),
    )
    .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_has_the_digits_that_its_interval_supports() {
        for (value, low, high, text) in [
            (96.281, 93.667, 106.747, "96 [93, 107]"),
            (0.967, 0.958, 0.972, "0.97 [0.95, 0.98]"),
            (1.00033, 0.99991, 1.00169, "1.000 [0.999, 1.002]"),
            (1.5, 1.1, 9.0, "1.5 [1.1, 9.0]"),
            (12_345.0, 11_234.0, 14_567.0, "12000 [11000, 15000]"),
            (0.00362, 0.00355, 0.00381, "0.0036 [0.0035, 0.0039]"),
            (2.0, 2.0, 2.0, "2.000 [2.000, 2.000]"),
        ] {
            assert_eq!(ratio(Ratio { value, low, high }), text);
        }
    }

    #[test]
    fn a_range_of_times_has_two_digits_and_names_a_shared_unit_once() {
        for (low, high, text) in [
            (3812.0, 9949.0, "3.8–9.9 µs"),
            (284e6, 926e6, "280–930 ms"),
            (640.0, 999.0, "640 ns–1.0 µs"),
            (0.0, 12_300.0, "0–12 µs"),
            (5.01, 5.02, "5.0 ns"),
        ] {
            assert_eq!(time_range(Range::new(low, high)), text);
        }
    }

    #[test]
    fn a_slowdown_is_written_as_a_person_would() {
        for (low, high, text) in [
            (9.7e-7, 3.3e-6, "under 1% slower"),
            (0.0, 0.4, "up to 40% slower"),
            (0.15, 0.5, "15–50% slower"),
            (35.0, 120.0, "36–120 times slower"),
        ] {
            assert_eq!(slower(Range::new(low, high)), text);
        }
    }
}
