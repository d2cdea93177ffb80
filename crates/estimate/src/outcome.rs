//! What the model gives.

use std::collections::BTreeMap;

use crate::range::Range;

/// A cost that an estimate adds up, in the order in which it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Work,
    /// The host's work and waiting, behind OCALLs.
    Outside,
    StoreBypass,
    Transitions,
    Copies,
    Paging,
    EncryptedMemory,
    Creation,
    /// EREPORT, EGETKEY and RDTSC.
    Instructions,
    LibraryOs,
    Hashing,
    Encryption,
    Clearing,
    Traps,
    Processes,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Outside => "outside",
            Self::StoreBypass => "store bypass",
            Self::Transitions => "transitions",
            Self::Copies => "copies",
            Self::Paging => "paging",
            Self::EncryptedMemory => "encrypted memory",
            Self::Creation => "creation",
            Self::Instructions => "instructions",
            Self::LibraryOs => "library OS",
            Self::Hashing => "hashing",
            Self::Encryption => "encryption",
            Self::Clearing => "clearing",
            Self::Traps => "traps",
            Self::Processes => "processes",
        }
    }

    /// Its name in JSON.
    pub fn key(self) -> String {
        self.name().to_lowercase().replace(' ', "_")
    }

    /// Whether SGX adds it. Native code has the other parts too.
    pub fn is_added(self) -> bool {
        !matches!(self, Self::Work | Self::Outside)
    }
}

/// The estimated time on hardware.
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
    pub fn part_ns(&self, part: Part) -> Range {
        self.parts_ns.get(&part).copied().unwrap_or_default()
    }

    pub fn add(&mut self, part: Part, time_ns: Range) {
        if time_ns.high > 0.0 {
            self.parts_ns.insert(part, self.part_ns(part) + time_ns);
        }
    }

    /// Makes the estimate a lower bound. `reason` is a clause.
    pub fn lacks(&mut self, part: Part, reason: &str) {
        let gap = (part, reason.to_owned());
        if !self.missing.contains(&gap) {
            self.missing.push(gap);
        }
    }

    /// Adds `count` times the price of `what`, or names the price as missing.
    pub fn charge(
        &mut self,
        part: Part,
        count: impl Into<Range>,
        price_ns: Option<Range>,
        what: &str,
    ) {
        match (count.into(), price_ns) {
            (count, _) if count.high <= 0.0 => {}
            (count, Some(price_ns)) => self.add(part, price_ns * count),
            (_, None) => self.lacks(part, &format!("no price is known for {what}")),
        }
    }
}
