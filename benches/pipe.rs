//! Pipes to another process. The loop that writes runs inside the runtime, so each write is one OCALL.

use std::time::Duration;

use sgx_bench_harness::{KIB, Suite};
use sgx_bench_record::Measurement;
use sgx_bench_report::estimate::Range;
use sgx_bench_report::findings::phrases::{against_native, ends, list, rate, size};
use sgx_bench_report::findings::{Crossing, Rate, Results, Topic, advice};
use sgx_bench_runtimes::Capabilities;
use sgx_bench_runtimes::pipe::{Piped, Placement};
use sgx_bench_text::units;

/// Long enough to fill the pipe, so that what one side leaves in it costs the other little.
const BLOCK: Duration = Duration::from_millis(2);
const SIZES: [u64; 6] = [16, 32, 64, 4 * KIB, 64 * KIB, 128 * KIB];

pub fn benchmarks(suite: &mut Suite) {
    let one_cpu = suite.sweeps.cpus < 2;
    let write = |bytes, placement| Piped {
        bytes: Some(bytes),
        placement,
    };
    let round_trip = |placement| Piped {
        bytes: None,
        placement,
    };

    let mut group = suite.benchmark_group("pipe_write");
    group
        .uses(Capabilities::PIPE)
        .block_time(BLOCK)
        .shares_cpu(one_cpu);
    for bytes in SIZES {
        group
            .bench(write(bytes, Placement::OtherCpu))
            .throughput(bytes);
    }
    for bytes in SIZES {
        group
            .bench_function("steady", write(bytes, Placement::WritersCpu))
            .throughput(bytes)
            .shares_cpu(true);
    }

    let mut group = suite.benchmark_group("pipe_round_trip");
    group
        .uses(Capabilities::PIPE)
        .block_time(BLOCK)
        .shares_cpu(one_cpu)
        .tails();
    group.bench(round_trip(Placement::OtherCpu));
    group
        .bench_function("steady", round_trip(Placement::WritersCpu))
        .shares_cpu(true);
}

/// Findings rest on the steady variant, which repeats. Older records have only the other.
const WRITES: &[&str] = &["pipe_write/steady", "pipe_write"];
const ROUND_TRIPS: &[&str] = &["pipe_round_trip/steady", "pipe_round_trip"];

/// The ratio up to which a pipe is as good as native.
const LIMIT: f64 = 1.10;

pub const PIPES: Topic = Topic::new("Pipes", findings).with_rates(&[
    throughput("pipe MB/s, 16 B", 16),
    throughput("pipe MB/s, 32 B", 32),
    throughput("pipe MB/s, 64 B", 64),
]);

const fn throughput(title: &'static str, bytes: u64) -> Rate {
    Rate {
        title,
        stems: WRITES,
        size: Some(bytes),
    }
}

fn findings(results: Results) -> Vec<String> {
    let first_of = |stems: &[&str]| {
        let mut sweeps = stems.iter().map(|stem| results.sweep(stem));
        sweeps.find(|sweep| !sweep.is_empty()).unwrap_or_default()
    };
    let writes = first_of(WRITES);
    let round_trip = first_of(ROUND_TRIPS).pop().map(|result| {
        let time = results.time_and_ratio(result);
        format!("A round trip takes {time}, {}.", reader(result))
    });
    // Each write is a transition, so a simulator's would make small writes look cheap.
    let cheap = match results.is_simulated() {
        true => cheap_by_estimate(results, &writes),
        false => cheap_from(&writes),
    };
    [rates(results, &writes), cheap, round_trip]
        .into_iter()
        .flatten()
        .collect()
}

fn reader(result: &Measurement) -> &'static str {
    match result.variant() {
        Some(_) => "with the reader on the same CPU",
        None => "with the reader on another CPU",
    }
}

fn rates(results: Results, writes: &[&Measurement]) -> Option<String> {
    let rates = ends(writes)
        .into_iter()
        .map(|result| match result.bytes_per_operation {
            Some(_) => format!(
                "{}{} in writes of {}{}",
                rate(result),
                results.beside_rate(result),
                size(result),
                // A simulated ratio would make small writes look cheap.
                if results.is_simulated() {
                    String::new()
                } else {
                    against_native(result)
                }
            ),
            None => format!("{} in {}", size(result), results.time_and_ratio(result)),
        });
    Some(format!(
        "A pipe moves {}, {}.",
        list(rates)?,
        reader(writes.first()?)
    ))
}

fn cheap_from(writes: &[&Measurement]) -> Option<String> {
    let points = writes
        .iter()
        .filter_map(|result| Some((result.sized()?.0, result.ratio?)));
    let crossing = Crossing::find(points, LIMIT)?;
    let (limit, size) = (crossing.limit(), units::bytes(crossing.size));
    let verdict = match crossing.smaller {
        _ if !crossing.reached => format!("not {limit} at the largest write measured, {size}"),
        Some(_) => format!("{limit} from writes of {size}"),
        None => format!("{limit} from the smallest write measured, {size}"),
    };
    Some(format!("A pipe is {verdict} ({}).", crossing.evidence()))
}

/// From which write size the OCALL and its copy would be cheap on hardware.
fn cheap_by_estimate(results: Results, writes: &[&Measurement]) -> Option<String> {
    let shares: Vec<_> = writes
        .iter()
        .filter_map(|result| Some((size(result), advice::boundary_share(results, result)?)))
        .collect();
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
        (None, None) => ("a pipe is not cheap even in writes of", shares.last()?),
    };
    Some(format!(
        "On hardware {verdict} {size}, where the OCALL and its copy add an estimated {}.",
        share.as_percent()
    ))
}
