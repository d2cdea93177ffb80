//! Looks up a record's results, and the figures that follow directly from their fields.

use sgx_bench_text::group::distinct;

use crate::{
    Counts, Measurement, Memory, Record, Role, RuntimeId, SizeUnit, Status, Tails, USER_FAMILY,
};

impl Tails {
    /// Minimum, p50, p99, p99.9 and maximum.
    pub fn times_ns(&self) -> [Option<f64>; 5] {
        [
            Some(self.min_ns),
            self.p50_ns,
            self.p99_ns,
            self.p999_ns,
            Some(self.max_ns),
        ]
    }
}

impl Measurement {
    /// `workload[/variant]`: what stays the same across runtimes and sizes.
    pub fn name(&self) -> &str {
        &self.benchmark.name
    }

    pub fn role(&self) -> Role {
        self.benchmark.role
    }

    pub fn sized(&self) -> Option<(u64, SizeUnit)> {
        self.benchmark.size.zip(self.benchmark.size_unit)
    }

    /// Its size, if that is in `unit`.
    pub fn size_in(&self, unit: SizeUnit) -> Option<u64> {
        self.benchmark
            .size
            .filter(|_| self.benchmark.size_unit == Some(unit))
    }

    /// The counts and the memory without what migration has changed in them.
    pub fn as_stored(&self) -> (&Counts, &Memory) {
        match &self.migrated {
            Some(stored) => (&stored.counts, &stored.memory),
            None => (&self.counts, &self.memory),
        }
    }

    pub fn is_user_code(&self) -> bool {
        self.benchmark.family == USER_FAMILY
    }

    /// Whether an operation is a touch of one page.
    pub fn is_page_touch(&self) -> bool {
        matches!(self.role(), Role::Access(_))
    }

    /// Whether it ran in the emulated EPC.
    pub fn is_emulated(&self) -> bool {
        self.memory.emulated_epc_bytes.is_some()
    }

    /// The one time that stands for a benchmark: that of its fastest round, which repeats best.
    pub fn time_ns(&self) -> Option<f64> {
        if self.time_is_median() {
            self.times.median_ns
        } else {
            self.times.best_ns
        }
    }

    /// Whether [`Self::time_ns`] is the median, because there are no rounds or the work takes a random time.
    pub fn time_is_median(&self) -> bool {
        self.times.best_ns.is_none() || self.role() == Role::RandomTime
    }
}

impl Record {
    /// The results that have figures. Numbers on a skipped or failed result count for nothing.
    pub fn measured(&self) -> impl Iterator<Item = &Measurement> {
        self.results
            .iter()
            .filter(|result| result.status == Status::Ok)
    }

    /// The measured result with this id.
    pub fn find(&self, id: &str) -> Option<&Measurement> {
        self.measured().find(|result| result.id == id)
    }

    /// The measured result that pairs one function with itself.
    pub fn control(&self) -> Option<&Measurement> {
        self.measured()
            .find(|result| result.role() == Role::Control)
    }

    /// The native result of the same work. It is the one that `result` was paired with, if there is any.
    pub fn baseline(&self, result: &Measurement) -> Option<&Measurement> {
        let is_same_work = |other: &&Measurement| {
            other.runtime.is_native()
                && (other.name(), other.sized()) == (result.name(), result.sized())
        };
        match &result.pairing.twin {
            Some(id) => self.find(id),
            None if result.runtime.is_native() => None,
            None => self.measured().find(is_same_work),
        }
    }

    /// The baseline's time, by the same statistic as the time of `result`.
    pub fn baseline_ns(&self, result: &Measurement) -> Option<f64> {
        let while_paired = result
            .pairing
            .twin_median_ns
            .filter(|_| result.time_is_median());
        self.baseline(result)
            .and_then(Measurement::time_ns)
            .or(while_paired)
    }

    /// The runtimes that have a result, in the order of the run.
    pub fn runtimes_used(&self) -> Vec<&RuntimeId> {
        distinct(self.results.iter().map(|result| &result.runtime))
    }

    /// A setting of the runtime that has this name.
    pub fn setting(&self, runtime: &str, name: &str) -> Option<&serde_json::Value> {
        let info = self.runtimes.iter().find(|info| info.name == runtime)?;
        info.settings.get(name).filter(|value| !value.is_null())
    }
}
