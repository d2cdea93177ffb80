//! The notes on a row, and their numbers.

use std::collections::HashMap;

use sgx_bench_record::{Access, Boundary, Call, Measurement, Record, Role};
use sgx_bench_text::group::distinct;

use super::Row;
use crate::document::Block;
use crate::labels::SWITCHLESS_BASELINE;
use crate::units;

const RARE: &str = "Its OCALLs come too seldom to be named, or counted well. To measure them, put so much work \
    into one operation that it includes them.";

/// The notes of a result and of the baseline that shares its row, and what could mislead in its ratio.
pub(super) fn of(record: &Record, row: &Row) -> Vec<String> {
    let result = row.result;
    let has_no_epc = result.runtime.is_simulated() && !result.is_emulated();
    let of_role = match result.role() {
        _ if result.pairing.twin.is_none() => None,
        Role::Boundary(Boundary::SwitchlessEcall | Boundary::SwitchlessOcall) => {
            Some(SWITCHLESS_BASELINE)
        }
        Role::Access(Access::Sequential | Access::Random) if has_no_epc => {
            Some("A simulator has no EPC, so this sweep cannot show the EPC's knee.")
        }
        _ => None,
    };
    let stated = [result]
        .into_iter()
        .chain(record.baseline(result))
        .flat_map(|result| &result.notes);
    distinct(
        stated
            .cloned()
            .chain(of_role.map(String::from))
            .chain(named(result)),
    )
}

/// Which OCALLs it makes, the most frequent first, and which files it looks for in vain.
fn named(result: &Measurement) -> Vec<String> {
    let calls = result.counts.calls.iter().flatten();
    let mut leaving: Vec<&Call> = calls.filter(|call| call.ocalls > 0.0).collect();
    leaving.sort_by(|a, b| b.ocalls.total_cmp(&a.ocalls));
    let words: Vec<String> = leaving.into_iter().map(described).collect();
    let is_rare = result.counts.calls.is_some() && result.counts.ocalls > Some(0.0);
    let ocalls = match words.is_empty() {
        true => is_rare.then(|| RARE.into()),
        false => Some(format!("OCALLs in each operation: {}.", words.join("; "))),
    };
    let absent = units::list(result.counts.absent_paths.iter().cloned())
        .map(|paths| format!("Looked for, and absent both natively and in the enclave: {paths}."));
    ocalls.into_iter().chain(absent).collect()
}

/// As in "6 × clock_gettime, from now < log, and from expire".
fn described(call: &Call) -> String {
    let mut words = format!("{} × {}", units::count(call.count), call.name);
    if call.ocalls != call.count {
        words += &format!(" (OCALLs: {})", units::count(call.ocalls));
    }
    if !call.callers.is_empty() {
        words += &format!(", from {}", call.callers.join(" < "));
    }
    if !call.other_callers.is_empty() {
        words += &format!(", and from {}", units::first_few(&call.other_callers));
    }
    words
}

impl Row<'_> {
    /// Which OCALLs it makes, and which files it looks for in vain.
    pub(crate) fn named(&self) -> Vec<String> {
        named(self.result)
    }

    /// Where an estimate for Gramine comes from, which its first note says.
    pub(crate) fn gramine_origin(&self) -> Option<String> {
        self.gramine_mark()?;
        self.estimate.as_ref()?.notes.first().cloned()
    }

    /// How its estimate came about.
    pub(crate) fn estimate_notes(&self) -> Vec<String> {
        let notes = self
            .estimate
            .iter()
            .flat_map(|estimate| estimate.notes.iter().cloned());
        notes
            .chain(self.saving().map(|(_, sentence)| sentence))
            .collect()
    }

    /// What its estimate leaves out.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let missing = self.estimate.iter().flat_map(|estimate| &estimate.missing);
        let sentence = |(part, reason): &(sgx_bench_estimate::Part, String)| {
            format!(
                "The estimate is a lower bound, with {} missing: {reason}.",
                part.name()
            )
        };
        missing.map(sentence).collect()
    }
}

/// Notes, numbered in the order of their first use.
#[derive(Default)]
pub(crate) struct Footnotes {
    numbers: HashMap<String, usize>,
    pub blocks: Vec<Block>,
}

impl Footnotes {
    /// `name` with the numbers of its notes, as in `name *1,3`.
    pub fn refer(&mut self, name: &str, notes: impl IntoIterator<Item = String>) -> String {
        let numbers = notes.into_iter().map(|note| {
            *self.numbers.entry(note).or_insert_with_key(|note| {
                self.blocks
                    .push(Block::Note(format!("*{} {note}", self.blocks.len() + 1)));
                self.blocks.len()
            })
        });
        let mut numbers = distinct(numbers);
        numbers.sort_unstable();
        let numbers: Vec<String> = numbers.iter().map(usize::to_string).collect();
        if numbers.is_empty() {
            name.to_owned()
        } else {
            format!("{name} *{}", numbers.join(","))
        }
    }
}
