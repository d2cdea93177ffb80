//! Two variants of one workload, such as two libraries, paired with each other in one runtime.

use sgx_bench_record::{Measurement, Ratio, Record, Role};

use crate::labels::CONTROL_TOLERANCE;
use crate::units;

pub struct Pairing<'a> {
    pub result: &'a Measurement,
    pub variant: &'a str,
    pub other_variant: &'a str,
    /// The time of `variant` over that of `other_variant`.
    pub ratio: Ratio,
}

impl<'a> Pairing<'a> {
    pub fn of(result: &'a Measurement) -> Option<Self> {
        let versus = result.pairing.versus.as_ref()?;
        Some(Self {
            result,
            variant: result.benchmark.variant.as_deref()?,
            other_variant: &versus.variant,
            ratio: versus.ratio,
        })
    }

    /// The readable id without the variant.
    pub fn name(&self) -> String {
        let variant = format!("/{}/", self.variant);
        units::readable_id(self.result).replacen(&variant, "/", 1)
    }

    /// The faster variant and by what factor, if the whole interval is beyond the control's tolerance.
    pub fn faster(&self) -> Option<(&'a str, f64)> {
        if self.ratio.high < 1.0 - CONTROL_TOLERANCE {
            Some((self.variant, 1.0 / self.ratio.value))
        } else if self.ratio.low > 1.0 + CONTROL_TOLERANCE {
            Some((self.other_variant, self.ratio.value))
        } else {
            None
        }
    }
}

/// Every pairing of a record. A sweep of batch sizes is left out, because it repeats another benchmark.
pub(crate) fn pairings(record: &Record) -> impl Iterator<Item = Pairing<'_>> {
    record
        .measured()
        .filter(|result| result.role() != Role::BatchSweep)
        .filter_map(Pairing::of)
}
