//! Why an operation takes longer or shorter in an enclave than natively.

use sgx_bench_estimate::{Estimate, Part, Range};
use sgx_bench_record::{Access, Role};

use super::Row;
use crate::units;

/// A cost below this share of the time is no cause of anything.
const SLIGHT: f64 = 0.05;

/// A page fault or a system call takes at most about this long, so fewer cannot explain a saving.
const MOST_KERNEL_ENTRY_NS: f64 = 100_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    Ecalls,
    Ocalls,
    /// Any other part that SGX adds.
    Added(Part),
    /// The rest say why an estimate is below the native time.
    NoPageFaults,
    NoSystemCalls,
    Rdrand,
    FasterInSimulator,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ecalls => "ECALLs",
            Self::Ocalls => "OCALLs",
            Self::Added(part) => part.name(),
            Self::NoPageFaults => "no page faults",
            Self::NoSystemCalls => "no system calls",
            Self::Rdrand => "RDRAND",
            Self::FasterInSimulator => "faster inside",
        }
    }
}

impl Row<'_> {
    /// Its costs by part: estimated for a simulator, and split for hardware.
    pub(crate) fn costs(&self) -> Option<&Estimate> {
        self.estimate.as_ref().or(self.split.as_ref())
    }

    /// What the workload's ECALLs cost.
    pub(crate) fn ecalls_ns(&self) -> Range {
        let all_ns = self
            .costs()
            .map(|costs| costs.part_ns(Part::Transitions))
            .unwrap_or_default();
        let own_ns = self.ecall_ns.unwrap_or_default() * self.result.counts.ecalls.unwrap_or(0.0);
        // The calls of parallel threads overlap.
        if own_ns.high < all_ns.high {
            own_ns
        } else {
            all_ns
        }
    }

    /// The largest cost that SGX adds, unless it is slight, or why the estimate is below native.
    pub(crate) fn cause(&self) -> Option<Cause> {
        let costs = self.costs()?;
        let ecalls_ns = self.ecalls_ns().middle();
        let added = costs.parts_ns.iter().filter(|(part, _)| part.is_added());
        let added = added.map(|(&part, time_ns)| match part {
            Part::Transitions => (Cause::Ocalls, time_ns.middle() - ecalls_ns),
            _ => (Cause::Added(part), time_ns.middle()),
        });
        let largest = added
            .chain([(Cause::Ecalls, ecalls_ns)])
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let largest = largest.filter(|(_, time_ns)| *time_ns > SLIGHT * costs.total_ns().middle());
        self.saving()
            .map(|(cause, _)| cause)
            .or(largest.map(|(cause, _)| cause))
    }

    /// Where the estimate is below the native time: the cause, and a sentence about it.
    pub(crate) fn saving(&self) -> Option<(Cause, String)> {
        let estimate = self.estimate.as_ref()?;
        let saved_ns =
            Some(self.native_ns? - estimate.total_ns().middle()).filter(|ns| *ns > 0.0)?;
        let explains = |count: f64| count * MOST_KERNEL_ENTRY_NS >= saved_ns;
        let (result, calls) = (self.result, self.result.counts.calls.iter().flatten());
        let is_first_touch = result.role() == Role::Access(Access::FirstTouch);
        let faults = result.memory.native_faults.unwrap_or(is_first_touch.into());
        let inside: Vec<_> = calls.filter(|call| call.ocalls == 0.0).collect();
        let inside_count = inside.iter().map(|call| call.count).sum();
        let (cause, reason) = if explains(faults) && faults >= inside_count {
            let reason = "native code takes page faults on fresh memory, and an enclave's memory is \
                          committed when the enclave is created";
            (Cause::NoPageFaults, reason.to_owned())
        } else if explains(result.counts.rdrand.unwrap_or(0.0)) {
            let reason =
                "an enclave gets random bytes from RDRAND, and native code asks the kernel";
            (Cause::Rdrand, reason.to_owned())
        } else if explains(inside_count) {
            let names = units::list(inside.iter().map(|call| call.name.clone()))?;
            (
                Cause::NoSystemCalls,
                format!("the enclave answers {names} itself, and native code asks the kernel"),
            )
        } else if estimate.is_lower_bound() {
            return None;
        } else {
            let reason = "the work itself ran faster in the simulator, where it takes no page faults and \
                          has another allocator and source of random bytes. The record does not say which matters";
            (Cause::FasterInSimulator, reason.to_owned())
        };
        Some((
            cause,
            format!("The estimate is below the native time, because {reason}."),
        ))
    }
}
