//! The words that go with a record's figures, wherever they are shown.

use sgx_bench_record::{Measurement, Record, RuntimeId, RuntimeKind};
use sgx_bench_text::group::distinct;

use crate::document::Block;
use crate::units;

pub const NOT_HARDWARE: &str = "Simulated figures are not hardware costs";

pub const SWITCHLESS_BASELINE: &str =
    "The baseline of a switchless call is a round trip between two cores, not a function call.";

/// How far the control's ratio may be from 1 before the machine counts as too noisy.
pub(crate) const CONTROL_TOLERANCE: f64 = 0.01;

/// Why a benchmark was skipped, or how it failed.
pub(crate) fn reason(result: &Measurement) -> &str {
    result.reason.as_deref().unwrap_or("no reason given")
}

/// A runtime's name, with its kind unless that is native.
pub(crate) fn runtime(runtime: &RuntimeId) -> String {
    match runtime.kind {
        RuntimeKind::Native => runtime.to_string(),
        kind => format!("{runtime} ({})", kind.name()),
    }
}

pub(crate) fn runtimes(record: &Record) -> String {
    let labels: Vec<String> = record.runtimes_used().into_iter().map(runtime).collect();
    labels.join(", ")
}

/// The words that must go with a result's figures, if any.
pub(crate) fn mark(result: &Measurement) -> Option<&'static str> {
    match result.runtime.kind {
        RuntimeKind::Simulated if result.is_emulated() => Some("simulated, emulated EPC"),
        _ if result.is_emulated() => Some("emulated EPC"),
        RuntimeKind::Simulated => Some("simulated"),
        RuntimeKind::Interpreter => Some("interpreter"),
        _ => None,
    }
}

/// The statistic of the times that a record shows.
pub(crate) fn statistic(record: &Record) -> &'static str {
    match record.measured().any(|result| !result.time_is_median()) {
        true => "fastest round",
        false => "median",
    }
}

/// The CPU, the rounds that the benchmarks had, and the runtimes.
pub(crate) fn run(record: &Record) -> [String; 2] {
    let mut rounds = distinct(record.measured().map(|result| result.times.rounds.len()));
    rounds.retain(|rounds| *rounds > 0);
    rounds.sort_unstable();
    let rounds = match rounds[..] {
        [] => String::new(),
        [all] => format!(" Rounds: {all}."),
        [fewest, .., most] => format!(" Rounds: {fewest} to {most}."),
    };
    let quick = if record.quick { " A quick run." } else { "" };
    let runtimes = match record.results.is_empty() {
        true if record.program.is_some() => "A program, observed natively.".to_owned(),
        true => "No benchmark ran.".to_owned(),
        false => format!("Runtimes: {}.{rounds}{quick}", runtimes(record)),
    };
    [format!("CPU: {}", record.machine.cpu), runtimes]
}

/// Says so if the whole run had speculative store bypass disabled.
pub(crate) fn bypass_disabled(record: &Record) -> Option<String> {
    let text = "The whole run had speculative store bypass disabled, as an enclave has. The native times \
                already hold that loss, so no ratio or part of an estimate shows it.";
    record.machine.store_bypass_disabled?.then(|| text.into())
}

/// What a reader must be told before trusting the figures.
pub fn cautions(record: &Record) -> Vec<String> {
    let incomplete = "The record is incomplete: its run was interrupted or has not ended.";
    let control = record.control().and_then(|control| control.pairing.ratio);
    let tolerated = 1.0 - CONTROL_TOLERANCE..=1.0 + CONTROL_TOLERANCE;
    let noisy = control.filter(|ratio| !tolerated.contains(&ratio.value)).map(|ratio| {
        format!(
            "The machine is too noisy: the control, one function paired with itself, gave a ratio \
             of {}, more than {}% from 1. The control tests only CPU-bound work.",
            units::factor(ratio.value),
            CONTROL_TOLERANCE * 100.0
        )
    });
    let incomplete = (!record.complete).then(|| incomplete.to_owned());
    let cautions = [incomplete, noisy, bypass_disabled(record)];
    cautions.into_iter().flatten().collect()
}

/// The disclaimers and the cautions.
pub(crate) fn warnings(record: &Record) -> Vec<Block> {
    let lines = [disclaimers(record), cautions(record)].concat();
    lines.into_iter().map(Block::Warning).collect()
}

/// A sentence for each kind of runtime whose figures could be taken for the cost of SGX.
pub(crate) fn disclaimers(record: &Record) -> Vec<String> {
    let interpreting = "An interpreter's figures include the cost of interpreting";
    let sentence = |(kind, sentence)| {
        let of_kind = record
            .runtimes_used()
            .into_iter()
            .filter(|runtime| runtime.kind == kind);
        let names = units::list(of_kind.map(RuntimeId::to_string))?;
        Some(format!("{sentence}: {names}."))
    };
    let kinds = [
        (RuntimeKind::Simulated, NOT_HARDWARE),
        (RuntimeKind::Interpreter, interpreting),
    ];
    kinds.into_iter().filter_map(sentence).collect()
}
