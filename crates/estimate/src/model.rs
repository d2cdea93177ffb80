//! The model: the work, plus each count times its price.

use crate::outcome::{Estimate, Part};
use crate::profile::{Price, Profile};
use crate::range::Range;
use crate::usage::{Pattern, StoreBypass, Usage, Whole};

const MIB: f64 = (1 << 20) as f64;

/// How far the EPC in which faults were counted may be from the profile's size.
const EPC_TOLERANCE: f64 = 0.05;

/// A share of the time that is too small for a missing part to make the estimate a lower bound.
const NEGLIGIBLE: f64 = 0.05;

/// The most that disabling store bypass has been seen to add, as a multiple of the work.
pub const WORST_BYPASS_SLOWDOWN: f64 = 6.8;

/// What `usage` would cost on the hardware of `profile`.
pub fn estimate(usage: &Usage, profile: &Profile) -> Estimate {
    let mut model = Model {
        usage,
        profile,
        sum: Estimate::default(),
    };
    if !usage.whole.is_some_and(|whole| model.priced_whole(whole)) {
        model.work();
        model.boundary();
        model.instructions();
        model.creation();
        model.paging();
        model.encrypted_memory();
        model.store_bypass();
    }
    model.sum
}

impl Usage {
    /// The faults in an EPC of the profile's size. It is `None` if there are some that nobody counted.
    pub fn faults_on(&self, profile: &Profile) -> Option<Range> {
        let applies = |counted_in: u64| {
            let share = profile.epc_bytes.map(|epc| counted_in as f64 / epc as f64);
            share.is_some_and(|share| (share - 1.0).abs() <= EPC_TOLERANCE)
        };
        match (self.faults, self.working_set_bytes) {
            (Some(faults), _) if applies(faults.epc_bytes) => Some(faults.count),
            (_, Some(bytes)) if profile.exceeds_epc(bytes) => None,
            (_, Some(_)) if profile.epc_bytes.is_some() => Some(Range::ZERO),
            (Some(faults), _) if faults.count.high > 0.0 => None,
            _ => Some(Range::ZERO),
        }
    }
}

struct Model<'a> {
    usage: &'a Usage,
    profile: &'a Profile,
    sum: Estimate,
}

