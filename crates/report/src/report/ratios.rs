//! The sections of paired ratios: a runtime over native, and one library over another.

use maud::html;

use super::chart::{Interval, intervals};
use super::html::{Section, marked, notes};
use super::run::{Run, measured};
use crate::estimate::{Estimate, OWN_FAMILY};
use crate::findings::Topic;
use crate::units;
use crate::versus::pairings;
use sgx_bench_record::{Measurement, Ratio, Role, RuntimeKind};
use sgx_bench_text::group::{distinct, grouped};

/// A ratio, and the result that it belongs to.
struct Entry<'a> {
    run: &'a Run<'a>,
    result: &'a Measurement,
    name: String,
    ratio: Ratio,
    estimate: Option<&'a Estimate>,
}

pub(super) fn overhead(runs: &[&Run]) -> Option<Section> {
    let entries = measured(runs)
        .filter(|(_, result)| result.role() != Role::Control)
        .filter_map(|(run, result)| {
            let entry = Entry {
                run,
                result,
                name: units::readable_id(result),
                ratio: result.ratio?,
                estimate: run.estimates.of(result),
            };
            Some((result.family_name(), entry))
        });
    let mut families = grouped(entries);
    families.sort_by_key(|(family, _)| *family != OWN_FAMILY);
    (!families.is_empty()).then(|| Section {
        anchor: "overhead",
        title: "Overhead over native",
        body: html! {
            p {
                "Each benchmark's time over its native baseline's, measured in pairs, with the 95% interval. "
                "The interval comes from the rounds. In a record without rounds, it covers only one process. A hollow marker is a simulated figure."
                @if runs.iter().any(|run| run.estimates.legend().is_some()) {
                    " The dashed band and \"est.\" give its " a href="#estimates" { "estimate for hardware" } ", which is not a measurement."
                }
            }
            @for (family, entries) in &families {
                details open {
                    summary { (family) }
                    (intervals("time over native's", &rows(runs, entries)))
                    (notes(entries.iter().map(|entry| (entry.run.record, entry.result))))
                }
            }
        },
    })
}

pub(super) fn libraries(runs: &[&Run]) -> Option<Section> {
    let entries = runs.iter().flat_map(|&run| {
        pairings(run.record).map(move |pair| {
            let entry = Entry {
                run,
                result: pair.result,
                name: pair.name(),
                ratio: pair.ratio,
                estimate: None,
            };
            let names = [pair.variant, pair.other_variant];
            (
                names.map(|variant| variant_name(run.topics, variant)),
                entry,
            )
        })
    });
    let comparisons = grouped(entries);
    (!comparisons.is_empty()).then(|| Section {
        anchor: "libraries",
        title: "Libraries compared",
        body: html! { @for ([name, other], entries) in &comparisons {
            h3 { (other) " against " (name) }
            p {
                "The two were paired with each other in one runtime. Below 1, " (name) " is faster. "
                "Above 1, " (other) " is faster."
            }
            (intervals(&format!("{name}'s time over {other}'s"), &rows(runs, entries)))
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
fn rows<'a>(runs: &[&Run], entries: &[Entry<'a>]) -> Vec<Interval<'a>> {
    let sources = distinct(measured(runs).map(|(run, result)| (run.number, &result.runtime)));
    grouped(entries.iter().map(|entry| (entry.result.stem(), entry)))
        .into_iter()
        .flat_map(|(_, mut entries)| {
            entries.sort_by_key(|entry| entry.result.sized().map(|(size, _)| size));
            entries
        })
        .map(
            |Entry {
                 run,
                 result,
                 name,
                 ratio,
                 estimate,
             }| Interval {
                estimate: *estimate,
                name: marked(run, name, result),
                ratio: *ratio,
                style: sources
                    .iter()
                    .position(|source| *source == (run.number, &result.runtime))
                    .unwrap_or(0),
                simulated: run.record.kind(&result.runtime) == RuntimeKind::Simulated,
            },
        )
        .collect()
}
