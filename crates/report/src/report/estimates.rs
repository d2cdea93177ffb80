//! The estimates for hardware, each as a stacked bar of its parts.

use std::collections::BTreeSet;

use maud::{Markup, html};
use sgx_bench_record::Measurement;
use sgx_bench_text::group::grouped;

use super::html::{Section, breakable};
use super::run::Run;
use crate::estimate::{Estimate, Estimates, OWN_FAMILY, Part, Profile};
use crate::units::{self, or_dash};

/// From the palette of Okabe and Ito, which readers with a colour deficiency can tell apart.
fn colour(part: Part) -> &'static str {
    match part {
        Part::Work => "#c4cad1",
        Part::StoreBypass => "#e69f00",
        Part::Transitions => "#0072b2",
        Part::Copies => "#56b4e9",
        Part::Paging => "#d55e00",
        Part::EncryptedMemory => "#009e73",
        Part::Creation => "#cc79a7",
        Part::Instructions => "#30363d",
    }
}

pub(super) fn section(runs: &[&Run]) -> Option<Section> {
    let bodies: Vec<Markup> = runs.iter().filter_map(|run| of_run(run)).collect();
    (!bodies.is_empty()).then(|| Section {
        anchor: "estimates",
        title: "Estimates for hardware",
        body: html! {
            p {
                "These are not measurements. Each is the simulated work, without the simulator's own "
                "costs, plus the operation's counts at prices that others published. ~ marks an "
                "estimate, and ≥ a lower bound, which leaves out a cost that is not known. A bar shows "
                "each part's share, taken at the middle of its range."
            }
            @for body in bodies { (body) }
        },
    })
}

fn of_run(run: &Run) -> Option<Markup> {
    let server = &run.estimates;
    if server.is_empty() {
        return None;
    }
    let client = Estimates::new(run.record, Profile::client());
    Some(html! {
        h3 { (run.numbered(&format!("On {}", server.hardware()))) }
        (on_profile(server))
        details {
            summary { (run.numbered(&format!("On {}", client.hardware()))) }
            (on_profile(&client))
        }
        p.note {
            (server.speed_caveat()) " For prices from a machine of your own, run "
            code { "sgx-bench estimate RECORD --on HW_RECORD" } "."
        }
    })
}

fn on_profile(estimates: &Estimates) -> Markup {
    let remarks = estimates.remarks();
    let figures = || estimates.figures();
    let families = grouped(figures().map(|figure| (figure.0.family_name(), figure)));
    let parts: BTreeSet<Part> = figures()
        .flat_map(|(_, estimate)| estimate.parts_ns.keys().copied())
        .collect();
    let refusals = grouped(estimates.without_figure().map(|(id, why)| (why, id)));
    html! {
        ul.legend { @for part in parts {
            li {
                svg width="11" height="11" aria-hidden="true" { rect width="11" height="11" fill=(colour(part)) {} }
                " " (part.name())
            }
        } }
        @for (place, (family, figures)) in families.iter().enumerate() {
            details open[place == 0] {
                summary {
                    @if *family == OWN_FAMILY { "Your benchmarks" } @else { (family) }
                    " (" (figures.len()) ")"
                }
                div.rows { @for (result, estimate) in figures { (row(result, estimate, &remarks)) } }
            }
        }
        @for (number, remark) in (1..).zip(&remarks) { p.note { "*" (number) " " (remark) } }
        @for (why, ids) in refusals {
            p.note { "No figure for " (ids.join(", ")) ". " (why.reason) " " code { (why.command) } }
        }
        p.note { "Prices: " (estimates.profile.sources().join("; ")) "." }
    }
}

fn row(result: &Measurement, estimate: &Estimate, remarks: &[String]) -> Markup {
    let total_ns = estimate.total_ns().middle();
    let words = |part: Part| format!("{} {}", part.name(), estimate.part_ns(part).as_time());
    let bars = estimate.parts_ns.iter().scan(0.0, |end, (&part, time_ns)| {
        let (start, width) = (*end, time_ns.middle() / total_ns * 100.0);
        *end += width;
        Some((part, format!("{start:.2}%"), format!("{width:.2}%")))
    });

    html! {
        div.row {
            span.name { (breakable(&result.id)) (estimate.references(remarks)) }
            svg.strip aria-hidden="true" { @for (part, x, width) in bars {
                rect x=(x) width=(width) y="20%" height="60%" fill=(colour(part)) { title { (words(part)) } }
            } }
            span.figure { i { "est. " (estimate.figure()) } }
        }
        p.note.parts {
            "Simulated: " (or_dash(result.time_ns(), units::time)) ". Estimated: " (estimate.parts_in_words()) "."
        }
    }
}
