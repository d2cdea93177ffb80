//! The histogram of a series' values.

use super::blocks::sorted;
use super::series::Series;

/// A range of values, and how many rounds fell in it.
#[derive(Clone, Copy, Debug, PartialEq)]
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

        // A whole number of the timer's ticks to a bin, or some bins would hold more than others.
        let steps = body.windows(2).map(|pair| pair[1] - pair[0]);
        let tick = steps
            .filter(|&step| step > 0.0)
            .reduce(f64::min)
            .unwrap_or(0.0);
        let mut bins = Vec::new();
        if tick == 0.0 {
            bins.push(Bin {
                low,
                high,
                count: body.len(),
                outliers: false,
            });
        } else {
            let most = most.max(1);
            let width = ((((high - low) / tick).round() + 1.0) / most as f64).ceil() * tick;
            let index = |value: f64| (((value - low + tick / 2.0) / width) as usize).min(most - 1);
            let edge = |index: usize| low + index as f64 * width;
            bins.extend((0..=index(high)).map(|i| Bin {
                low: edge(i),
                high: edge(i + 1),
                count: 0,
                outliers: false,
            }));
            body.iter().for_each(|&value| bins[index(value)].count += 1);
        }
        if first > 0 {
            bins.insert(
                0,
                Bin {
                    low: min,
                    high: low,
                    count: first,
                    outliers: true,
                },
            );
        }
        if end < values.len() {
            bins.push(Bin {
                low: values[end],
                high: max,
                count: values.len() - end,
                outliers: true,
            });
        }
        bins
    }
}
