//! The change in what an operation does. Unlike a time, a count is the same on any machine.

use sgx_bench_record::Measurement;

use crate::constants::AVERAGE_DRIFT;
use crate::outcome::{Quantity, Row, Verdict};

/// Each count, and the least change in it for each operation that is more than a rare event.
const COUNTS: [(Quantity, f64); 3] = [
    (Quantity::Ocalls, 0.01),
    (Quantity::Bytes, 1.0),
    (Quantity::Faults, 0.01),
];

impl Quantity {
    /// It is `None` for a quantity that is no count, and where it was not counted.
    pub fn count(self, result: &Measurement) -> Option<f64> {
        match self {
            Self::Ratio | Self::Time => None,
            Self::Ocalls => result.counts.ocalls,
            Self::Bytes => Some(result.counts.bytes_in? + result.counts.bytes_out?),
            Self::Faults => result.memory.faults,
        }
    }
}

/// A row for each count that is not 0 in both results.
pub fn judge<'a>(
    old: &'a Measurement,
    new: &'a Measurement,
    fail_over_percent: f64,
) -> Vec<Row<'a>> {
    let row = |(quantity, least): (Quantity, f64)| {
        let (before, after) = (quantity.count(old)?, quantity.count(new)?);
        let (change, is_average) = (after - before, before.fract() + after.fract() > 0.0);
        let drift = if is_average {
            least.max(AVERAGE_DRIFT * before)
        } else {
            0.0
        };
        let verdict = match change.abs() {
            size if size <= before * fail_over_percent / 100.0 => Verdict::Steady,
            size if size <= drift => Verdict::Noise,
            _ if change > 0.0 => Verdict::Slower,
            _ => Verdict::Faster,
        };
        (before + after > 0.0).then_some(Row {
            old: Some(old),
            new,
            quantity,
            change_percent: (before > 0.0).then(|| change / before * 100.0),
            lacks_rounds: false,
            verdict,
        })
    };
    COUNTS.into_iter().filter_map(row).collect()
}
