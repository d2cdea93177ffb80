//! From which size of write a pipe is cheap.

use sgx_bench_estimate::{Part, Range};
use sgx_bench_harness::KIB;
use sgx_bench_report::findings::{Crossing, Question, Results, Topic};
use sgx_bench_report::rows::Row;
use sgx_bench_report::units;

/// The steady variant is preferred, because it repeats.
const WRITES: &[&str] = &["pipe_write/steady", "pipe_write"];

/// The ratio up to which a pipe is as good as native.
const LIMIT: f64 = 1.10;

pub const TOPIC: Topic = Topic {
    questions: &[
        Question::new("Writing to a pipe", WRITES).at(64),
        Question::new("Writing to a pipe", WRITES).at(64 * KIB),
    ],
    findings,
    rates: &[
        Question::new("pipe MB/s, 16 B", WRITES).at(16),
        Question::new("pipe MB/s, 32 B", WRITES).at(32),
        Question::new("pipe MB/s, 64 B", WRITES).at(64),
    ],
    ..Topic::EMPTY
};

fn findings(results: Results) -> Vec<String> {
    let mut sweeps = WRITES.iter().map(|name| results.sweep(name));
    let writes = sweeps.find(|sweep| !sweep.is_empty()).unwrap_or_default();
    // Each write is a transition, so a simulator's would make small writes look cheap.
    Vec::from_iter(match results.runtime.is_simulated() {
        true => cheap_by_estimate(&writes),
        false => cheap_from(&writes),
    })
}

fn cheap_from(writes: &[&Row]) -> Option<String> {
    let points = writes
        .iter()
        .filter_map(|row| row.result.benchmark.size.zip(row.result.pairing.ratio));
    let crossing = Crossing::find(points, LIMIT)?;
    let (limit, size) = (crossing.limit(), units::bytes(crossing.size));
    let verdict = match crossing.smaller {
        _ if !crossing.reached => format!("not {limit} at the largest write measured, {size}"),
        Some(_) => format!("{limit} from writes of {size}"),
        None => format!("{limit} from the smallest write measured, {size}"),
    };
    Some(format!("A pipe is {verdict} ({}).", crossing.evidence()))
}

/// From which size the OCALL and its copy would be cheap on hardware.
fn cheap_by_estimate(writes: &[&Row]) -> Option<String> {
    let share = |row: &&Row| {
        let estimate = row.estimate.as_ref()?;
        let added_ns = estimate.part_ns(Part::Transitions) + estimate.part_ns(Part::Copies);
        Some((units::size(row.result)?, added_ns * row.native_ns?.recip()))
    };
    let shares: Vec<_> = writes.iter().filter_map(share).collect();
    let from = |end: fn(&Range) -> f64| {
        let cheap = shares
            .iter()
            .rev()
            .take_while(|(_, share)| 1.0 + end(share) <= LIMIT);
        cheap.last()
    };
    let (verdict, (size, share)) = match (from(|share| share.high), from(|share| share.low)) {
        (Some(surely), _) => ("a pipe is cheap from writes of", surely),
        (None, Some(possibly)) => ("a pipe may be cheap from writes of", possibly),
        (None, None) => ("a pipe is not cheap in writes of up to", shares.last()?),
    };
    Some(format!(
        "On hardware {verdict} {size}, which the OCALL and its copy make an estimated {}.",
        units::slower(*share)
    ))
}
