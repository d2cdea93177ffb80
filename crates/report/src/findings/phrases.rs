//! Pieces of the sentences that findings are made of.

use sgx_bench_record::Measurement;

use crate::units::{self, or_dash};

pub use crate::units::rate;

/// The ratio of an interval's ends beyond which a finding gives the interval and not just its middle.
const WIDE_INTERVAL: f64 = 1.25;

/// Findings use [`Results::time`](super::Results::time), which adds the estimate.
pub(super) fn time(result: &Measurement) -> String {
    or_dash(result.time_ns(), units::time)
}

/// The size of a result that is sized in bytes.
pub fn size(result: &Measurement) -> String {
    or_dash(result.sized(), |(size, _)| units::bytes(size))
}

pub fn factor(value: f64) -> String {
    if (0.1..1.0).contains(&value) {
        format!("{value:.2}×")
    } else {
        units::significant(value, 3) + "×"
    }
}

/// The paired ratio in brackets, after a space. It is empty for a result without a ratio.
pub fn against_native(result: &Measurement) -> String {
    result.ratio.map_or_else(String::new, |ratio| {
        if ratio.high / ratio.low > WIDE_INTERVAL {
            let (low, high) = (factor(ratio.low), factor(ratio.high));
            format!(" ({low} to {high} native time)")
        } else {
            format!(" ({} native time)", factor(ratio.value))
        }
    })
}

/// "a", "a and b" or "a, b and c". It is `None` for no items.
pub fn list(items: impl IntoIterator<Item = String>) -> Option<String> {
    let mut items: Vec<String> = items.into_iter().collect();
    let last = items.pop()?;
    Some(if items.is_empty() {
        last
    } else {
        format!("{} and {last}", items.join(", "))
    })
}

/// The first and the last result of a sweep, or its only one.
pub fn ends<'a>(sweep: &[&'a Measurement]) -> Vec<&'a Measurement> {
    match *sweep {
        [first, .., last] => vec![first, last],
        _ => sweep.to_vec(),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).collect()
}
