//! Reduces a series to the levels of a few long blocks, which outliers barely move and which are
//! nearly independent even when neighbouring rounds are not.

pub(super) const BLOCKS: usize = 20;

/// How far from its block's median a value may count, in median absolute deviations: 2.5 standard
/// deviations of normal noise.
const CLIP_DEVIATIONS: f64 = 3.7;

pub(super) struct Blocks {
    /// Clipped means, which follow the typical round.
    pub levels: [f64; BLOCKS],
    /// Plain means, which also follow the slowest rounds.
    pub means: [f64; BLOCKS],
    /// The noise is too small to move values across the timer's ticks, so that averaging cannot
    /// see between two ticks.
    pub quantised: bool,
}

impl Blocks {
    /// Needs at least [`BLOCKS`] values.
    pub fn of(values: &[f64]) -> Self {
        let sorted_blocks: [Vec<f64>; BLOCKS] = parts(values).map(|part| sorted(part.to_vec()));
        // Without the tails, so that the distance to an outlier is not taken for a tick.
        let body = |block: &Vec<f64>| {
            smallest_step(&block[block.len() / 20..block.len() - block.len() / 20])
        };
        let tick = sorted_blocks.iter().filter_map(body).reduce(f64::min);
        let means = sorted_blocks.each_ref().map(|block| mean(block));
        let mut quantised_blocks = 0;
        // A clipped mean, since a median moves only in whole ticks of a coarse timer.
        let levels = sorted_blocks.map(|mut block| {
            let centre = median(&block);
            let deviation = median(&sorted(block.iter().map(|value| (value - centre).abs())));
            let reach = (CLIP_DEVIATIONS * deviation).max(1.5 * tick.unwrap_or(0.0));
            let offset = |value: &f64| (value - centre).clamp(-reach, reach);
            let level = centre + mean(&Vec::from_iter(block.iter().map(offset)));
            block.retain(|value| (value - centre).abs() <= reach);
            block.dedup();
            quantised_blocks += usize::from(block.len() <= 2);
            level
        });
        Self {
            levels,
            means,
            quantised: quantised_blocks * 4 > BLOCKS * 3,
        }
    }
}

/// Consecutive parts of nearly equal length.
pub(super) fn parts<T, const N: usize>(values: &[T]) -> [&[T]; N] {
    std::array::from_fn(|index| &values[index * values.len() / N..(index + 1) * values.len() / N])
}

/// The smallest difference between two values that differ.
pub(super) fn smallest_step(sorted: &[f64]) -> Option<f64> {
    let steps = sorted.windows(2).map(|pair| pair[1] - pair[0]);
    steps.filter(|&step| step > 0.0).reduce(f64::min)
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(super) fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values
}

pub(super) fn median(sorted: &[f64]) -> f64 {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}
