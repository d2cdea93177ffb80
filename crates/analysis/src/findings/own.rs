//! The findings about a user's benchmarks, which have no family file.

use sgx_bench_record::Measurement;

use super::phrases::{against_native, time};
use super::results::Results;
use super::topic::Topic;

pub const OWN: Topic = Topic::new("Your code", findings);

/// One sentence for each benchmark, the largest overhead first.
fn findings(results: Results) -> Vec<String> {
    let own = results
        .measured()
        .filter(|result| result.family_name() == "own");
    let mut own: Vec<&Measurement> = own.collect();
    let ratio = |result: &Measurement| result.ratio.map_or(0.0, |ratio| ratio.value);
    own.sort_by(|a, b| ratio(b).total_cmp(&ratio(a)));
    own.iter()
        .map(|result| {
            format!(
                "{} takes {}{}.",
                result.stem(),
                time(result),
                against_native(result)
            )
        })
        .collect()
}
