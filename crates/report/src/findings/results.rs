//! The results of one runtime, as a finding looks at them.

use sgx_bench_record::{Measurement, Record, Role, RuntimeKind};

use super::phrases;
use crate::estimate::{Estimate, Estimates};
use crate::figures;

#[derive(Clone, Copy)]
pub struct Results<'a> {
    pub record: &'a Record,
    pub runtime: &'a str,
    pub(crate) estimates: &'a Estimates<'a>,
}

impl<'a> Results<'a> {
    pub fn kind(self) -> RuntimeKind {
        self.record.kind(self.runtime)
    }

    /// Whether transitions cost what a simulator makes them cost. No advice may rest on those times.
    pub fn is_simulated(self) -> bool {
        self.kind() == RuntimeKind::Simulated
    }

    pub fn measured(self) -> impl Iterator<Item = &'a Measurement> {
        let all = self.record.measured();
        all.filter(move |result| result.runtime == self.runtime && result.time_ns().is_some())
    }

    /// The results of `workload[/variant]`, by rising size.
    pub fn sweep(self, stem: &str) -> Vec<&'a Measurement> {
        let of_stem = self.measured().filter(|result| result.stem() == stem);
        let mut sweep: Vec<_> = of_stem.collect();
        sweep.sort_by_key(|result| result.sized().map(|(size, _)| size));
        sweep
    }

    /// The result of `workload[/variant]`, at its largest size if it has several.
    pub fn get(self, stem: &str) -> Option<&'a Measurement> {
        self.sweep(stem).pop()
    }

    pub fn at_size(self, stem: &str, size: u64) -> Option<&'a Measurement> {
        let mut sweep = self.sweep(stem).into_iter();
        sweep.find(|result| result.sized().is_some_and(|sized| sized.0 == size))
    }

    pub(super) fn with_role(self, role: Role) -> Option<&'a Measurement> {
        self.measured().find(|result| result.role() == role)
    }

    pub(super) fn estimate(self, result: &Measurement) -> Option<&'a Estimate> {
        self.estimates.of(result)
    }

    /// The estimate that must follow a simulated time, after a space. It is empty for other results.
    pub fn beside(self, result: &Measurement) -> String {
        bracketed(self.estimate(result).map(Estimate::figure))
    }

    /// The same for a rate in bytes.
    pub fn beside_rate(self, result: &Measurement) -> String {
        let both = self.estimate(result).zip(result.bytes_per_operation);
        bracketed(both.map(|(estimate, bytes)| estimate.rate_figure(bytes)))
    }

    /// A result's time, with its estimate if it is simulated.
    pub fn time(self, result: &Measurement) -> String {
        phrases::time(result) + &self.beside(result)
    }

    /// The same, with the paired ratio between the two.
    pub fn time_and_ratio(self, result: &Measurement) -> String {
        phrases::time(result) + &phrases::against_native(result) + &self.beside(result)
    }

    /// The result that `result` was paired with.
    pub fn baseline(self, result: &Measurement) -> Option<&'a Measurement> {
        self.record.find(result.twin.as_ref()?)
    }

    pub fn baseline_ns(self, result: &Measurement) -> Option<f64> {
        figures::baseline_ns(self.record, result)
    }
}

fn bracketed(figure: Option<String>) -> String {
    figure.map_or_else(String::new, |figure| format!(" [est. {figure}]"))
}
