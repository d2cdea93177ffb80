//! The sections of paired ratios: a runtime over native, and one library over another.

use maud::html;
use sgx_bench_record::{Role, USER_FAMILY};
use sgx_bench_text::group::{distinct, grouped};

use super::chart::{Interval, intervals};
use super::html::{Section, marked, notes};
use super::run::{Run, measured};
use crate::findings::Topic;
use crate::findings::versus::{Pairing, pairings};
use crate::rows::Row;
use crate::units;

type Entry<'a> = (&'a Run<'a>, &'a Row<'a>);

pub(super) fn overhead(runs: &[&Run]) -> Option<Section> {
    let paired = measured(runs).filter(|(_, row)| {
        row.result.role() != Role::Control && row.result.pairing.ratio.is_some()
    });
    let mut families = grouped(paired.map(|entry| (&*entry.1.result.benchmark.family, entry)));
    families.sort_by_key(|(family, _)| *family != USER_FAMILY);
    let mark = |(run, row): Entry, style| {
        Interval::of(
            marked(run, &units::readable_id(row.result), row.result),
            row,
            style,
        )
    };
    (!families.is_empty()).then(|| Section {
        anchor: "overhead",
        title: "Overhead over native",
        body: html! {
            p {
                "Each benchmark's time over its native baseline's, measured in pairs, with the 95% interval. "
                "The interval comes from the rounds. In a record without rounds, it covers only one process. A hollow marker is a simulated figure."
                @if runs.iter().any(|run| run.rows.estimate_legend().is_some()) {
                    " The dashed band and \"est.\" give its " a href="#estimates" { "estimate for hardware" } ", which is not a measurement."
                }
            }
            @for (family, entries) in &families {
                details open {
                    summary { (family) }
                    (intervals("time over native's", &marks(runs, entries, mark)))
                    (notes(entries.iter().map(|(_, row)| *row)))
                }
            }
        },
    })
}

pub(super) fn libraries(runs: &[&Run]) -> Option<Section> {
    let entries = runs.iter().flat_map(|&run| {
        pairings(run.record).filter_map(move |pair| {
            let names =
                [pair.variant, pair.other_variant].map(|variant| variant_name(run.topics, variant));
            Some((names, (run, run.rows.get(&pair.result.id)?)))
        })
    });
    let comparisons = grouped(entries);
    let mark = |(run, row): Entry, style| {
        let pair = Pairing::of(row.result)?;
        Some(Interval::new(
            marked(run, &pair.name(), row.result),
            pair.ratio,
            row,
            style,
        ))
    };
    (!comparisons.is_empty()).then(|| Section {
        anchor: "libraries",
        title: "Libraries compared",
        body: html! { @for ([name, other], entries) in &comparisons {
            h3 { (other) " against " (name) }
            p {
                "The two were paired with each other in one runtime. Below 1, " (name) " is faster. "
                "Above 1, " (other) " is faster."
            }
            (intervals(&format!("{name}'s time over {other}'s"), &marks(runs, entries, mark)))
        } },
    })
}

/// What its family calls a variant, or else its name in the id.
fn variant_name<'a>(topics: &[Topic], variant: &'a str) -> &'a str {
    let mut names = topics
        .iter()
        .flat_map(|topic| topic.variants)
        .flat_map(|variants| variants.names);
    names
        .find(|(in_id, _)| *in_id == variant)
        .map_or(variant, |(_, name)| name)
}

/// Puts the rows of one benchmark together, and gives each runtime of each record a style.
fn marks(
    runs: &[&Run],
    entries: &[Entry],
    mark: impl Fn(Entry, usize) -> Option<Interval>,
) -> Vec<Interval> {
    let sources = distinct(measured(runs).map(|(run, row)| (run.number, &row.result.runtime)));
    let by_benchmark = grouped(entries.iter().map(|&entry| (entry.1.result.name(), entry)));
    let ordered = by_benchmark.into_iter().flat_map(|(_, mut entries)| {
        entries.sort_by_key(|(_, row)| row.result.benchmark.size);
        entries
    });
    let marks = ordered.filter_map(|(run, row)| {
        let style = sources
            .iter()
            .position(|source| *source == (run.number, &row.result.runtime))?;
        mark((run, row), style)
    });
    marks.collect()
}
