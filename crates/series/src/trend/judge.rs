//! Turns the change of a series into a verdict.

use std::fmt;

use super::blocks::{BLOCKS, Blocks, median, sorted};
use super::fit::{Change, Fit};

/// The least slowdown that counts as creep.
pub const CREEP_PERCENT: f64 = 1.0;

/// The fewest rounds of one benchmark for which there is a verdict. Fewer are inconclusive.
pub const MIN_ROUNDS: usize = 5 * BLOCKS;

/// The mean is a second test of the same series, and its noise is skewed. To keep false alarms rare,
/// its rise must exceed its 95% margin by this factor.
const MEAN_MARGIN_FACTOR: f64 = 1.5;

/// A series whose mean rises this much is not called stable, even if a few rounds explain the rise.
const MEAN_DOUBT_PERCENT: f64 = 3.0;

/// A short series sees too little of a slow fluctuation to show its full size. With this many rounds,
/// fully correlated blocks double the margin, and with fewer they widen it more.
const SHORT_ROUNDS: f64 = 300.0;

/// Ordered from best to worst. Displayed in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The typical round's whole interval lies below [`CREEP_PERCENT`], and the mean shows no rise.
    /// A speed-up is stable too.
    Stable,
    /// The series supports neither of the others.
    #[default]
    Inconclusive,
    /// The typical round or the mean clearly rises by at least [`CREEP_PERCENT`], or a resource leaks.
    Creep,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Stable => "stable",
            Self::Inconclusive => "inconclusive",
            Self::Creep => "creep",
        })
    }
}

/// The verdict on one series. Points are `(round, value)`, with rounds counted from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgement {
    /// The verdict.
    pub verdict: Verdict,
    /// Why, as a phrase.
    pub reason: String,
    /// Whichever of the next two changes decided the verdict. `None` with too few rounds, or times
    /// too short for their timer.
    pub change: Option<Change>,
    /// The change of the typical round, on which outliers have little effect.
    pub typical_change: Option<Change>,
    /// The change of the mean of all rounds, which includes the slowest.
    pub mean_change: Option<Change>,
    /// The fitted curve, as points to join. Empty without a change.
    pub fit: Vec<(f64, f64)>,
}

impl Judgement {
    /// Judges times that are finite and not negative, and were rounded to `tick` (0 if not).
    pub fn of(values: &[f64], tick: f64) -> Self {
        let count = values.len();
        if count < MIN_ROUNDS {
            let reason = format!("too few rounds: {count}, and a verdict needs {MIN_ROUNDS}");
            return Self::none(reason);
        }
        let blocks = Blocks::of(values);
        let mut all = blocks.levels.iter().chain(&blocks.means);
        if !all.all(|level| level.is_normal() && *level > 0.0) {
            return Self::none("the times are too short for their timer, which reads 0".into());
        }
        let tick = if blocks.quantised { tick } else { 0.0 };
        let typical = Estimate::of(blocks.levels, count, tick);
        let mean = Estimate::of(blocks.means, count, tick);
        let by_typical = typical.judge_as_typical();
        let ((verdict, reason), Estimate { fit, change, .. }) = match mean.judge_as_mean() {
            Some(by_mean) if by_mean.0 > by_typical.0 => (by_mean, &mean),
            _ => (by_typical, &typical),
        };

        // The fit is straight in logarithms, so a curve in values.
        let steps = (0..=BLOCKS).map(|step| step as f64 / BLOCKS as f64);
        let mut places = sorted(steps.chain([fit.ramp.from, fit.ramp.to]));
        places.dedup();
        let point = |place: f64| (place * (count - 1) as f64, fit.value_at(place));
        Self {
            verdict,
            reason,
            change: Some(*change),
            typical_change: Some(typical.change),
            mean_change: Some(mean.change),
            fit: places.into_iter().map(point).collect(),
        }
    }

    fn none(reason: String) -> Self {
        Self {
            reason,
            ..Self::default()
        }
    }
}

/// The fitted change of one statistic of the blocks.
struct Estimate {
    levels: [f64; BLOCKS],
    fit: Fit,
    /// The parts of the interval's half-width that come from noise and from the timer, as logarithms.
    noise_margin: f64,
    tick_margin: f64,
    change: Change,
}

impl Estimate {
    fn of(levels: [f64; BLOCKS], rounds: usize, tick: f64) -> Self {
        let (fit, margin) = Fit::best(&levels.map(f64::ln), rounds);
        let noise_margin = margin * (1.0 + fit.correlation() * SHORT_ROUNDS / rounds as f64);
        let shortest = fit.value_at(0.0).min(fit.value_at(1.0));
        // Either end may be off by half a tick.
        let tick_margin = (tick / (shortest - tick.min(shortest) / 2.0)).ln_1p();
        let change = fit.change(noise_margin + tick_margin);
        Self {
            levels,
            fit,
            noise_margin,
            tick_margin,
            change,
        }
    }

    fn clearly_creeps(&self, margin_factor: f64) -> bool {
        let margin = margin_factor * self.noise_margin + self.tick_margin;
        self.change.percent >= CREEP_PERCENT && self.fit.rise > margin
    }

    fn judge_as_typical(&self) -> (Verdict, String) {
        if self.clearly_creeps(1.0) {
            let reason = format!(
                "the end is clearly slower than the start, by an estimated {CREEP_PERCENT}% or more"
            );
            (Verdict::Creep, reason)
        } else if self.change.high >= CREEP_PERCENT {
            let cause = match self.tick_margin > self.noise_margin {
                true => "the timer is too coarse",
                false => "the series is too short or too noisy",
            };
            let reason = format!("{cause} to show or rule out a slowdown of {CREEP_PERCENT}%");
            (Verdict::Inconclusive, reason)
        } else if self.ends_high() {
            let reason = "the last rounds are slower; run longer to see whether that lasts";
            (Verdict::Inconclusive, reason.into())
        } else {
            let reason = format!(
                "the typical round slows by less than {CREEP_PERCENT}%, and the mean shows no clear rise"
            );
            (Verdict::Stable, reason)
        }
    }

    /// `None` if the mean gives no reason for concern.
    fn judge_as_mean(&self) -> Option<(Verdict, String)> {
        if self.clearly_creeps(MEAN_MARGIN_FACTOR) {
            let reason = "the mean of all rounds, including the slowest, clearly rises";
            Some((Verdict::Creep, reason.into()))
        } else if self.clearly_creeps(1.0) || self.change.percent >= MEAN_DOUBT_PERCENT {
            let reason =
                "slow rounds raise the mean towards the end; run longer to see whether that lasts";
            Some((Verdict::Inconclusive, reason.into()))
        } else {
            None
        }
    }

    /// Whether the last block stands out above those before it, as creep that has just begun does.
    fn ends_high(&self) -> bool {
        let earlier = sorted(self.levels[BLOCKS / 2..BLOCKS - 1].iter().copied());
        (self.levels[BLOCKS - 1] / median(&earlier) - 1.0) * 100.0 >= CREEP_PERCENT
    }
}
