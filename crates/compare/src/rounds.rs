//! The rounds of one benchmark in one record, as the gate looks at them.

use crate::constants::{DRIFT_PER_SPREAD, FEWEST_ROUNDS};
use crate::permutation;

/// More rounds than this are taken as the medians of as many stretches, which keeps the test fast.
const MOST_ROUNDS: usize = 20;

/// The logarithms of the rounds' figures, in rising order.
#[derive(Clone, Debug)]
pub struct Rounds(Vec<f64>);

impl Rounds {
    /// It is `None` if there are too few.
    pub fn new(figures: impl Iterator<Item = f64>) -> Option<Self> {
        let all: Vec<f64> = figures.map(f64::ln).collect();
        let count = all.len().min(MOST_ROUNDS);
        let stretch =
            |index: usize| &all[index * all.len() / count..(index + 1) * all.len() / count];
        let medians: Vec<f64> = (0..count)
            .map(|index| median(&sorted(stretch(index))))
            .collect();
        (count >= FEWEST_ROUNDS).then(|| Self(sorted(&medians)))
    }

    fn interquartile_range(&self) -> f64 {
        let quarter = self.0.len() / 4;
        self.0[self.0.len() - 1 - quarter] - self.0[quarter]
    }

    /// The largest change of the median that any dealing of these rounds to two records would give.
    pub fn largest_change(&self, other: &Self) -> f64 {
        let pool = sorted(&[self.0.as_slice(), &other.0].concat());
        let change = |count: usize| median(&pool[count..]) - median(&pool[..count]);
        change(self.0.len()).max(change(other.0.len()))
    }

    /// By how much the lowest of these rounds lies above the median of `lower`.
    pub fn least_excess(&self, lower: &Self) -> f64 {
        self.0[0] - median(&lower.0)
    }

    /// Whether these rounds lie above `lower` by more than `drift`, at the significance `level`.
    pub fn exceed(&self, lower: &Self, drift: f64, level: f64) -> bool {
        let spread = self.interquartile_range().max(lower.interquartile_range());
        let margin = drift + DRIFT_PER_SPREAD * spread;
        let higher: Vec<f64> = self.0.iter().map(|value| value - margin).collect();
        // Six rounds against six cannot reach a level below 1 in 924, which a whole suite can ask for.
        // A gap of the margin between all old and all new rounds is rarer than that, and always counts.
        let is_gap = lower.0.iter().all(|value| *value < higher[0]);
        is_gap || permutation::chance(&lower.0, &higher) <= level
    }
}

fn sorted(values: &[f64]) -> Vec<f64> {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}
