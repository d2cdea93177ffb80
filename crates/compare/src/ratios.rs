//! The change in a benchmark's paired ratio.

use sgx_bench_record::{Measurement, Ratio};

use crate::constants::RATIO_DRIFT;
use crate::noise::{Change, Noise, fixed_deviation};
use crate::rounds::Rounds;

/// The standard errors between a ratio and either end of its 95% interval.
const INTERVAL_ERRORS: f64 = 1.96;

/// `controls` are the control's old and new results. It is `None` unless both results have a ratio.
pub fn change(
    old: &Measurement,
    new: &Measurement,
    controls: Option<(&Measurement, &Measurement)>,
) -> Option<Change> {
    let (before, after) = (old.pairing.ratio?, new.pairing.ratio?);
    let rounds = |result: &Measurement| {
        Rounds::new(result.times.rounds.iter().filter_map(|round| round.ratio))
    };
    let noise = match rounds(old).zip(rounds(new)) {
        Some((old, new)) => Noise::Rounds {
            old,
            new,
            neighbour: None,
            drift: RATIO_DRIFT,
        },
        None => Noise::Deviation(standard_error(before, after).hypot(fixed_deviation(old, new))),
    };

    // A neighbour on the same core slows the work but not the transition, whose share then shrinks.
    let baseline_drift = |(old, new): (&Measurement, &Measurement)| {
        Some(new.pairing.twin_median_ns? / old.pairing.twin_median_ns?)
    };
    let own_drift = baseline_drift((old, new))
        .zip(controls.and_then(baseline_drift))
        .map_or(1.0, |(baseline, machine)| baseline / machine);
    let overhead = (before.value - 1.0).max(0.0);
    Some(Change {
        factor: after.value / before.value,
        explained: ((before.value - overhead + overhead / own_drift) / before.value).ln(),
        noise,
    })
}

/// The standard error of the change, as the two intervals give it.
fn standard_error(old: Ratio, new: Ratio) -> f64 {
    let (lower, higher) = if new.value > old.value {
        (old, new)
    } else {
        (new, old)
    };
    // A median's interval is lopsided, so each ratio gives the half that faces the other.
    let halves = (lower.high / lower.value)
        .ln()
        .hypot((higher.value / higher.low).ln());
    halves / INTERVAL_ERRORS
}
