//! The tables of tails, and of the spread over many records.

use maud::{Markup, html};

use super::html::{Section, breakable, marked, table, tag};
use super::run::{Run, measured};
use crate::labels;
use crate::rows::Row;
use crate::units::{self, or_dash};
use sgx_bench_text::group::grouped;

pub(super) fn tails(runs: &[&Run]) -> Option<Section> {
    Some(Section {
        anchor: "tails",
        title: "Tails",
        body: html! {
            p { "These are single calls, each timed alone and pooled over the rounds. A dash is a figure that was not recorded, or a percentile that has too few calls above it. Tails are not paired, so they move with the machine's speed." }
            (tails_table(runs)?)
        },
    })
}

pub(super) fn tails_table(runs: &[&Run]) -> Option<Markup> {
    let rows: Vec<_> = measured(runs)
        .filter_map(|(run, &Row { result, .. })| {
            let tails = result.times.tails?;
            let mut cells = tails
                .times_ns()
                .map(|time| or_dash(time, units::time))
                .to_vec();
            cells.insert(1, or_dash(tails.mean_ns, units::time));
            cells.push(tails.samples.to_string());
            Some((marked(run, &result.id, result), cells))
        })
        .collect();
    let header = [
        "Benchmark",
        "Minimum",
        "Mean",
        "p50",
        "p99",
        "p99.9",
        "Maximum",
        "Calls",
    ];
    (!rows.is_empty()).then(|| table(&header, rows))
}

/// The extremes of each ratio. A mean over different machines would describe none of them.
pub(super) fn spread(runs: &[&Run]) -> Option<Section> {
    let ratios = measured(runs).filter_map(|(run, &Row { result, .. })| {
        let key = (result.id.as_str(), labels::mark(result));
        Some((key, (result.pairing.ratio?.value, run.number?)))
    });
    let rows: Vec<_> = grouped(ratios)
        .into_iter()
        .map(|((id, mark), mut values)| {
            values.sort_by(|a, b| a.0.total_cmp(&b.0));
            let extreme = |found: Option<&(f64, usize)>| {
                or_dash(found, |(value, number)| {
                    format!("{} (R{number})", units::factor(*value))
                })
            };
            let cells = vec![
                extreme(values.first()),
                extreme(values.last()),
                values.len().to_string(),
            ];
            (html! { (breakable(id)) (tag(mark)) }, cells)
        })
        .collect();
    (!rows.is_empty()).then(|| Section {
        anchor: "spread",
        title: "Across all records",
        body: table(
            &["Benchmark", "Lowest ratio", "Highest ratio", "Records"],
            rows,
        ),
    })
}
