//! One round of a comparison, and the limit that it is held to.

use anyhow::Result;

/// One round: the suite's nanoseconds, and those that they are held against.
#[derive(Clone, Copy)]
pub struct Round {
    pub ours_ns: f64,
    pub theirs_ns: f64,
    pub ratio: f64,
}

impl Round {
    /// Measures the two in the order given, which alternates from round to round.
    pub fn of(
        ours_first: bool,
        ours: impl Fn() -> Result<f64>,
        theirs: impl Fn() -> Result<f64>,
    ) -> Result<Self> {
        let early = ours_first.then(&ours).transpose()?;
        let theirs_ns = theirs()?;
        let ours_ns = early.map_or_else(ours, Ok)?;
        Ok(Self {
            ours_ns,
            theirs_ns,
            ratio: ours_ns / theirs_ns,
        })
    }
}

#[derive(Clone, Copy)]
pub enum Limit {
    WithinPercent(f64),
    AtMostTimes(f64),
    AtMostNsMore(f64),
    /// Within so many microseconds or so many percent.
    WithinEither(f64, f64),
}

impl Limit {
    pub fn holds(self, round: Round) -> bool {
        let more_ns = round.ours_ns - round.theirs_ns;
        match self {
            Self::WithinPercent(percent) => (round.ratio - 1.0).abs() <= percent / 100.0,
            Self::AtMostTimes(times) => round.ratio <= times,
            Self::AtMostNsMore(ns) => more_ns <= ns,
            Self::WithinEither(us, percent) => {
                more_ns.abs() <= us * 1e3 || Self::WithinPercent(percent).holds(round)
            }
        }
    }

    pub fn text(self) -> String {
        match self {
            Self::WithinPercent(percent) => format!("±{percent}%"),
            Self::AtMostTimes(times) => format!("≤ {times}×"),
            Self::AtMostNsMore(ns) => format!("≤ +{ns} ns"),
            Self::WithinEither(us, percent) => format!("{us} µs/{percent}%"),
        }
    }
}
