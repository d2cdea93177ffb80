//! Decides whether a resource of the host process leaks.

use super::blocks::{median, parts, sorted};
use super::judge::MIN_ROUNDS;

/// A leak raises the median of each of this many parts of a run above that of the part before.
const PARTS: usize = 5;

/// The growth must be this many times the typical step between two readings.
const NOISE_FACTOR: f64 = 5.0;

/// The growth in each round, if the readings keep rising and gain at least `least_growth` after
/// the first part. That part is left out because caches and allocators are still filling.
pub(super) fn growth_per_round(readings: &[(usize, u64)], least_growth: f64) -> Option<f64> {
    if readings.len() < MIN_ROUNDS {
        return None;
    }
    let parts: [(f64, f64); PARTS] = parts(readings).map(|part| {
        let rounds = sorted(part.iter().map(|&(round, _)| round as f64));
        let levels = sorted(part.iter().map(|&(_, reading)| reading as f64));
        (median(&rounds), median(&levels))
    });
    let step = |pair: &[(usize, u64)]| pair[0].1.abs_diff(pair[1].1) as f64;
    let noise = median(&sorted(readings.windows(2).map(step)));
    let [_, (first_round, first), .., (last_round, last)] = parts;
    let growth = last - first;
    // Growth that levels off is warm-up: the last step must be a fair share of the whole.
    let continues = (last - parts[PARTS - 2].1) * 10.0 >= growth;
    let leaks = parts.is_sorted_by(|a, b| a.1 < b.1)
        && continues
        && growth >= least_growth.max(NOISE_FACTOR * noise);
    leaks.then(|| growth / (last_round - first_round))
}
