//! The forms in which an estimate is shown.

use sgx_bench_estimate::{Estimate, Part, Range};
use sgx_bench_text::group::distinct;

use super::{Cause, Row};
use crate::units;

const ALMOST_ALL: f64 = 0.9;

/// The sign of an estimate, and the part of its range that is shown. Where little but the work is
/// known, a high end would pass the simulated time off as a likely one.
fn shown(estimate: &Estimate) -> (&'static str, Range) {
    let total_ns = estimate.total_ns();
    let native_ns = estimate.part_ns(Part::Work) + estimate.part_ns(Part::Outside);
    match estimate.is_lower_bound() {
        true if native_ns.low >= ALMOST_ALL * total_ns.low => ("≥", total_ns.low.into()),
        true => ("≥", total_ns),
        false => ("~", total_ns),
    }
}

/// As in `~3.8–9.5 µs`, with `≥` in place of `~` for a lower bound.
pub fn figure(estimate: &Estimate) -> String {
    match shown(estimate) {
        (_, Range { high: 0.0, .. }) => "unknown".to_owned(),
        (sign, time_ns) => format!("{sign}{}", units::time_range(time_ns)),
    }
}

/// The estimate over the native time, as in `~1.2–1.8×`.
pub fn ratio_figure(estimate: &Estimate, native_ns: f64) -> String {
    let (sign, time_ns) = shown(estimate);
    format!("{sign}{}", units::range(time_ns * native_ns.recip(), "×"))
}

/// As in `work 19–26 µs + transitions 3.8–9.5 µs + unknown store bypass`.
pub fn parts_in_words(estimate: &Estimate) -> String {
    let missing: Vec<Part> = distinct(estimate.missing.iter().map(|(part, _)| *part));
    let known = estimate.parts_ns.iter().map(|(part, time_ns)| {
        let more = if missing.contains(part) {
            " or more"
        } else {
            ""
        };
        format!("{} {}{more}", part.name(), units::time_range(*time_ns))
    });
    let unknown = missing
        .iter()
        .filter(|part| !estimate.parts_ns.contains_key(part));
    let unknown = unknown.map(|part| format!("unknown {}", part.name()));
    known.chain(unknown).collect::<Vec<_>>().join(" + ")
}

impl Row<'_> {
    pub(crate) fn time(&self) -> Option<String> {
        self.time_ns.map(units::time)
    }

    pub(crate) fn native_time(&self) -> Option<String> {
        self.native_ns.map(units::time)
    }

    pub(crate) fn estimated_time(&self) -> Option<String> {
        self.estimate.as_ref().map(figure)
    }

    /// The estimate over the native time, as far as it is shown.
    pub(crate) fn band(&self) -> Option<Range> {
        let (_, time_ns) = shown(self.estimate.as_ref()?);
        Some(time_ns * self.native_ns?.recip()).filter(|band| band.low > 0.0)
    }

    pub(crate) fn estimated_ratio(&self) -> Option<String> {
        self.band()?;
        Some(ratio_figure(self.estimate.as_ref()?, self.native_ns?))
    }

    /// Its largest cost in a word or two.
    pub(crate) fn main_cause(&self) -> Option<String> {
        let unpriced = self
            .estimate
            .as_ref()?
            .is_lower_bound()
            .then_some("not known");
        self.cause().map(Cause::name).or(unpriced).map(String::from)
    }

    /// Says so if it could not run in our enclave, and has an estimate for Gramine in its place.
    pub(crate) fn gramine_mark(&self) -> Option<&'static str> {
        self.result.observed.as_ref().map(|_| "est. for Gramine")
    }

    /// The ratio without its interval, as in `1.25×`.
    pub(crate) fn measured_ratio(&self) -> Option<String> {
        let [value, ..] = units::ratio_figures(self.time_ns.and(self.result.pairing.ratio)?);
        Some(value + "×")
    }

    /// The factor by which SGX slows it, measured or estimated. It orders benchmarks, and is not shown.
    pub(crate) fn slowdown(&self) -> f64 {
        let native_ns = self.native_ns.unwrap_or(f64::INFINITY);
        match (&self.estimate, self.result.pairing.ratio) {
            (Some(estimate), _) => estimate.total_ns().middle() / native_ns,
            // It would page, or it is not known how slow it is. Neither must be overlooked.
            _ if self.no_figure.is_some() => f64::INFINITY,
            (None, Some(ratio)) => ratio.value,
            (None, None) => self.time_ns.unwrap_or(0.0) / native_ns,
        }
    }
}
