//! How far two runs of one build may differ. Every constant of the gate is here.

use sgx_bench_record::Ratio;

/// The share of comparisons of one build that may raise an alarm, over all their ratios together.
const FALSE_ALARMS: f64 = 0.05;

/// The standard errors between a ratio and either end of its 95% interval.
const INTERVAL_ERRORS: f64 = 1.96;

/// What one benchmark's ratio is exposed to between two runs.
pub(super) struct Noise {
    pub between_processes: f64,
    /// The factor by which the twin's time has changed, beyond the control's.
    pub own_drift: f64,
    /// How many ratios the comparison looks at.
    pub judged: usize,
}

impl Noise {
    pub fn explains(&self, old: Ratio, new: Ratio) -> bool {
        // A neighbour on the same core slows the work but not the transition, whose share then shrinks.
        let overhead = (old.value - 1.0).max(0.0);
        let shift = ((old.value - overhead + overhead / self.own_drift) / old.value).ln();
        let (lower, higher, shift) = if new.value > old.value {
            (old, new, shift)
        } else {
            (new, old, -shift)
        };
        // A median's interval is lopsided, so each ratio gives the half that faces the other.
        let halves = (lower.high / lower.value)
            .ln()
            .hypot((higher.value / higher.low).ln());
        let deviation = (halves / INTERVAL_ERRORS).hypot(self.between_processes);
        // Bonferroni's correction: it holds however the ratios depend on each other.
        let deviations = normal_quantile(FALSE_ALARMS / self.judged.max(1) as f64);
        (higher.value / lower.value).ln() <= deviations * deviation + shift.max(0.0)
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
