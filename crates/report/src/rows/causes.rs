//! Why an operation takes longer or shorter in an enclave than natively.

use sgx_bench_estimate::{Estimate, Part, Range};
use sgx_bench_record::{Access, Measurement, Role};

use super::Row;
use crate::units;

/// A cost below this share of the time is no cause of anything.
const SLIGHT: f64 = 0.05;

/// A page fault or a system call takes at most about this long, so fewer cannot explain a saving.
const MOST_KERNEL_ENTRY_NS: f64 = 100_000.0;

const PAGE_FAULTS: &str =
    "native code takes page faults on fresh memory, which an enclave commits at its creation";
const RDRAND: &str = "an enclave gets random bytes from RDRAND, where native code asks the kernel";
const GRAMINE: &str = "under Gramine, page faults and some calls do not reach the host's kernel";
const UNCOUNTED: &str = "the work itself ran faster in the simulator. The record does not say why: it may be \
    page faults, the allocator, or noise";

const SLOWER_CALLS: [(&[&str], &str); 2] = [
    (
        &["mremap"],
        "sgx-bench's enclave lacks mremap, as Gramine does, so realloc copies a large block. Reserve its size at once.",
    ),
    (
        &["munmap", "brk", "madvise"],
        "An enclave clears all memory that is given back, touched or not. Keep and reuse large buffers.",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    Ecalls,
    Ocalls,
    /// Any other part that SGX adds.
    Added(Part),
    /// The work itself took longer in the simulator than natively.
    SlowerInside,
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
            Self::SlowerInside => "slower inside",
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
        let ecalls_ns =
            self.ecall_ns.unwrap_or_default() * self.result.counts.ecalls.unwrap_or(0.0);
        // The calls of parallel threads overlap.
        if ecalls_ns.high < all_ns.high {
            ecalls_ns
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
            .chain(self.slower_ns().map(|ns| (Cause::SlowerInside, ns)))
            .max_by(|a, b| a.1.total_cmp(&b.1));
        let largest = largest.filter(|(_, time_ns)| *time_ns > SLIGHT * costs.total_ns().middle());
        let saving = self.saved_ns().and(self.saving()).map(|(cause, _)| cause);
        saving.or(largest.map(|(cause, _)| cause))
    }

    /// By how much its work is surely longer inside than natively.
    fn slower_ns(&self) -> Option<f64> {
        let (native_ns, ratio) = (self.native_ns?, self.result.pairing.ratio?);
        let work_ns = self.costs()?.part_ns(Part::Work).low;
        Some(work_ns.min(native_ns * ratio.low) - native_ns)
    }

    /// What may make it so: the first of the known reasons that its calls allow.
    pub(crate) fn why_slower(&self) -> &'static str {
        let calls = self.result.counts.calls.as_deref().unwrap_or_default();
        let mut known = SLOWER_CALLS.into_iter();
        let found =
            known.find(|(names, _)| calls.iter().any(|call| names.contains(&call.name.as_str())));
        match found {
            Some((_, reason)) => reason,
            None if self.result.counts.rdrand > Some(0.0) => {
                "RDRAND is slower than the kernel's generator."
            }
            None => "The record does not say why.",
        }
    }

    /// By how much the estimate is below the native time, if it is.
    fn saved_ns(&self) -> Option<f64> {
        let estimated_ns = self.estimate.as_ref()?.total_ns().middle();
        Some(self.native_ns? - estimated_ns).filter(|ns| *ns > 0.0)
    }

    /// Where the estimate or the measurement is below native: the main cause, and a sentence with all.
    pub(crate) fn saving(&self) -> Option<(Cause, String)> {
        let (subject, saved_ns) = match (self.saved_ns(), self.result.pairing.ratio) {
            (Some(ns), _) => ("The estimate", ns),
            (None, Some(ratio)) if ratio.high < 1.0 - SLIGHT => {
                ("The measured time", self.native_ns? * (1.0 - ratio.value))
            }
            _ => return None,
        };
        let mut spared = spared(self.result);
        spared.retain(|(count, ..)| count * MOST_KERNEL_ENTRY_NS >= saved_ns);
        spared.sort_by(|a, b| b.0.total_cmp(&a.0));
        if spared.is_empty()
            && self.saved_ns().is_some()
            && !self.estimate.as_ref()?.is_lower_bound()
        {
            spared.push(match self.result.observed {
                Some(_) => (0.0, Cause::NoSystemCalls, GRAMINE.into()),
                None => (0.0, Cause::FasterInSimulator, UNCOUNTED.into()),
            });
        }
        let cause = spared.first()?.1;
        let reasons = Vec::from_iter(spared.into_iter().map(|(.., reason)| reason)).join("; and ");
        Some((
            cause,
            format!("{subject} is below the native time, because {reasons}."),
        ))
    }
}

/// Each way in which an enclave spares an operation the kernel: how often, the cause, and a clause.
fn spared(result: &Measurement) -> Vec<(f64, Cause, String)> {
    let is_first_touch = result.role() == Role::Access(Access::FirstTouch);
    let faults = result.memory.native_faults.unwrap_or(is_first_touch.into());
    let calls = result.counts.calls.iter().flatten();
    let inside = Vec::from_iter(calls.filter(|call| call.ocalls == 0.0));
    let second = match units::list(inside.iter().map(|call| call.name.clone())) {
        Some(names) => {
            let reason =
                format!("the enclave answers {names} itself, where native code asks the kernel");
            (
                inside.iter().map(|call| call.count).sum(),
                Cause::NoSystemCalls,
                reason,
            )
        }
        None => (
            result.counts.rdrand.unwrap_or(0.0),
            Cause::Rdrand,
            RDRAND.into(),
        ),
    };
    vec![(faults, Cause::NoPageFaults, PAGE_FAULTS.into()), second]
}
