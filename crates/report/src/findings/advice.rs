//! What would help. Advice rests on a hardware measurement or on an estimate, and never on a simulator's
//! own price of a call.

use std::collections::HashSet;

use sgx_bench_estimate::{Estimate, Part, Range};
use sgx_bench_record::Measurement;

use crate::overview::ranked;
use crate::rows::{Cause, NoFigure, Row, Rows};
use crate::units;

/// The share of an operation's other costs up to which its ECALL is cheap.
const CHEAP: f64 = 0.05;

/// The share from which saving most of an ECALL is worth a thread that spins.
pub const WORTH_A_CORE: f64 = 0.10;

/// From this ratio on, the loss of speculative store bypass is worth a sentence.
const NOTABLE_BYPASS_RATIO: f64 = 1.2;

const BYPASS: &str = "An enclave turns that CPU optimisation off. It helps to unroll a loop that loads what \
    it has just stored.";
const MISSES: &str =
    "An enclave decrypts each miss, so it helps to use less memory, or to read it in order.";
const FITS_A_SERVER: &str =
    "It would not fault in a server's EPC; for a small EPC, use `estimate --on client`.";

/// What an ECALL of its own would add to an operation on hardware, as a share of its other costs.
#[derive(Clone, Copy, Debug)]
pub struct EcallShare(pub Range);

impl EcallShare {
    /// It is `None` for a runtime that is neither simulated nor hardware, and where a figure is missing.
    pub fn of(row: &Row) -> Option<Self> {
        let (total_ns, ecalls_ns, one_ns) =
            (row.costs()?.total_ns(), row.ecalls_ns(), row.ecall_ns?);
        let rest_ns = Range::new(total_ns.low - ecalls_ns.low, total_ns.high - ecalls_ns.high);
        let share = Range::new(one_ns.low / rest_ns.high, one_ns.high / rest_ns.low);
        (ecalls_ns.high > 0.0 && rest_ns.low > 0.0).then_some(Self(share))
    }

    /// How many operations must share an ECALL for it to add at most 5%, over the whole range.
    pub fn remedy(self) -> String {
        let batch = (self.0.high / CHEAP).ceil();
        // The range supports one digit.
        let step = 10f64.powf(batch.log10().floor());
        match (batch / step).ceil() * step {
            ..=1.0 => "That needs no batching.".to_owned(),
            batch => format!(
                "With {} operations in each ECALL, it adds under 5%.",
                units::thousands(batch)
            ),
        }
    }
}

/// A paragraph for each of the `most` user's benchmarks that SGX slows most, if there is anything to say.
/// `with_notes` adds what the full table gives in footnotes.
pub(crate) fn for_user_code(rows: &Rows, most: usize, with_notes: bool) -> Vec<String> {
    let mut explained = HashSet::new();
    let paragraphs = ranked(rows, true).into_iter().filter_map(|line| {
        let with_costs = line.rows.iter().find(|row| row.costs().is_some());
        let row = *with_costs.unwrap_or(&line.rows[0]);
        let mut sentences = Vec::from_iter(row.gramine_origin().filter(|_| with_notes));
        if let Some(NoFigure { reason, command }) = &row.no_figure {
            sentences.push(format!("It has no estimate. {reason} {command}"));
        }
        if let Some((finding, remedy)) = on_largest_cost(row) {
            sentences.push(finding);
            sentences.extend(
                (!remedy.is_empty() && explained.insert(remedy)).then(|| remedy.to_owned()),
            );
        }
        if with_notes {
            sentences.extend([row.named(), row.gaps()].concat());
        }
        let is_unpaged = |estimate: &Estimate| estimate.part_ns(Part::Paging).high == 0.0;
        if row.result.memory.faults > Some(0.0) && row.estimate.as_ref().is_some_and(is_unpaged) {
            sentences.push(FITS_A_SERVER.into());
        }
        (!sentences.is_empty()).then(|| format!("{}: {}", line.name, sentences.join(" ")))
    });
    paragraphs.take(most).collect()
}

/// What costs most, and a remedy that is the same for any benchmark.
fn on_largest_cost(row: &Row) -> Option<(String, &'static str)> {
    let Measurement {
        counts,
        times,
        memory,
        ..
    } = row.result;
    // On hardware only the transitions are told from the rest.
    let loses_bypass =
        row.split.is_some() && times.store_bypass_ratio >= Some(NOTABLE_BYPASS_RATIO);
    let cause = row
        .cause()
        .or(loses_bypass.then_some(Cause::Added(Part::StoreBypass)))?;
    let working_set = memory
        .active_bytes()
        .map(|bytes| format!("Its working set of {}", units::bytes(bytes)));
    Some(match cause {
        Cause::Ecalls => {
            let share = EcallShare::of(row)?;
            let remedy = if share.0.low >= WORTH_A_CORE {
                "Switchless calls would pay too."
            } else {
                ""
            };
            (format!("Its ECALL costs most. {}", share.remedy()), remedy)
        }
        Cause::Ocalls => (
            "OCALLs cost most.".into(),
            "Make fewer: keep what they return, and buffer what they write.",
        ),
        Cause::Added(Part::StoreBypass) => {
            let slower = units::slower((times.store_bypass_ratio? - 1.0).into());
            (
                format!("Without speculative store bypass it is {slower} here."),
                BYPASS,
            )
        }
        Cause::Added(Part::Copies) if counts.bytes_may_cross > Some(0.0) => (
            format!(
                "Copying in its {} would cost most.",
                units::bytes(counts.bytes_may_cross? as u64)
            ),
            "Declare what really crosses the boundary with `input` and `output`.",
        ),
        Cause::Added(Part::Copies) => {
            let bytes = units::bytes((counts.bytes_in? + counts.bytes_out?) as u64);
            (
                format!("Copying {bytes} across the boundary costs most."),
                "Send less, or keep the data inside.",
            )
        }
        Cause::Added(Part::Paging) => (format!("{} outgrows the EPC.", working_set?), ""),
        Cause::Added(Part::EncryptedMemory) => (
            format!("{} outgrows the CPU's cache.", working_set?),
            MISSES,
        ),
        Cause::Added(Part::Encryption) => (
            "Encryption costs most.".into(),
            "Gramine encrypts pipes, and each new thread takes a TLS handshake.",
        ),
        Cause::SlowerInside => ("Its own work is slower inside.".into(), row.why_slower()),
        Cause::Added(part) => (format!("Its largest cost is {}.", part.name()), ""),
        _ => (row.saving()?.1, ""),
    })
}
