//! What a comparison found.

use sgx_bench_record::Measurement;

#[derive(Debug)]
pub struct Comparison {
    pub(super) fail_over_percent: f64,
    pub(super) new_is_complete: bool,
    pub(super) rows: Vec<Row>,
    pub(super) added: Vec<String>,
    pub(super) missing: Vec<String>,
    pub(super) setup_differences: Vec<String>,
    pub(super) remarks: Vec<String>,
}

/// One quantity of a benchmark, in the old record and in the new.
#[derive(Debug)]
pub(super) struct Row {
    pub old: Option<Measurement>,
    pub new: Measurement,
    pub quantity: Quantity,
    pub change_percent: Option<f64>,
    /// Whether the noise was taken from rounds.
    pub has_rounds: bool,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantity {
    /// The paired ratio to the baseline.
    Ratio,
    /// The time, relative to the control's.
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Slower,
    Faster,
    /// The change is within the threshold.
    Steady,
    /// The change is beyond the threshold, and noise can explain it.
    Noise,
    NotGated,
    NowFails,
    StillFails,
    NowSkipped,
    NowRuns,
}

impl Verdict {
    pub fn is_judged(self) -> bool {
        matches!(
            self,
            Self::Slower | Self::Faster | Self::Steady | Self::Noise
        )
    }
}

impl Comparison {
    /// Whether the gate fails: a benchmark got slower beyond both the threshold and the noise, or now
    /// fails, or the new record is incomplete.
    pub fn has_findings(&self) -> bool {
        let fails = |row: &Row| matches!(row.verdict, Verdict::Slower | Verdict::NowFails);
        !self.new_is_complete || self.rows.iter().any(fails)
    }
}
