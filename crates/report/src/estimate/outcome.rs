//! What the model says about one simulated result.

use std::collections::BTreeMap;

use super::range::Range;

pub(super) const OTHER_VENDOR: &str =
    "Store bypass was measured on a CPU that is not Intel's, so its range is wider.";

/// A cost that an estimate adds up, in the order in which it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Work,
    StoreBypass,
    Transitions,
    Copies,
    Paging,
    EncryptedMemory,
    Creation,
    /// EREPORT and EGETKEY.
    Instructions,
}

impl Part {
    /// In JSON, its spaces become underscores.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::StoreBypass => "store bypass",
            Self::Transitions => "transitions",
            Self::Copies => "copies",
            Self::Paging => "paging",
            Self::EncryptedMemory => "encrypted memory",
            Self::Creation => "creation",
            Self::Instructions => "instructions",
        }
    }
}

/// The estimated time of one operation on hardware.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The parts that have a price and cost anything.
    pub parts_ns: BTreeMap<Part, Range>,
    /// The parts that are left out, wholly or partly, and why. With any, the estimate is a lower bound.
    pub missing: Vec<(Part, String)>,
    /// How the figure came about, where that is not the usual way.
    pub notes: Vec<String>,
    /// The native time of the same work on the machine of the record.
    pub(crate) native_ns: Option<f64>,
}

impl Estimate {
    pub fn total_ns(&self) -> Range {
        self.parts_ns.values().copied().sum()
    }

    pub fn is_lower_bound(&self) -> bool {
        !self.missing.is_empty()
    }

    /// Zero for a part that it does not have.
    pub(crate) fn part_ns(&self, part: Part) -> Range {
        self.parts_ns.get(&part).copied().unwrap_or_default()
    }

    /// The estimate over the native time.
    pub(crate) fn ratio(&self) -> Option<Range> {
        Some(self.total_ns() * self.native_ns?.recip()).filter(|ratio| ratio.low > 0.0)
    }

    /// The sign of a figure, and the part of `range` that it shows. Where nothing but the work is known, a
    /// high end would pass the simulated time off as a likely one.
    fn shown(&self, range: Range) -> (&'static str, Range) {
        let is_only_work = self.parts_ns.keys().all(|part| *part == Part::Work);
        match self.is_lower_bound() {
            true if is_only_work => ("≥", Range::exactly(range.low)),
            true => ("≥", range),
            false => ("~", range),
        }
    }

    /// The part of the ratio that a chart shows.
    pub(crate) fn band(&self) -> Option<Range> {
        Some(self.shown(self.ratio()?).1)
    }

    /// The ratio in the form of [`Self::figure`].
    pub(crate) fn ratio_figure(&self) -> Option<String> {
        let (sign, ratio) = self.shown(self.ratio()?);
        Some(format!("{sign}{}", ratio.with_unit("×")))
    }

    /// The rate at which it moves `bytes` an operation. A lower bound on the time is an upper bound here.
    pub(crate) fn rate_figure(&self, bytes: u64) -> String {
        let (total, sign) = (
            self.total_ns(),
            if self.is_lower_bound() { "≤" } else { "~" },
        );
        let bytes_per_ns = Range::new(total.high.recip(), total.low.recip()) * bytes as f64;
        match bytes_per_ns.low >= 1.0 {
            true => format!("{sign}{}", bytes_per_ns.with_unit(" GB/s")),
            false => format!("{sign}{}", (bytes_per_ns * 1e3).with_unit(" MB/s")),
        }
    }

    /// The form in which an estimate is shown: `~3.8–9.5 µs`, with `≥` in place of `~` for a lower bound.
    pub(crate) fn figure(&self) -> String {
        match self.shown(self.total_ns()) {
            _ if self.parts_ns.is_empty() => "unknown".to_owned(),
            (sign, total) => format!("{sign}{}", total.as_time()),
        }
    }
}

/// Why a result has no estimate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NoFigure {
    /// A sentence that leads up to the command.
    pub reason: String,
    /// The command that would give a figure.
    pub command: String,
}
