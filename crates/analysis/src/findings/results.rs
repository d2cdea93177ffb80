//! The results of one runtime, as a finding looks at them.

use sgx_bench_record::{Measurement, Record, RuntimeKind};

use crate::figures;

#[derive(Clone, Copy)]
pub struct Results<'a> {
    pub record: &'a Record,
    pub runtime: &'a str,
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

    /// The result that `result` was paired with.
    pub fn baseline(self, result: &Measurement) -> Option<&'a Measurement> {
        self.record.find(result.twin.as_ref()?)
    }

    pub fn baseline_ns(self, result: &Measurement) -> Option<f64> {
        figures::baseline_ns(self.record, result)
    }
}
