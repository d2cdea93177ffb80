//! Advice on what transitions cost. It rests on a hardware measurement or on an estimate, and never on
//! a simulator's own price of a call.

use sgx_bench_record::{Measurement, Role, RuntimeKind};

use super::results::Results;
use crate::estimate::{Estimate, Part, Profile, Range};
use crate::units;

/// The share of an operation's other costs up to which its ECALL is cheap.
const CHEAP: f64 = 0.05;

/// The share from which saving most of an ECALL is worth a thread that spins.
const WORTH_A_CORE: f64 = 0.10;

/// The share of a time from which one part dominates it.
const DOMINANT: f64 = 0.5;

/// What an ECALL of its own would add to an operation on hardware, as a share of its other costs.
#[derive(Clone, Copy, Debug)]
pub struct EcallShare(Range);

impl EcallShare {
    /// It is `None` for a runtime that is neither simulated nor hardware, and where a figure is missing.
    pub fn of(results: Results, result: &Measurement) -> Option<Self> {
        let ecalls = result.own_ecalls().filter(|ecalls| *ecalls > 0.0)?;
        let (ecall_ns, total_ns) = match results.kind() {
            RuntimeKind::Hardware => {
                let empty = results.with_role(Role::EmptyEcall)?;
                (
                    Range::exactly(empty.time_ns()?),
                    Range::exactly(result.time_ns()?),
                )
            }
            _ => (
                results.estimates.profile.ecall_ns()?,
                results.estimate(result)?.total_ns(),
            ),
        };
        // On hardware, what remains of a short operation can be lost in the noise of its ECALL.
        let native_ns = results
            .baseline_ns(result)
            .filter(|_| !results.is_simulated());
        let rest_ns =
            |total: f64, ecall: f64| (total - ecalls * ecall).max(native_ns.unwrap_or(0.0));
        let least_ns = Some(rest_ns(total_ns.low, ecall_ns.low)).filter(|ns| *ns > 0.0)?;
        Some(Self(Range {
            low: ecall_ns.low / rest_ns(total_ns.high, ecall_ns.high),
            high: ecall_ns.high / least_ns,
        }))
    }

    pub fn percent(self) -> String {
        self.0.as_percent()
    }

    /// How many operations must share an ECALL for it to add at most 5%, over the whole range.
    pub fn batch(self) -> u64 {
        (self.0.high / CHEAP).ceil() as u64
    }

    /// Whether to batch, and whether switchless calls pay.
    pub(super) fn remedy(self) -> String {
        let limit = Range::exactly(CHEAP).as_percent();
        let switchless = match self.0 {
            share if share.low >= WORTH_A_CORE => "would pay",
            share if share.high >= WORTH_A_CORE => "may pay",
            _ => "would not pay",
        };
        match self.batch() {
            ..=1 => "It needs neither batching nor switchless calls.".to_owned(),
            batch => format!(
                "Batches of {batch} bring that under {limit}, and switchless calls {switchless}."
            ),
        }
    }
}

/// Which part of an estimate is the largest, as a clause.
pub(super) fn largest_part(estimate: &Estimate) -> Option<String> {
    let parts = estimate.parts_ns.iter();
    let (part, time_ns) = parts.max_by(|a, b| a.1.middle().total_cmp(&b.1.middle()))?;
    let total_ns = estimate.total_ns();
    let others_at_most_ns = total_ns.high - time_ns.high;
    let known = if estimate.is_lower_bound() {
        " known"
    } else {
        ""
    };
    let is_certain = time_ns.low / (time_ns.low + others_at_most_ns) >= DOMINANT;
    let doubt = if is_certain { "" } else { " probably" };
    Some(format!("the largest{known} part is{doubt} {}", part.name()))
}

/// Up to which length of operation switchless ECALLs pay.
pub fn switchless(results: Results) -> Option<String> {
    let [empty, measured] =
        [Role::EmptyEcall, Role::SwitchlessEcall].map(|role| results.with_role(role));
    if results.is_simulated() && empty.or(measured).is_some() {
        let client = Profile::client();
        let (plain, switchless) = (client.ecall_ns()?, client.switchless_ecall_ns()?);
        let saved = Range {
            low: plain.low - switchless.high,
            high: plain.high - switchless.low,
        };
        return Some(format!(
            "On SGX1 hardware a switchless ECALL takes an estimated {} in place of {}, which pays for operations shorter than {}. No price is published for a server.",
            switchless.as_time(),
            plain.as_time(),
            (saved * WORTH_A_CORE.recip()).as_time(),
        ));
    }
    let saved_ns = empty?.time_ns()? - measured?.time_ns()?;
    (results.kind() == RuntimeKind::Hardware).then(|| match saved_ns > 0.0 {
        true => format!(
            "A switchless ECALL saves {}, which pays for operations under about {}.",
            units::time(saved_ns),
            Range::exactly(saved_ns / WORTH_A_CORE).as_time()
        ),
        false => "A switchless ECALL is no faster than a plain one here.".to_owned(),
    })
}

/// What transitions and copies would add on hardware, as a share of a simulated result's native time.
pub fn boundary_share(results: Results, result: &Measurement) -> Option<Range> {
    let estimate = results.estimate(result)?;
    let added_ns = estimate.part_ns(Part::Transitions) + estimate.part_ns(Part::Copies);
    Some(added_ns * estimate.native_ns?.recip())
}
