//! What a comparison found.

use sgx_bench_record::{Measurement, Record};

#[derive(Debug)]
pub struct Comparison<'a> {
    pub old: &'a Record,
    pub new: &'a Record,
    pub fail_over_percent: f64,
    pub rows: Vec<Row<'a>>,
    /// The ids that only the new record has.
    pub added: Vec<&'a str>,
    pub missing: Vec<&'a str>,
    /// Whether times were judged although other work shared the core throughout one of the runs.
    pub had_neighbour: bool,
    /// Why no time was judged.
    pub times_left_out: Option<TimesLeftOut>,
}

/// One quantity of a benchmark, in the old record and in the new.
#[derive(Debug)]
pub struct Row<'a> {
    pub old: Option<&'a Measurement>,
    pub new: &'a Measurement,
    pub quantity: Quantity,
    /// It is `None` for a count that rose from 0, and where a figure is missing.
    pub change_percent: Option<f64>,
    /// Whether a record had too few rounds, so that a fixed deviation stood for the noise.
    pub lacks_rounds: bool,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// The paired ratio to the baseline.
    Ratio,
    /// The time, relative to the control's.
    Time,
    Ocalls,
    /// The bytes that are copied across the boundary, in both directions.
    Bytes,
    Faults,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Slower,
    Faster,
    /// The change is within the threshold.
    Steady,
    /// The change is beyond the threshold, and noise can explain it.
    Noise,
    /// The two figures mean different things.
    NotComparable,
    NotGated,
    NowFails,
    StillFails,
    NowSkipped,
    NowRuns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimesLeftOut {
    /// There is no user's code, or it is the same in both records.
    NotAsked,
    OtherMachine,
    NoControl,
}

impl Verdict {
    pub fn is_judged(self) -> bool {
        matches!(
            self,
            Self::Slower | Self::Faster | Self::Steady | Self::Noise
        )
    }
}

impl Comparison<'_> {
    /// Whether the gate fails: a benchmark got slower beyond both the threshold and the noise, or now
    /// fails, or the new record is incomplete.
    pub fn has_findings(&self) -> bool {
        let fails = |row: &Row| matches!(row.verdict, Verdict::Slower | Verdict::NowFails);
        !self.new.complete || self.rows.iter().any(fails)
    }
}
