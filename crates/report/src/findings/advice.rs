//! What would help. Advice rests on a hardware measurement or on an estimate, and never on a simulator's
//! own price of a call.

use sgx_bench_estimate::{Part, Range};

use crate::overview::ranked;
use crate::rows::{Cause, Row, Rows};
use crate::units;

/// The share of an operation's other costs up to which its ECALL is cheap.
const CHEAP: f64 = 0.05;

/// The share from which saving most of an ECALL is worth a thread that spins.
pub const WORTH_A_CORE: f64 = 0.10;

/// From this ratio on, the loss of speculative store bypass is worth a sentence.
const NOTABLE_BYPASS_RATIO: f64 = 1.2;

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
                units::significant(batch, 1)
            ),
        }
    }
}

/// A paragraph for each of the `most` user's benchmarks that SGX slows most, if there is anything to say.
pub(crate) fn for_user_code(rows: &Rows, most: usize) -> Vec<String> {
    let paragraphs = ranked(rows, true).into_iter().filter_map(|line| {
        let row = *line
            .rows
            .iter()
            .find(|row| row.costs().is_some())
            .unwrap_or(&line.rows[0]);
        let no_figure = row
            .no_figure
            .iter()
            .map(|why| format!("It has no estimate. {} {}", why.reason, why.command));
        let second = rows
            .per_ecall(row)
            .filter(|second| second.cause() == Some(Cause::Ecalls));
        let second = second
            .and_then(EcallShare::of)
            .map(|share| format!("An ECALL for each call would cost more. {}", share.remedy()));
        let sentences: Vec<String> = no_figure
            .chain(on_largest_cost(row))
            .chain(row.named())
            .chain(row.gaps())
            .chain(on_paging(row))
            .collect();
        // The second answer alone is not worth a paragraph, since it holds for every short operation.
        let all = || {
            sentences
                .iter()
                .cloned()
                .chain(second)
                .collect::<Vec<_>>()
                .join(" ")
        };
        (!sentences.is_empty()).then(|| format!("{}: {}", line.name, all()))
    });
    paragraphs.take(most).collect()
}

fn on_largest_cost(row: &Row) -> Option<String> {
    let (counts, bypass_ratio) = (&row.result.counts, row.result.times.store_bypass_ratio);
    let bypass = |ratio: f64| {
        format!(
            "An enclave turns off a CPU optimisation, speculative store bypass. That alone makes this code \
             {} here. Unrolling a loop that loads what it has just stored can avoid it.",
            units::slower((ratio - 1.0).into())
        )
    };
    let Some(cause) = row.cause() else {
        // On hardware only the transitions are told from the rest.
        return bypass_ratio
            .filter(|ratio| *ratio >= NOTABLE_BYPASS_RATIO && row.split.is_some())
            .map(bypass);
    };
    let working_set = || units::bytes(row.result.memory.working_set_bytes.unwrap_or(0));
    Some(match cause {
        Cause::Ecalls => {
            let share = EcallShare::of(row)?;
            let pays = if share.0.low >= WORTH_A_CORE {
                " Switchless calls would pay too."
            } else {
                ""
            };
            format!(
                "On hardware an ECALL of its own makes it an estimated {}. {}{pays}",
                units::slower(share.0),
                share.remedy()
            )
        }
        Cause::Ocalls => {
            "OCALLs cost most, so make fewer: cache what they return, or buffer what they write."
                .to_owned()
        }
        Cause::Added(Part::StoreBypass) => bypass(bypass_ratio?),
        Cause::Added(Part::Copies) => match counts.bytes_may_cross.filter(|bytes| *bytes > 0.0) {
            Some(bytes) => format!(
                "Copying its {} into the enclave would cost most. Declare what crosses with `input` and `output`.",
                units::bytes(bytes as u64)
            ),
            None => format!(
                "Copying {} across the boundary costs most, so send less, or keep the data inside.",
                units::bytes((counts.bytes_in? + counts.bytes_out?) as u64)
            ),
        },
        Cause::Added(Part::Paging) => format!(
            "EPC faults cost most, so shrink its working set of {}.",
            working_set()
        ),
        Cause::Added(Part::EncryptedMemory) => format!(
            "Its working set of {} outgrows the cache, and each miss is decrypted. Less memory, or access in order, costs less.",
            working_set()
        ),
        Cause::Added(part) => format!("The largest cost is {}.", part.name()),
        _ => row.saving()?.1,
    })
}

fn on_paging(row: &Row) -> Option<String> {
    let is_priced = row.estimate.as_ref()?.part_ns(Part::Paging).high > 0.0;
    (row.result.memory.faults? > 0.0 && !is_priced).then(|| {
        "It would not fault in a server's EPC; for a small EPC, use `estimate --on client`."
            .to_owned()
    })
}
