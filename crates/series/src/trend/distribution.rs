//! The histogram of a series' values.

use serde::Serialize;

use super::blocks::{smallest_step, sorted};
use super::series::Series;

/// A range of values, and how many rounds fell in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bin {
    /// The least value of the bin.
    pub low: f64,
    /// Its end. Only the last bin may hold this value itself.
    pub high: f64,
    /// The rounds in it.
    pub count: usize,
    /// It gathers a far tail, and is not as wide as the others.
    pub outliers: bool,
}

impl Series {
    /// Every value in one of at most `most` equal bins, or in a bin of outliers at either end.
    pub fn histogram(&self, most: usize) -> Vec<Bin> {
        let values = sorted(self.values.iter().copied());
        let (Some(&min), Some(&max)) = (values.first(), values.last()) else {
            return Vec::new();
        };
        // Far outliers would squeeze all other rounds into one bin.
        let tail = values.len() / 20;
        let (low, high) = (values[tail], values[values.len() - 1 - tail]);
        let first = values.partition_point(|&value| value < low - (high - low));
        let end = values.partition_point(|&value| value <= high + (high - low));
        let body = &values[first..end];
        let (low, high) = (body[0], body[body.len() - 1]);

        let bin = |low, high, count, outliers| Bin {
            low,
            high,
            count,
            outliers,
        };
        let mut bins = vec![bin(low, high, body.len(), false)];
        if let Some(tick) = smallest_step(body) {
            // A whole number of the timer's ticks to a bin, or some bins would hold more than others.
            let most = most.max(1);
            let width = ((((high - low) / tick).round() + 1.0) / most as f64).ceil() * tick;
            let index = |value: f64| (((value - low + tick / 2.0) / width) as usize).min(most - 1);
            let edge = |index: usize| low + index as f64 * width;
            bins = Vec::from_iter((0..=index(high)).map(|i| bin(edge(i), edge(i + 1), 0, false)));
            body.iter().for_each(|&value| bins[index(value)].count += 1);
        }
        if first > 0 {
            bins.insert(0, bin(min, low, first, true));
        }
        if end < values.len() {
            bins.push(bin(values[end], max, values.len() - end, true));
        }
        bins
    }
}
