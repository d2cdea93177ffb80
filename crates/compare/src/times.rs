//! The change in a benchmark's time, relative to the control's.

use sgx_bench_record::{Boundary, Measurement, Record, Role};

use crate::constants::{
    NEIGHBOUR_EXPONENT, PLAIN_FACTOR, TIME_DEVIATION_WITHOUT_ROUNDS, TIME_DRIFT,
};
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

fn empty_call(record: &Record) -> Option<&Measurement> {
    let mut natives = record
        .measured()
        .filter(|result| result.runtime.is_native());
    natives.find(|result| result.role() == Role::Boundary(Boundary::EmptyEcall))
}

/// The factors by which the control's time has changed.
pub struct Machine {
    best: f64,
    median: f64,
    /// The logarithm of what a neighbour may have added to even the fastest round: in the new run if it is
    /// positive, and in the old if negative.
    neighbour: f64,
}

impl Machine {
    /// It is `None` unless both records measured the control.
    pub fn of(old: &Record, new: &Record) -> Option<Self> {
        let (before, after) = (old.control()?, new.control()?);
        let factor = |(before, after)| alike(before, after).map(|(before, after)| after / before);
        let best = factor((before, after))?;
        let calls = empty_call(old).zip(empty_call(new)).and_then(factor);
        let change = calls.map_or(0.0, |calls| (calls / best).ln());
        Some(Self {
            best,
            median: after.times.median_ns? / before.times.median_ns?,
            neighbour: NEIGHBOUR_EXPONENT * (change - change.clamp(-TIME_DRIFT, TIME_DRIFT)),
        })
    }

    /// Whether a neighbour was there throughout one of the runs, and may explain or hide a large change.
    pub fn had_neighbour(&self) -> bool {
        self.neighbour.abs() > PLAIN_FACTOR.ln()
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
                neighbour: Some(self.neighbour),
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
