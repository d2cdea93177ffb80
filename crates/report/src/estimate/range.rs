//! A quantity that is only known to lie between two values.

use std::iter::Sum;
use std::ops::{Add, Mul};

use serde::Deserialize;

use crate::units;

/// Neither end is negative, so the ends of a product are the products of the ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    pub(super) const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub(crate) const fn exactly(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub(crate) fn middle(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// By how much a factor exceeds 1.
    pub(super) fn above_one(self) -> Self {
        Self::new((self.low - 1.0).max(0.0), (self.high - 1.0).max(0.0))
    }

    /// A share, as in `13–43%`.
    pub fn as_percent(self) -> String {
        (self * 100.0).with_unit("%")
    }

    /// Both ends to two digits, and `unit` after them.
    pub(crate) fn with_unit(self, unit: &str) -> String {
        let [low, high] = [self.low, self.high].map(two_digits);
        match low == high {
            true => format!("{low}{unit}"),
            false => format!("{low}–{high}{unit}"),
        }
    }

    /// Nanoseconds to two digits, as in `3.8–10 µs`. More digits would claim too much.
    pub(crate) fn as_time(self) -> String {
        let (low, high) = (short_time(self.low), short_time(self.high));
        match (low.split_once(' '), high.split_once(' ')) {
            _ if low == high => low,
            (Some((number, unit)), Some((_, high_unit)))
                if unit == high_unit || self.low == 0.0 =>
            {
                format!("{number}–{high}")
            }
            _ => format!("{low}–{high}"),
        }
    }
}

fn two_digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.1e}").parse().unwrap_or(value);
    match rounded {
        0.0 | 0.001..1e9 => rounded.to_string(),
        _ => format!("{value:.1e}"),
    }
}

/// Nanoseconds to two digits, in the unit that suits them.
fn short_time(ns: f64) -> String {
    let rounded = format!("{ns:.1e}").parse().unwrap_or(ns);
    let time = units::time(rounded);
    match time.split_once(' ') {
        Some((number, unit)) => {
            let number = number
                .parse()
                .map_or(number.into(), |n| units::significant(n, 2));
            format!("{number} {unit}")
        }
        None => time,
    }
}

impl Add for Range {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }
}

impl Mul for Range {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.low * other.low, self.high * other.high)
    }
}

impl Mul<f64> for Range {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * Self::exactly(factor)
    }
}

impl Sum for Range {
    fn sum<I: Iterator<Item = Self>>(ranges: I) -> Self {
        ranges.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_times_has_two_digits_and_names_a_shared_unit_once() {
        for (low, high, text) in [
            (3812.0, 9949.0, "3.8–9.9 µs"),
            (284e6, 926e6, "280–930 ms"),
            (640.0, 999.0, "640 ns–1.0 µs"),
            (0.0, 12_300.0, "0–12 µs"),
            (5.01, 5.02, "5.0 ns"),
        ] {
            assert_eq!(Range::new(low, high).as_time(), text);
        }
    }
}
