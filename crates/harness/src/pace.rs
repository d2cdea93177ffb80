//! How many rounds a benchmark gets, and how long each measures it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::benchmark::Benchmark;
use crate::case::Effort;
use crate::results::Row;
use crate::stats::FEWEST_RATIOS;
use crate::trial::LONG;

/// About what it takes to open a side, size its blocks and close it, beyond what its own work takes.
const OVERHEAD: Duration = Duration::from_millis(5);

/// The times are for one benchmark, and are divided among the rounds.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub quick: bool,
    pub rounds: u32,
    /// With one, a benchmark that is costly or has taken this long stops once it has an interval.
    pub budget: Option<Duration>,
    pub warm_up: Duration,
    pub measuring: Duration,
}

/// What one round spends on one pair. A part without time is left out, except for measuring.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub warm_up: Duration,
    pub measuring: Duration,
    /// For each side.
    pub tails: Duration,
    pub store_bypass: Duration,
}

impl Pace {
    pub fn new(quick: bool) -> Self {
        let measuring = Duration::from_millis(if quick { 80 } else { 450 });
        Self {
            quick,
            rounds: 10,
            budget: quick.then_some(Duration::from_secs(10)),
            warm_up: measuring / 12,
            measuring,
        }
    }

    /// `round` counts from 0.
    pub(crate) fn plan(&self, benchmark: &Benchmark, round: u32) -> Plan {
        let (trial, measuring) = (&benchmark.case.trial, self.measuring / self.rounds);
        let weight = if benchmark.case.effort == Effort::Precise {
            1.5
        } else {
            1.0
        };
        // It only feeds an estimate, so every second round will do, and for long work the first.
        let due = round == 0 || (round.is_multiple_of(2) && trial.unit_length() < LONG);
        let store_bypass = trial.store_bypass && due;
        Plan {
            warm_up: (self.warm_up / self.rounds).mul_f64(weight),
            measuring: measuring.mul_f64(weight),
            tails: measuring / 4 * u32::from(trial.tails),
            store_bypass: measuring / 3 * u32::from(store_bypass),
        }
    }

    /// For the pairing with another variant.
    pub(crate) fn versus_plan(&self) -> Plan {
        Plan {
            warm_up: self.warm_up / (2 * self.rounds),
            ..Plan::only(self.measuring / (2 * self.rounds))
        }
    }

    /// Whether a benchmark gets another round, after so many that took so long.
    pub fn goes_on(&self, benchmark: &Benchmark, rounds: u32, spent: Duration) -> bool {
        let is_over = |budget| spent > budget || benchmark.case.effort == Effort::Costly;
        rounds < self.rounds
            && !(self.budget.is_some_and(is_over) && rounds as usize >= FEWEST_RATIOS)
    }

    /// How many more it gets if each has this length.
    pub(crate) fn rounds_left(&self, row: &Row, length: Duration) -> u32 {
        let done = row.samples.len() as u32;
        if self.budget.is_none() {
            return self.rounds - done;
        }
        let goes_on =
            |more: &u32| self.goes_on(&row.benchmark, done + more, row.spent + length * *more);
        (0..).take_while(goes_on).count() as u32
    }
}

impl Plan {
    pub fn only(measuring: Duration) -> Self {
        Self {
            measuring,
            ..Self::default()
        }
    }

    /// How long it is expected to take with these sides.
    pub(crate) fn length(&self, sides: &[&Benchmark]) -> Duration {
        let trial = &sides[0].case.trial;
        let (lengths, unit) = (trial.lengths.unwrap_or_default(), trial.unit_length());
        let (warming, units) = match unit >= LONG {
            true => (u32::from(lengths.starts_slowly()), 1),
            false => (2, 2),
        };
        let start = OVERHEAD + lengths.set_up + lengths.first_operation.max(unit) * warming;
        let store_bypass = match self.store_bypass.is_zero() {
            true => Duration::ZERO,
            false => self.store_bypass.max(unit * 2 * units),
        };
        let count = sides.len() as u32;
        let measuring = (self.warm_up + self.measuring).max(unit * count * units);
        (start + self.tails) * count + measuring + store_bypass
    }
}
