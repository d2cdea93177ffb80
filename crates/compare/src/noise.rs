//! Whether a change is more than two runs of one build can differ.

use sgx_bench_record::Measurement;

use crate::constants::{FALSE_ALARMS, PLAIN_FACTOR, RATIO_DEVIATION_WITHOUT_ROUNDS};
use crate::rounds::Rounds;

/// The change in one quantity. Margins and deviations are logarithms of factors.
pub struct Change {
    /// The new figure over the old.
    pub factor: f64,
    /// The part of the change that the state of the machine is known to explain. It is negative for a fall.
    pub explained: f64,
    pub noise: Noise,
}

pub enum Noise {
    /// `drift` is how far all the rounds of a run may move together.
    Rounds {
        old: Rounds,
        new: Rounds,
        drift: f64,
        /// For a time, which noise can only raise: what a neighbour may have added to even the fastest
        /// round. It is negative if that was in the old run.
        neighbour: Option<f64>,
    },
    /// The standard deviation of the change, where a record has too few rounds.
    Deviation(f64),
}

/// The noise between processes, which the interval of a result from one process cannot show.
pub fn fixed_deviation(old: &Measurement, new: &Measurement) -> f64 {
    let supplied = [old, new]
        .into_iter()
        .find_map(|result| result.migrated.as_ref()?.deviation);
    supplied.unwrap_or(RATIO_DEVIATION_WITHOUT_ROUNDS)
}

/// The significance that each change must reach, by Bonferroni's correction, which holds however the
/// benchmarks depend on each other.
///
/// Rounds that lie so close together that no dealing of them would pass the threshold can raise no false
/// alarm. As in Tarone's refinement, they take no share of the allowance.
pub fn level<'a>(changes: impl Iterator<Item = &'a Change>, fail_over_percent: f64) -> f64 {
    let threshold = (fail_over_percent / 100.0).ln_1p();
    let can_alarm = changes.filter(|change| match &change.noise {
        Noise::Rounds { old, new, .. } => old.largest_change(new) > threshold,
        Noise::Deviation(_) => true,
    });
    FALSE_ALARMS / can_alarm.count().max(1) as f64
}

impl Change {
    pub fn percent(&self) -> f64 {
        (self.factor - 1.0) * 100.0
    }

    pub fn has_rounds(&self) -> bool {
        matches!(self.noise, Noise::Rounds { .. })
    }

    pub fn is_noise(&self, level: f64) -> bool {
        let change = self.factor.ln();
        let explained = (self.explained * change.signum()).max(0.0);
        match &self.noise {
            Noise::Rounds {
                old,
                new,
                drift,
                neighbour,
            } => {
                let (lower, higher) = if change > 0.0 { (old, new) } else { (new, old) };
                let is_neighbour =
                    neighbour.is_some_and(|added| change.abs() <= added * change.signum() + drift);
                let is_plain = neighbour.is_some()
                    && higher.least_excess(lower) > PLAIN_FACTOR.ln() + explained;
                is_neighbour || !(is_plain || higher.exceed(lower, drift + explained, level))
            }
            Noise::Deviation(deviation) => {
                change.abs() <= normal_quantile(level) * deviation + explained
            }
        }
    }
}

/// The point that a standard normal variable exceeds with probability `tail`, for `tail` up to 0.5.
///
/// Abramowitz and Stegun, 26.2.23; the error is below 0.0005.
fn normal_quantile(tail: f64) -> f64 {
    let t = (-2.0 * tail.ln()).sqrt();
    t - (2.515517 + t * (0.802853 + t * 0.010328))
        / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_tables() {
        for (tail, point) in [
            (0.05, 1.6449),
            (0.025, 1.9600),
            (0.001, 3.0902),
            (0.0001, 3.7190),
        ] {
            assert!((normal_quantile(tail) - point).abs() < 0.0005, "{tail}");
        }
    }
}