impl Model<'_> {
    fn charge(&mut self, part: Part, count: impl Into<Range>, price: &Option<Price>, what: &str) {
        self.sum.charge(part, count, Price::range_of(price), what);
    }

    /// The time of the work on the profile's CPU, before SGX slows it.
    fn work_ns(&self) -> Range {
        self.usage.work_ns * self.profile.speed.unwrap_or(Range::ONE)
    }

    /// Returns whether the profile has the price.
    fn priced_whole(&mut self, whole: Whole) -> bool {
        let (prices, call) = (&self.profile.prices, "a switchless call");
        let (part, price, what) = match whole {
            Whole::SwitchlessEcall => (Part::Transitions, &prices.switchless_ecall_ns, call),
            Whole::SwitchlessOcall => (Part::Transitions, &prices.switchless_ocall_ns, call),
            Whole::VerifyReport => (
                Part::Instructions,
                &prices.verify_report_ns,
                "verifying a report",
            ),
        };
        self.charge(part, 1.0, price, what);
        price.is_some()
    }

    fn work(&mut self) {
        let factor = self.profile.prices.work_factor.range;
        self.sum.add(Part::Work, self.work_ns() * factor);
        self.sum.add(Part::Outside, self.usage.outside_ns);
    }

    fn boundary(&mut self) {
        let (usage, prices) = (self.usage, &self.profile.prices);
        self.charge(
            Part::Transitions,
            usage.ecalls,
            &prices.ecall_ns,
            "an ECALL",
        );
        self.charge(
            Part::Transitions,
            usage.ocalls,
            &prices.ocall_ns,
            "an OCALL",
        );
        for (bytes, prices) in [
            (usage.bytes_in, &prices.copy_in_ns_per_byte),
            (usage.bytes_out, &prices.copy_out_ns_per_byte),
        ] {
            let calls = (usage.ecalls + usage.ocalls).high.max(1.0);
            let price = prices.at((bytes.high / calls) as u64);
            self.sum.charge(Part::Copies, bytes, price, "a copy");
        }
    }

    fn instructions(&mut self) {
        let (usage, prices, part) = (self.usage, &self.profile.prices, Part::Instructions);
        self.charge(part, usage.ereport, &prices.ereport_ns, "EREPORT");
        self.charge(part, usage.egetkey, &prices.egetkey_ns, "EGETKEY");
        match self.profile.allows_rdtsc {
            Some(false) if usage.rdtsc > 0.0 => self.sum.lacks(
                part,
                "the code executes RDTSC, which SGX1 forbids, so it crashes there unless its runtime emulates the instruction",
            ),
            None if usage.rdtsc > 0.0 => {
                let note = "The code executes RDTSC, so it needs a machine with SGX2.";
                self.sum.notes.push(note.into());
            }
            _ => {}
        }
    }

    /// Its price includes the evictions of an enclave that is larger than the EPC.
    fn creation(&mut self) {
        let (usage, prices, part) = (self.usage, &self.profile.prices, Part::Creation);
        let mut per_mib = &prices.creation_ns_per_mib;
        if usage.enclaves > 0.0 && self.profile.exceeds_epc(usage.enclave_bytes) {
            match &prices.creation_beyond_epc_ns_per_mib {
                None => self
                    .sum
                    .lacks(part, "no price is known for an enclave larger than the EPC"),
                beyond => per_mib = beyond,
            }
        }
        self.charge(part, usage.enclaves, &prices.creation_ns, "creation");
        let mib = usage.enclaves * usage.enclave_bytes as f64 / MIB;
        self.charge(part, mib, per_mib, "creation");
    }

    fn paging(&mut self) {
        let (usage, profile, part) = (self.usage, self.profile, Part::Paging);
        let Some(faults) = usage.faults_on(profile) else {
            let reason = match profile.epc_bytes {
                Some(_) => "faults were not counted in an EPC of this size",
                None => "the size of this machine's EPC is not known",
            };
            return self.sum.lacks(part, reason);
        };
        self.charge(part, faults, &profile.prices.fault_ns, "an EPC fault");
        if faults.high == 0.0 && usage.faults.is_some_and(|faults| faults.count.high > 0.0) {
            let note =
                "The working set fits in that machine's EPC, so the emulated faults do not apply.";
            self.sum.notes.push(note.into());
        }
    }

    fn encrypted_memory(&mut self) {
        let (usage, prices, part) = (self.usage, &self.profile.prices, Part::EncryptedMemory);
        let Some(bytes) = usage.working_set_bytes else {
            return;
        };
        let factors = match usage.pattern {
            Pattern::Sequential => &prices.sequential_access_factor,
            Pattern::Random | Pattern::Unknown => &prices.random_access_factor,
        };
        let Some(factor) = factors.at(bytes) else {
            return self
                .sum
                .lacks(part, "no price is known for this access pattern and size");
        };
        let mut added = factor.less(Range::ONE);
        if usage.pattern == Pattern::Unknown && added.high > 0.0 {
            added.low = 0.0;
            self.sum.notes.push(
                "The access pattern is not known, so encrypted memory ranges from nothing to the \
                 price of random access."
                    .into(),
            );
        }
        self.sum.add(part, self.work_ns() * added);
    }

    /// It comes last, because whether an unknown slowdown matters depends on the other parts.
    fn store_bypass(&mut self) {
        let (prices, work_ns, part) = (&self.profile.prices, self.work_ns(), Part::StoreBypass);
        let negligible_ns = NEGLIGIBLE * self.sum.total_ns().low.max(work_ns.high);
        let matters = |added: f64| work_ns.high * added > negligible_ns;
        match &self.usage.store_bypass {
            StoreBypass::Unknown(reason) if matters(WORST_BYPASS_SLOWDOWN) => {
                self.sum.lacks(part, reason)
            }
            &StoreBypass::Slowdown { added, on_intel } => {
                let share = match on_intel {
                    true => &prices.store_bypass_share,
                    false => &prices.store_bypass_share_other_vendor,
                };
                if share.is_some() || matters(added) {
                    self.charge(
                        part,
                        work_ns * added,
                        share,
                        "the loss of store bypass, which slows this code",
                    );
                }
                if share.is_some() && !on_intel && matters(added) {
                    let note = "Store bypass was measured on a CPU that is not Intel's, so its range is wider.";
                    self.sum.notes.push(note.into());
                }
            }
            _ => {}
        }
    }
}
