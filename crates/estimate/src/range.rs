//! A quantity that is only known to lie between two values.

use std::iter::Sum;
use std::ops::{Add, Mul};

use serde::Deserialize;

/// Neither end is negative, so the ends of a product are the products of the ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    pub const ZERO: Self = Self::exactly(0.0);
    pub const ONE: Self = Self::exactly(1.0);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub const fn exactly(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn middle(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// What may be left when `other` is taken away. It is never negative.
    pub fn less(self, other: Self) -> Self {
        Self::new(
            (self.low - other.high).max(0.0),
            (self.high - other.low).max(0.0),
        )
    }
}

impl From<f64> for Range {
    fn from(value: f64) -> Self {
        Self::exactly(value)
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
