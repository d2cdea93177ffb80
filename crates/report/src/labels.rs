//! The words that go with a record's figures, wherever they are shown.

use sgx_bench_record::{Measurement, Record, Role, RuntimeKind, Status};
use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::units;

pub const NOT_HARDWARE: &str = "Simulated figures are not hardware costs";

pub const SWITCHLESS_BASELINE: &str =
    "The baseline of a switchless call is a round trip between two cores, not a function call.";

/// How far the control's ratio may be from 1 before the machine counts as too noisy.
pub const CONTROL_TOLERANCE: f64 = 0.01;

/// Why a benchmark was skipped, or how it failed.
pub fn reason(result: &Measurement) -> &str {
    result.reason.as_deref().unwrap_or("no reason given")
}

pub trait Labels {
    /// The measured result that pairs one function with itself.
    fn control(&self) -> Option<&Measurement>;

    /// The runtimes that have a measured result and are not native.
    fn runtimes_under_test(&self) -> Vec<&str>;

    /// What a reader must be told before trusting the figures.
    fn cautions(&self) -> Vec<String>;

    /// The ids that have `status`, by reason.
    fn reasons(&self, status: Status) -> Vec<(&str, Vec<&str>)>;

    /// A runtime's name, with its kind unless that is native.
    fn runtime_label(&self, runtime: &str) -> String;

    /// The words that must go with a result's figures, if any.
    fn mark(&self, result: &Measurement) -> Option<&'static str>;

    /// A sentence for each kind of runtime whose figures could be taken for the cost of SGX.
    fn disclaimers(&self) -> Vec<String>;
}

impl Labels for Record {
    fn control(&self) -> Option<&Measurement> {
        self.measured()
            .find(|result| result.role() == Role::Control)
    }

    fn runtimes_under_test(&self) -> Vec<&str> {
        let mut runtimes = distinct(self.measured().map(|result| result.runtime.as_str()));
        runtimes.retain(|runtime| self.kind(runtime) != RuntimeKind::Native);
        runtimes
    }

    fn cautions(&self) -> Vec<String> {
        let incomplete = (!self.complete).then(|| {
            "The record is incomplete: its run was interrupted or has not ended.".to_owned()
        });
        let noisy = self
            .control()
            .and_then(|control| control.ratio)
            .filter(|ratio| {
                !(1.0 - CONTROL_TOLERANCE..=1.0 + CONTROL_TOLERANCE).contains(&ratio.value)
            })
            .map(|ratio| {
                format!(
                    "The machine is too noisy: the control, one function paired with itself, \
                     gave a ratio of {}, more than {}% from 1. The control tests only CPU-bound \
                     work.",
                    units::factor(ratio.value),
                    CONTROL_TOLERANCE * 100.0
                )
            });
        incomplete.into_iter().chain(noisy).collect()
    }

    fn reasons(&self, status: Status) -> Vec<(&str, Vec<&str>)> {
        let results = self.results.iter().filter(|result| result.status == status);
        grouped(results.map(|result| (reason(result), result.id.as_str())))
    }

    fn runtime_label(&self, runtime: &str) -> String {
        match self.kind(runtime) {
            RuntimeKind::Native => runtime.to_owned(),
            kind => format!("{runtime} ({})", kind.name()),
        }
    }

    fn mark(&self, result: &Measurement) -> Option<&'static str> {
        match self.kind(&result.runtime) {
            RuntimeKind::Simulated if result.is_emulated() => Some("simulated, emulated EPC"),
            _ if result.is_emulated() => Some("emulated EPC"),
            RuntimeKind::Simulated => Some("simulated"),
            RuntimeKind::Interpreter => Some("interpreter"),
            _ => None,
        }
    }

    fn disclaimers(&self) -> Vec<String> {
        let names = self.runtime_names();
        [
            (RuntimeKind::Simulated, NOT_HARDWARE),
            (
                RuntimeKind::Interpreter,
                "An interpreter's figures include the cost of interpreting",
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
}
