//! Turns the change of a series into a verdict.

use std::fmt;

use super::blocks::{BLOCKS, Blocks, median, sorted};
use super::fit::{Change, Fit, centre_of};

/// The least slowdown that counts as creep.
pub const CREEP_PERCENT: f64 = 1.0;

/// Fewer rounds are inconclusive.
pub const MIN_ROUNDS: usize = 5 * BLOCKS;

/// Ordered from best to worst. Displayed in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The whole interval lies below [`CREEP_PERCENT`]. A speed-up is stable too.
    Stable,
    /// The series supports neither of the others.
    Inconclusive,
    /// The change is at least [`CREEP_PERCENT`], and its interval lies above 0.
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
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    /// The verdict.
    pub verdict: Verdict,
    /// Why, as a phrase.
    pub reason: String,
    /// `None` with too few rounds, or times too short for their timer.
    pub change: Option<Change>,
    /// The level of each block of rounds, at its middle. Empty without a change.
    pub levels: Vec<(f64, f64)>,
    /// The fitted curve, as points to join. Empty without a change.
    pub fit: Vec<(f64, f64)>,
}

impl Judgement {
    /// Judges times that are finite and not negative, and were rounded to `tick` (0 if not).
    pub fn of(values: &[f64], tick: f64) -> Self {
        if values.len() < MIN_ROUNDS {
            let count = values.len();
            return Self::none(format!(
                "too few rounds: {count}, where a verdict needs {MIN_ROUNDS}"
            ));
        }
        let Blocks { levels, quantised } = Blocks::of(values);
        if !levels.iter().all(|level| level.is_normal() && *level > 0.0) {
            return Self::none("the times are too short for their timer, which reads 0".into());
        }
        let logarithms = levels.map(f64::ln);
        let (fit, margin) = Fit::best(&logarithms);
        let shortest = fit.value_at(0.0).min(fit.value_at(1.0));
        let tick_margin = if quantised {
            // Either end may be off by half a tick.
            (tick / (shortest - tick.min(shortest) / 2.0)).ln_1p()
        } else {
            0.0
        };
        let change = fit.change(margin + tick_margin);

        let (verdict, reason) = if change.low > 0.0 && change.percent >= CREEP_PERCENT {
            (
                Verdict::Creep,
                format!(
                    "the end is clearly slower than the start, by an estimated {CREEP_PERCENT}% or more"
                ),
            )
        } else if change.high >= CREEP_PERCENT {
            let cause = if tick_margin > margin {
                "the timer is too coarse"
            } else {
                "the series is too short or too noisy"
            };
            (
                Verdict::Inconclusive,
                format!("{cause} to show or rule out a slowdown of {CREEP_PERCENT}%"),
            )
        } else if ends_high(&logarithms) {
            (
                Verdict::Inconclusive,
                "the last rounds are slower; run longer to see whether that lasts".into(),
            )
        } else {
            (
                Verdict::Stable,
                format!("the interval rules out a slowdown of {CREEP_PERCENT}%"),
            )
        };

        let round_at = |place: f64| place * (values.len() - 1) as f64;
        // The fit is straight in logarithms, so a curve in values.
        let steps = (0..=BLOCKS).map(|step| step as f64 / BLOCKS as f64);
        let mut places = sorted(steps.chain([fit.ramp.from, fit.ramp.to]));
        places.dedup();
        Self {
            verdict,
            reason,
            change: Some(change),
            levels: (0..BLOCKS)
                .map(|block| (round_at(centre_of(block)), levels[block]))
                .collect(),
            fit: places
                .iter()
                .map(|&place| (round_at(place), fit.value_at(place)))
                .collect(),
        }
    }

    fn none(reason: String) -> Self {
        Self {
            verdict: Verdict::Inconclusive,
            reason,
            change: None,
            levels: Vec::new(),
            fit: Vec::new(),
        }
    }
}

/// Whether the last block stands out above those before it, as creep that has just begun does.
fn ends_high(logarithms: &[f64; BLOCKS]) -> bool {
    let earlier = sorted(logarithms[BLOCKS / 2..BLOCKS - 1].iter().copied());
    let excess = logarithms[BLOCKS - 1] - median(&earlier);
    excess.exp_m1() * 100.0 >= CREEP_PERCENT
}
