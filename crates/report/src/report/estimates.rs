//! The estimates for hardware, each as a stacked bar of its parts.

use std::collections::BTreeSet;

use maud::{Markup, html};
use sgx_bench_estimate::{Estimate, Part, Profile};
use sgx_bench_record::USER_FAMILY;

use super::html::{Section, breakable};
use super::run::Run;
use crate::document;
use crate::estimates::{ESTIMATES, basis, by_family, hardware, remarks, without_figure};
use crate::rows::{Footnotes, Rows, figure, parts_in_words};
use crate::units;

/// For each [`Part`] in its order. The strong ones are from the palette of Okabe and Ito, which readers
/// with a colour deficiency can tell apart.
const COLOURS: [&str; 15] = [
    "#c4cad1", "#e8ebee", "#e69f00", "#0072b2", "#56b4e9", "#d55e00", "#009e73", "#cc79a7",
    "#30363d", "#f0e442", "#7a6400", "#a03d80", "#8fd3bd", "#7d8590", "#16456b",
];

fn colour(part: Part) -> &'static str {
    COLOURS[part as usize % COLOURS.len()]
}

pub(super) fn section(runs: &[&Run]) -> Option<Section> {
    Section::of_each("estimates", "Estimates for hardware", runs, |run| {
        let server = &run.rows;
        if !server.is_estimable() {
            return None;
        }
        let client = Rows::new(run.record, Profile::client());
        Some(html! {
            p { (ESTIMATES) " A bar shows each part's share, taken at the middle of its range." }
            h3 { "On " (hardware(server)) }
            (on_profile(server))
            details { summary { "On " (hardware(&client)) } (on_profile(&client)) }
            p.note { "For prices from a machine of your own, run " code { "sgx-bench estimate RECORD --on HW_RECORD" } "." }
        })
    })
}

fn on_profile(rows: &Rows) -> Markup {
    let estimates = rows.all.iter().filter_map(|row| row.estimate.as_ref());
    let parts: BTreeSet<&Part> = estimates
        .flat_map(|estimate| estimate.parts_ns.keys())
        .collect();
    let mut footnotes = Footnotes::default();
    html! {
        ul.legend { @for part in parts {
            li {
                svg width="11" height="11" aria-hidden="true" { rect width="11" height="11" fill=(colour(*part)) {} }
                " " (part.name())
            }
        } }
        @for (place, (family, members)) in by_family(rows).iter().enumerate() {
            details open[place == 0] {
                summary {
                    @if *family == USER_FAMILY { "Your benchmarks" } @else { (family) }
                    " (" (members.len()) ")"
                }
                div.rows { @for (row, estimate) in members {
                    (bar(&footnotes.refer(&row.result.id, remarks(row)), estimate))
                } }
            }
        }
        (document::html(&[footnotes.blocks, without_figure(rows), basis(rows)].concat()))
    }
}

pub(super) fn bar(name: &str, estimate: &Estimate) -> Markup {
    let total_ns = estimate.total_ns().middle();
    let words = |part: Part| {
        format!(
            "{} {}",
            part.name(),
            units::time_range(estimate.part_ns(part))
        )
    };
    let bars = estimate.parts_ns.iter().scan(0.0, |end, (&part, time_ns)| {
        let (start, width) = (*end, time_ns.middle() / total_ns * 100.0);
        *end += width;
        Some((part, format!("{start:.2}%"), format!("{width:.2}%")))
    });
    html! {
        div.row {
            span.name { (breakable(name)) }
            svg.strip aria-hidden="true" { @for (part, x, width) in bars {
                rect x=(x) width=(width) y="20%" height="60%" fill=(colour(part)) { title { (words(part)) } }
            } }
            span.figure { i { "est. " (figure(estimate)) } }
        }
        p.note.parts { (parts_in_words(estimate)) }
    }
}
