//! What the model says about one simulated result.

use std::collections::BTreeMap;

use super::range::{Range, short_time};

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

    /// The one form in which an estimate is shown: `~3.8–9.5 µs`, with `≥` in place of `~` for a lower bound.
    pub(crate) fn figure(&self) -> String {
        let total = self.total_ns();
        match self.is_lower_bound() {
            true if total.high == 0.0 => "unknown".to_owned(),
            true if total.low == total.high => format!("≥{}", short_time(total.low)),
            true => format!("≥{}", total.as_time()),
            false => format!("~{}", total.as_time()),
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
