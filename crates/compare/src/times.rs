//! The change in a benchmark's time, relative to the control's.

use sgx_bench_record::{Measurement, Role};

use crate::constants::{TIME_DEVIATION_WITHOUT_ROUNDS, TIME_DRIFT};
use crate::noise::{Change, Noise, fixed_deviation};
use crate::rounds::Rounds;

/// An old and a new time of the same statistic: fastest rounds if both results have one, or else medians.
pub fn alike(old: &Measurement, new: &Measurement) -> Option<(f64, f64)> {
    if old.time_is_median() || new.time_is_median() {
        old.times.median_ns.zip(new.times.median_ns)
    } else {
        old.time_ns().zip(new.time_ns())
    }
}

/// The factors by which the control's time has changed.
pub struct Machine {
    best: f64,
    median: f64,
}

impl Machine {
    /// It is `None` unless both records measured the control.
    pub fn of(controls: Option<(&Measurement, &Measurement)>) -> Option<Self> {
        let (old, new) = controls?;
        let (before, after) = alike(old, new)?;
        Some(Self {
            best: after / before,
            median: new.times.median_ns? / old.times.median_ns?,
        })
    }

    pub fn change(&self, old: &Measurement, new: &Measurement) -> Option<Change> {
        if new.role() == Role::RandomTime {
            return None;
        }
        let (before, after) = alike(old, new)?;
        let rounds = |result: &Measurement, machine: f64| {
            Rounds::new(
                result
                    .times
                    .rounds
                    .iter()
                    .map(|round| round.median_ns / machine),
            )
        };
        let noise = match rounds(old, 1.0).zip(rounds(new, self.best)) {
            Some((old, new)) => Noise::Rounds {
                old,
                new,
                drift: TIME_DRIFT,
                only_rises: true,
            },
            None => {
                Noise::Deviation(TIME_DEVIATION_WITHOUT_ROUNDS.hypot(fixed_deviation(old, new)))
            }
        };
        Some(Change {
            factor: after / before / self.best,
            // A machine that is busy more of the time slows the typical round, but not the fastest.
            explained: (self.median / self.best).ln(),
            noise,
        })
    }
}
