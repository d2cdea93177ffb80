//! Questions that the table, the report, comparisons and exports all ask of a record.

use super::{
    CONTROL_ID, CONTROL_TOLERANCE, Measurement, Ratio, Record, RuntimeKind, Status, Tails,
};
use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::units;

pub const NOT_HARDWARE: &str = "Simulated figures are not hardware costs";

impl RuntimeKind {
    /// The kind that a runtime's name stands for.
    pub fn from_name(runtime: &str) -> Self {
        match runtime.split('+').next().unwrap_or_default() {
            "native" | "native-worker" => Self::Native,
            "hw" | "gramine-sgx" | "occlum-hw" => Self::Hardware,
            "wamr" | "iwasm" => Self::Interpreter,
            "gramine-direct" | "occlum-sim" => Self::Simulated,
            name if name.starts_with("sim-") => Self::Simulated,
            _ => Self::Wrapper,
        }
    }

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
    pub fn is_emulated(&self) -> bool {
        self.emulated_epc_bytes.is_some()
            || (self.workload() == "epc_paging"
                && RuntimeKind::from_name(&self.runtime) == RuntimeKind::Simulated)
    }

    pub fn operations_per_second(&self) -> Option<f64> {
        self.median_ns.map(|ns| 1e9 / ns)
    }

    pub fn bytes_per_second(&self) -> Option<f64> {
        Some(self.bytes_per_operation? as f64 * self.operations_per_second()?)
    }

    pub fn reason_given(&self) -> &str {
        self.reason.as_deref().unwrap_or("no reason given")
    }
}

/// One benchmark in one runtime, with both libraries.
pub struct LibraryPair<'a> {
    pub ring: &'a Measurement,
    /// The times that the ratio comes from, or without one each benchmark's own.
    pub openssl_ns: Option<f64>,
    pub ring_ns: Option<f64>,
    /// ring's time over OpenSSL's, from a pairing of the two.
    pub ratio: Option<Ratio>,
}

impl LibraryPair<'_> {
    /// The id without the library.
    pub fn name(&self) -> String {
        self.ring.id.replacen("/ring/", "/", 1)
    }

    /// The faster library and by what factor, where the whole interval is beyond what the control allows.
    pub fn faster(&self) -> Option<(&'static str, f64)> {
        let ratio = self.ratio?;
        if ratio.high < 1.0 - CONTROL_TOLERANCE {
            Some(("ring", 1.0 / ratio.value))
        } else if ratio.low > 1.0 + CONTROL_TOLERANCE {
            Some(("OpenSSL", ratio.value))
        } else {
            None
        }
    }
}

impl Record {
    /// What a reader must be told before trusting the figures.
    pub fn cautions(&self) -> Vec<String> {
        let incomplete = (!self.complete).then(|| {
            "The record is incomplete: its run was interrupted or has not ended.".to_owned()
        });
        let noisy = self
            .find(CONTROL_ID)
            .and_then(|control| control.ratio)
            .filter(|ratio| {
                !(1.0 - CONTROL_TOLERANCE..=1.0 + CONTROL_TOLERANCE).contains(&ratio.value)
            })
            .map(|ratio| {
                format!(
                    "The machine is too noisy: the control, one function paired with itself, gave a \
                     ratio of {}, more than {}% from 1. The control speaks for CPU-bound work only.",
                    units::factor(ratio.value),
                    CONTROL_TOLERANCE * 100.0
                )
            });
        incomplete.into_iter().chain(noisy).collect()
    }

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

    /// The ids that have `status`, by reason.
    pub fn reasons(&self, status: Status) -> Vec<(&str, Vec<&str>)> {
        let results = self.results.iter().filter(|result| result.status == status);
        grouped(results.map(|result| (result.reason_given(), result.id.as_str())))
    }

    /// The runtimes that have a result, in the order of the run.
    pub fn runtime_names(&self) -> Vec<&str> {
        distinct(self.results.iter().map(|result| result.runtime.as_str()))
    }

    /// The kind of a runtime. A simulator's name outweighs what the record lists.
    pub fn kind(&self, runtime: &str) -> RuntimeKind {
        let named = RuntimeKind::from_name(runtime);
        match self.runtimes.iter().find(|info| info.name == runtime) {
            Some(info) if named != RuntimeKind::Simulated => info.kind,
            _ => named,
        }
    }

    /// A runtime's name, with its kind unless that is native.
    pub fn runtime_label(&self, runtime: &str) -> String {
        match self.kind(runtime) {
            RuntimeKind::Native => runtime.to_owned(),
            kind => format!("{runtime} ({})", kind.name()),
        }
    }

    /// The words that must go with a result's figures, if any.
    pub fn mark(&self, result: &Measurement) -> Option<&'static str> {
        match self.kind(&result.runtime) {
            RuntimeKind::Simulated if result.is_emulated() => Some("simulated, emulated EPC"),
            _ if result.is_emulated() => Some("emulated EPC"),
            RuntimeKind::Simulated => Some("simulated"),
            RuntimeKind::Interpreter => Some("interpreter"),
            _ => None,
        }
    }

    /// A sentence for each kind of runtime whose figures could be taken for the cost of SGX.
    pub fn disclaimers(&self) -> Vec<String> {
        let names = self.runtime_names();
        [
            (RuntimeKind::Simulated, NOT_HARDWARE),
            (
                RuntimeKind::Interpreter,
                "An interpreter's figures hold the cost of interpreting",
            ),
        ]
        .into_iter()
        .filter_map(|(kind, sentence)| {
            let mut of_kind = names.clone();
            of_kind.retain(|name| self.kind(name) == kind);
            (!of_kind.is_empty()).then(|| format!("{sentence}: {}.", of_kind.join(", ")))
        })
        .collect()
    }

    /// Every ring result that has an OpenSSL counterpart or was paired with one.
    /// The sweep of batch sizes is left out: it repeats signing.
    pub fn library_pairs(&self) -> Vec<LibraryPair<'_>> {
        self.measured()
            .filter(|result| {
                result.variant() == Some("ring") && result.workload() != "p256_sign_batch"
            })
            .filter_map(|ring| {
                let id = ring.id.replacen("/ring/", "/openssl/", 1);
                Some(match &ring.versus {
                    Some(versus) if versus.id == id => LibraryPair {
                        ring,
                        openssl_ns: Some(versus.other_median_ns),
                        ring_ns: Some(versus.median_ns),
                        ratio: Some(versus.ratio),
                    },
                    _ => LibraryPair {
                        ring,
                        openssl_ns: self.find(&id)?.median_ns,
                        ring_ns: ring.median_ns,
                        ratio: None,
                    },
                })
            })
            .collect()
    }
}
