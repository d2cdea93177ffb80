//! The findings about a user's benchmarks, which have no family file.

use sgx_bench_record::Measurement;

use super::advice::{EcallShare, largest_part};
use super::phrases::{factor, list};
use super::results::Results;
use super::topic::Topic;
use crate::estimate::{OWN_FAMILY, Part};
use crate::units;
use sgx_bench_text::group::distinct;

pub const OWN: Topic = Topic::new("Your code", findings);

/// Up to this many benchmarks, each one's advice fits beside its figures in a summary.
const FEW: usize = 4;

/// From this ratio on, the loss of speculative store bypass is worth a sentence.
const NOTABLE_BYPASS_RATIO: f64 = 1.2;

/// The figures and the advice for each benchmark, the largest overhead on hardware first.
fn findings(results: Results) -> Vec<String> {
    let own = results
        .measured()
        .filter(|result| result.family_name() == OWN_FAMILY);
    let mut own: Vec<&Measurement> = own.collect();
    let overhead = |result: &Measurement| {
        let estimated = results
            .estimate(result)
            .and_then(|estimate| estimate.ratio());
        let measured = result.ratio.map_or(0.0, |ratio| ratio.value);
        estimated.map_or(measured, |ratio| ratio.middle())
    };
    own.sort_by(|a, b| overhead(b).total_cmp(&overhead(a)));
    let figures = own.iter().map(|result| figures(results, result));
    let advice = own.iter().map(|result| advice(results, result));
    if own.len() <= FEW {
        let both = figures.zip(advice);
        both.map(|(figures, advice)| format!("{figures} {advice}").trim_end().to_owned())
            .collect()
    } else {
        let advice = own
            .iter()
            .zip(advice)
            .filter(|(_, advice)| !advice.is_empty());
        let named = advice.map(|(result, advice)| format!("{}: {advice}", name(result)));
        figures.chain(named).collect()
    }
}

fn name(result: &Measurement) -> String {
    let size = units::size(result).map(|size| format!(" at {size}"));
    format!("{}{}", result.stem(), size.unwrap_or_default())
}

fn figures(results: Results, result: &Measurement) -> String {
    format!("{} takes {}.", name(result), results.time_and_ratio(result))
}

fn advice(results: Results, result: &Measurement) -> String {
    let mut sentences = Vec::new();
    if let Some(Err(why)) = results.estimates.get(&result.id) {
        sentences.push(format!(
            "It has no estimate. {} {}",
            why.reason, why.command
        ));
    }
    let estimate = results.estimate(result);
    if let Some((estimate, largest)) = estimate.zip(estimate.and_then(largest_part)) {
        let ratio = estimate
            .ratio_figure()
            .map(|ratio| format!(" that is {ratio} native time, and"));
        sentences.push(format!(
            "On hardware{} {largest}.",
            ratio.unwrap_or_default()
        ));
        if result.faults.is_some_and(|faults| faults > 0.0)
            && estimate.part_ns(Part::Paging).high == 0.0
        {
            sentences.push("It would not fault in a server's EPC; for a small EPC, use `estimate --on client`.".to_owned());
        }
        let missing = distinct(
            estimate
                .missing
                .iter()
                .map(|(part, _)| Part::name(*part).to_owned()),
        );
        sentences.extend(list(missing).map(|parts| format!("The estimate lacks {parts}.")));
    }
    if let Some(share) = EcallShare::of(results, result) {
        let estimated = if estimate.is_some() {
            " an estimated"
        } else {
            ""
        };
        sentences.push(format!(
            "The ECALL adds{estimated} {}. {}",
            share.percent(),
            share.remedy()
        ));
    }
    if let Some(ratio) = result
        .store_bypass_ratio
        .filter(|ratio| *ratio >= NOTABLE_BYPASS_RATIO)
    {
        sentences.push(format!(
            "Without store bypass, as in an enclave, it takes {} as long natively.",
            factor(ratio)
        ));
    }
    sentences.join(" ")
}
