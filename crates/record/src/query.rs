//! Looks up a record's results, and the figures that follow directly from their fields.

use sgx_bench_text::group::distinct;

use crate::schema::{Measurement, Record, Role, RuntimeKind, Status, Tails};

impl RuntimeKind {
    /// The name that a record gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Simulated => "simulated",
            Self::Hardware => "hardware",
            Self::Interpreter => "interpreter",
            Self::Wrapper => "wrapper",
        }
    }
}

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
    /// The one time that stands for a benchmark: that of its fastest round, which repeats best.
    pub fn time_ns(&self) -> Option<f64> {
        if self.time_is_median() {
            self.median_ns
        } else {
            self.best_ns
        }
    }

    /// Whether [`Self::time_ns`] is the median, because there are no rounds or the work takes a random time.
    pub fn time_is_median(&self) -> bool {
        self.best_ns.is_none() || self.role() == Role::RandomTime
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

    /// The runtimes that have a result, in the order of the run.
    pub fn runtime_names(&self) -> Vec<&str> {
        distinct(self.results.iter().map(|result| result.runtime.as_str()))
    }
}
