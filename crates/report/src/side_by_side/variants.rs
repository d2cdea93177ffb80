//! Two variants of a workload, each natively and in every runtime.

use sgx_bench_record::{Measurement, Ratio, Record};

use super::table::Table;
use crate::estimate::{Estimate, Estimates};
use crate::figures::Statistic;
use crate::findings::Variants;
use crate::labels::Labels;
use crate::units::{self, or_dash};

pub(super) fn table(record: &Record, variants: Variants) -> Option<Table> {
    let [(_, first), (_, second)] = variants.names;
    let estimates = Estimates::on_server(record);
    let parts = variants
        .workloads
        .iter()
        .filter_map(|workload| part(record, &estimates, workload, variants));
    let parts: Vec<_> = parts.collect();
    (!parts.is_empty()).then(|| Table {
        title: format!("{first} against {second}"),
        parts,
        note: format!(
            "Operations a second come from the {}. A percentage is the difference in time, measured in \
             pairs. Average, minimum and maximum are of single calls, each timed alone.",
            Statistic::of(record).in_words()
        ),
    })
}

/// The header and the rows of one workload, if both variants of it were measured.
fn part(
    record: &Record,
    estimates: &Estimates,
    workload: &str,
    variants: Variants,
) -> Option<Vec<Vec<String>>> {
    let against = format!("vs {}", variants.names[0].1);
    let header = [
        workload,
        "op/s",
        "vs native",
        &against,
        "average",
        "minimum",
        "maximum",
    ];
    let mut rows = vec![header.map(String::from).to_vec()];
    let mut estimated = vec![Some("est. vs native".to_owned())];
    for (variant, name) in variants.names {
        let stem = format!("{workload}/{variant}");
        let mut results = record
            .measured()
            .filter(|result| result.stem() == stem)
            .peekable();
        results.peek()?;
        for result in results {
            rows.push(row(record, name, result));
            estimated.push(estimates.of(result).and_then(Estimate::ratio_figure));
        }
    }
    if estimated[1..].iter().any(Option::is_some) {
        for (row, cell) in rows.iter_mut().zip(estimated) {
            row.push(or_dash(cell, |cell| cell));
        }
    }
    Some(rows)
}

fn row(record: &Record, name: &str, result: &Measurement) -> Vec<String> {
    let difference = |ratio: Ratio| units::percent((ratio.value - 1.0) * 100.0);
    let tails = result.tails;
    vec![
        format!("{name}, {}", record.runtime_label(&result.runtime)),
        or_dash(units::operations_per_second(result), units::per_second),
        or_dash(result.ratio, difference),
        or_dash(
            result.versus.as_ref().map(|versus| versus.ratio),
            difference,
        ),
        or_dash(tails.and_then(|tails| tails.mean_ns), units::time),
        or_dash(tails.map(|tails| tails.min_ns), units::time),
        or_dash(tails.map(|tails| tails.max_ns), units::time),
    ]
}
