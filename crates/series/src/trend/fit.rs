//! Fits a ramp to the logarithms of the block levels: flat, then straight, then flat.
//!
//! The ramp spans the whole run unless a shorter one fits far better. A line alone would report a
//! 2% step in the middle as a change of 3%.

use serde::Serialize;

use super::blocks::{BLOCKS, mean};

/// Student's t for 2 to 18 degrees of freedom, at 97.5%: the ends of a 95% interval.
const T_LINE: [f64; 17] = [
    4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145,
    2.131, 2.120, 2.110, 2.101,
];
/// The same at 99.9%, which corrects for choosing the best of many ramps.
const T_RAMP: [f64; 17] = [
    22.327, 10.215, 7.173, 5.893, 5.208, 4.785, 4.501, 4.297, 4.144, 4.025, 3.930, 3.852, 3.787,
    3.733, 3.686, 3.646, 3.610,
];
/// The places where a ramp may begin or end: fine enough for a step inside a block.
const GRID: usize = 3 * BLOCKS;
/// A ramp may not lie wholly within this many places of either end of the run.
const MARGIN: usize = GRID / 10;
/// A shorter ramp must leave at most this share of the line's squared error.
const RAMP_ERROR_SHARE: f64 = 0.55;
/// A ramp must also show without the blocks that hold this many rounds at either end of the run.
const END_ROUNDS: usize = 15;

/// The change from the start of a series to its end. Above 0 is slower.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The estimate, in percent of the start.
    pub percent: f64,
    /// The lower end of its 95% interval.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

/// Places are shares of the run, from 0 to 1. Levels are logarithms.
#[derive(Clone, Copy)]
pub(super) struct Ramp {
    pub from: f64,
    pub to: f64,
}

pub(super) struct Fit {
    pub ramp: Ramp,
    start: f64,
    pub rise: f64,
    residuals: Vec<f64>,
    squared_error: f64,
    /// The sum of squares of the ramp's heights about their mean.
    leverage: f64,
}

pub(super) fn centre_of(block: usize) -> f64 {
    (block as f64 + 0.5) / BLOCKS as f64
}

impl Ramp {
    const LINE: Self = Self { from: 0.0, to: 1.0 };

    fn height(self, place: f64) -> f64 {
        ((place - self.from) / (self.to - self.from)).clamp(0.0, 1.0)
    }

    fn shorter() -> impl Iterator<Item = Self> {
        let place = |index: usize| index as f64 / GRID as f64;
        (0..=GRID - MARGIN).flat_map(move |from| {
            (MARGIN.max(from + 1)..=GRID).map(move |to| Self {
                from: place(from),
                to: place(to),
            })
        })
    }

    /// Least squares over the levels of the blocks from `first_block` on.
    fn fit(self, levels: &[f64], first_block: usize) -> Fit {
        let blocks = first_block..first_block + levels.len();
        let heights: Vec<_> = blocks.map(|block| self.height(centre_of(block))).collect();
        let (mean_x, mean_y) = (mean(&heights), mean(levels));
        let points = || heights.iter().zip(levels);
        let leverage: f64 = heights.iter().map(|x| (x - mean_x).powi(2)).sum();
        let products: f64 = points().map(|(x, y)| (x - mean_x) * (y - mean_y)).sum();
        let rise = products / leverage;
        let start = mean_y - rise * mean_x;
        let residuals: Vec<f64> = points().map(|(x, y)| y - start - rise * x).collect();
        let squared_error = residuals.iter().map(|residual| residual * residual).sum();
        Fit {
            ramp: self,
            start,
            rise,
            residuals,
            squared_error,
            leverage,
        }
    }
}

impl Fit {
    /// The better fit to the levels of a series of `rounds`, and the half-width of the interval of its rise.
    pub fn best(levels: &[f64; BLOCKS], rounds: usize) -> (Self, f64) {
        let line = Ramp::LINE.fit(levels, 0);
        let line_margin = line.margin(&T_LINE);
        let ramp = Ramp::shorter()
            .map(|ramp| ramp.fit(levels, 0))
            .min_by(|a, b| a.squared_error.total_cmp(&b.squared_error))
            .filter(|fit| fit.squared_error < RAMP_ERROR_SHARE * line.squared_error)
            .filter(|fit| fit.holds_without_the_ends(levels, rounds))
            .map(|fit| (fit.margin(&T_RAMP), fit));
        match ramp {
            Some((margin, fit)) if margin < line_margin => (fit, margin),
            _ => (line, line_margin),
        }
    }

    /// One disturbance at an end of the run must not count as a ramp.
    fn holds_without_the_ends(&self, levels: &[f64; BLOCKS], rounds: usize) -> bool {
        let end = (END_ROUNDS * BLOCKS).div_ceil(rounds);
        let inner = self.ramp.fit(&levels[end..BLOCKS - end], end);
        inner.rise * self.rise.signum() > inner.margin(&T_LINE)
    }

    fn margin(&self, t_by_freedom: &[f64; 17]) -> f64 {
        let count = self.residuals.len() as f64;
        let variance = self.squared_error / (count - 2.0);
        // Correlation between neighbours reduces the effective number of blocks.
        let correlation = self.correlation();
        let independent = (count * (1.0 - correlation) / (1.0 + correlation)).max(4.0);
        let t = t_by_freedom[independent.round() as usize - 4];
        t * (variance / self.leverage * count / independent).sqrt()
    }

    /// The correlation between the residuals of neighbouring blocks, from 0 to 1.
    pub fn correlation(&self) -> f64 {
        let count = self.residuals.len() as f64;
        let neighbours = self.residuals.windows(2);
        let lagged: f64 = neighbours.map(|pair| pair[0] * pair[1]).sum();
        let measured = lagged / self.squared_error.max(f64::MIN_POSITIVE);
        // Fitting a line takes about this much correlation out of so few residuals.
        (measured + (2.0 + 4.0 * measured) / count).clamp(0.0, 1.0)
    }

    pub fn value_at(&self, place: f64) -> f64 {
        (self.start + self.rise * self.ramp.height(place)).exp()
    }

    pub fn change(&self, margin: f64) -> Change {
        let percent = |rise: f64| (rise.exp_m1() * 100.0).min(f64::MAX);
        Change {
            percent: percent(self.rise),
            low: percent(self.rise - margin),
            high: percent(self.rise + margin),
        }
    }
}
