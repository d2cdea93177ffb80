//! Finds the size from which a sweep of ratios stays within a limit.

use sgx_bench_record::Ratio;

use crate::units;

/// Sizes are those measured, never interpolated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    /// Whether the ratio at the largest size is within the limit.
    pub reached: bool,
    /// The first size from which every ratio is within the limit, or else the largest size.
    pub size: u64,
    /// The measured size below `size`.
    pub smaller: Option<u64>,
    ratio: Ratio,
    limit: f64,
}

impl Crossing {
    /// It is `None` without points.
    pub fn find(points: impl IntoIterator<Item = (u64, Ratio)>, limit: f64) -> Option<Self> {
        let mut points: Vec<_> = points.into_iter().collect();
        points.sort_by_key(|(size, _)| *size);
        let within = points
            .iter()
            .rev()
            .take_while(|(_, ratio)| ratio.value <= limit)
            .count();
        let (below, from) = points.split_at(points.len().checked_sub(within.max(1))?);
        let (size, ratio) = from[0];
        Some(Self {
            reached: within > 0,
            size,
            smaller: below.last().map(|(size, _)| *size),
            ratio,
            limit,
        })
    }

    /// The limit in words, such as "within 10% of native".
    pub fn limit(&self) -> String {
        format!("within {:.0}% of native", (self.limit - 1.0) * 100.0)
    }

    /// The ratio at `size`, with a warning if its interval includes the limit.
    pub fn evidence(&self) -> String {
        let doubt = if (self.ratio.low..self.ratio.high).contains(&self.limit) {
            ", too close to be sure"
        } else {
            ""
        };
        format!("ratio {}{doubt}", units::ratio(self.ratio))
    }
}
