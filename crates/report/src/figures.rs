//! Which figures of a result a reader gets, so that every table and page shows the same ones.

use crate::labels::SWITCHLESS_BASELINE;
use sgx_bench_record::{Measurement, Record, Role, RuntimeKind};
use sgx_bench_text::group::distinct;

use crate::units;

/// The price of an ECALL on slow hardware, at which the harness's share of a time is judged.
const SLOW_ECALL_NS: f64 = 5000.0;

/// From this share on, the harness's enclosing ECALL is shown beside a time.
const NOTABLE_SHARE: f64 = 0.01;

/// The statistic of the times that a record shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    FastestRound,
    /// The record has no rounds.
    Median,
}

impl Statistic {
    pub fn of(record: &Record) -> Self {
        if record.measured().any(|result| result.best_ns.is_some()) {
            Self::FastestRound
        } else {
            Self::Median
        }
    }

    /// The title of a column of times.
    pub fn title(self) -> &'static str {
        match self {
            Self::FastestRound => "best",
            Self::Median => "median",
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::FastestRound => "fastest round",
            Self::Median => "median",
        }
    }
}

/// The time of a result's baseline, which is the one in the baseline's own result.
pub fn baseline_ns(record: &Record, result: &Measurement) -> Option<f64> {
    let own = record.find(result.twin.as_ref()?);
    // A median must not stand beside a fastest round.
    let while_paired = result.twin_median_ns.filter(|_| result.best_ns.is_none());
    own.and_then(Measurement::time_ns).or(while_paired)
}

/// The share of a time that the harness's enclosing ECALL takes at 5 µs an ECALL, if that is notable.
fn harness_share(record: &Record, result: &Measurement) -> Option<f64> {
    let (harness_ns, time_ns) = (result.harness_ecalls()? * SLOW_ECALL_NS, result.time_ns()?);
    let total_ns = match record.kind(&result.runtime) {
        RuntimeKind::Hardware => time_ns.max(harness_ns),
        _ => time_ns + harness_ns,
    };
    Some(harness_ns / total_ns).filter(|share| *share >= NOTABLE_SHARE)
}

/// The words that qualify the time of one row: another statistic, and the harness's share.
pub fn qualifiers(record: &Record, result: &Measurement) -> Vec<String> {
    let is_exception = result.time_is_median() && Statistic::of(record) != Statistic::Median;
    let share = harness_share(record, result).map(|share| format!("harness {:.0}%", share * 100.0));
    let median = is_exception.then(|| "median".to_owned());
    median.into_iter().chain(share).collect()
}

/// Says what the times and ratios of a table of all results are.
pub fn legend(record: &Record) -> String {
    let mut text = match Statistic::of(record) {
        Statistic::FastestRound => {
            "Times and counts are per operation. A time is that of the fastest round (\"best\"), \
             which repeats better than the median. A ratio is the median over the rounds of the \
             time over the baseline's, measured in pairs, so it can differ from the quotient of \
             the two times."
        }
        Statistic::Median => {
            "Times and counts are per operation. A time is the median in one process. A ratio is \
             the time over the baseline's, measured in pairs, so it can differ from the quotient \
             of the two times."
        }
    }
    .to_owned();
    if record
        .measured()
        .any(|result| harness_share(record, result).is_some())
    {
        text += &format!(
            " \"harness\" is the share of a time that the harness's enclosing ECALL would take at {} \
             an ECALL.",
            units::count(SLOW_ECALL_NS / 1000.0) + " µs"
        );
    }
    text
}

/// A result's own notes, and what its baseline is where its role makes the ratio easy to misread.
pub fn notes<'a>(record: &Record, result: &'a Measurement) -> Vec<&'a str> {
    let has_no_epc =
        record.kind(&result.runtime) == RuntimeKind::Simulated && !result.is_emulated();
    let of_role = match result.role() {
        _ if result.twin.is_none() => None,
        Role::SwitchlessEcall | Role::SwitchlessOcall => Some(SWITCHLESS_BASELINE),
        Role::SequentialAccess | Role::RandomAccess if has_no_epc => {
            Some("A simulator has no EPC, so this sweep cannot show the EPC's knee.")
        }
        _ => None,
    };
    distinct(result.notes.iter().map(String::as_str).chain(of_role))
}
