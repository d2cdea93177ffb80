//! The tables: tails, the spread over many records, and every result of one.

use maud::{Markup, html};

use super::html::{Section, breakable, marked, notes, table, tag};
use super::run::{Run, measured};
use crate::estimate::Estimate;
use crate::figures::{self, Statistic};
use crate::labels::Labels;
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
        .filter_map(|(run, result)| {
            let tails = result.tails?;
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
    let ratios = measured(runs).filter_map(|(run, result)| {
        let key = (result.id.as_str(), run.record.mark(result));
        Some((key, (result.ratio?.value, run.number?)))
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

pub(super) fn results(run: &Run) -> Markup {
    let has_faults = run.record.measured().any(|result| result.faults.is_some());
    let time = format!("Time ({})", Statistic::of(run.record).in_words());
    let mut header = vec![
        "Benchmark",
        &time,
        "Ratio [95% interval]",
        "Rate",
        "ECALLs",
        "OCALLs",
    ];
    header.extend(has_faults.then_some("Faults"));
    let has_estimates = !run.estimates.is_empty();
    if has_estimates {
        header.insert(2, "Est. on SGX");
    }
    let rows = run.record.measured().map(|result| {
        let mut cells = vec![
            or_dash(result.time_ns(), units::time),
            or_dash(result.ratio, units::ratio),
            units::rate(result),
        ];
        if has_estimates {
            cells.insert(1, or_dash(run.estimates.of(result), Estimate::figure));
        }
        let counts = [result.own_ecalls(), result.ocalls]
            .into_iter()
            .chain(has_faults.then_some(result.faults));
        cells.extend(counts.map(|count| or_dash(count, units::count)));
        (
            html! {
                (breakable(&result.id)) (tag(run.record.mark(result)))
                @for word in figures::qualifiers(run.record, result) { (tag(Some(&word))) }
            },
            cells,
        )
    });
    html! {
        (table(&header, rows))
        p.note { (figures::legend(run.record)) }
        @for text in run.estimates.long_legend() { p.note { (text) } }
        (notes(run.record.measured().map(|result| (run.record, result))))
    }
}
