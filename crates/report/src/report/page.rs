//! Puts the sections together.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use sgx_bench_series::histogram::Histogram;
use sgx_bench_series::trend::Trend;

use super::html::{Section, warnings};
use super::input::Named;
use super::run::{self, Run};
use super::{estimates, latency, overview, program, ratios, setup, soak, split, sweeps, tables};
use crate::labels;
use sgx_bench_record::Status;
use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::plain;

const STYLE: &str = include_str!("style.css");

/// Behind the escaping, a second guard: the browser runs no script and loads nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub(super) fn render(
    runs: &[Run],
    histograms: &[Named<Histogram>],
    trends: &[Named<Trend>],
) -> String {
    let all: Vec<&Run> = runs.iter().collect();
    let charted = run::charted(runs);
    let sections: Vec<Section> = [
        program::section(&all),
        overview::section(&charted),
        overview::findings(&charted),
        estimates::section(&charted),
        ratios::overhead(&charted),
        ratios::libraries(&charted),
        sweeps::section(&charted),
        split::section(&charted),
        tables::tails(&charted),
        (runs.len() > charted.len())
            .then(|| tables::spread(&all))
            .flatten(),
        latency::section(histograms),
        soak::section(trends),
        setup::section(runs, &charted),
    ]
    .into_iter()
    .flatten()
    .collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "sgx-bench report" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { "sgx-bench report" }
                    (sources(runs, &charted))
                    (warnings(&cautions(runs)))
                    nav { @for section in &sections { a href={ "#" (section.anchor) } { (section.title) } } }
                }
                main { @for section in &sections {
                    section id=(section.anchor) { h2 { (section.title) } (section.body) }
                } }
            }
        }
    };
    // No markup holds a control character or a mark of direction, so this touches only text from files.
    plain(&page.into_string()) + "\n"
}

fn sources(runs: &[Run], charted: &[&Run]) -> Markup {
    html! {
        @if runs.len() > charted.len() {
            p {
                (runs.len()) " records. The findings and charts show these " (charted.len())
                ", the last of each set-up first. All are at the " a href="#records" { "end of the page" } "."
            }
        }
        @for run in charted {
            p.source {
                (run.title())
                @if let Some(started) = &run.record.started { " · " (started) }
                " · " (labels::run(run.record)[1])
                @if let Some(link) = &run.criterion_link { " · " a href=(link) { "Criterion's pages" } }
            }
        }
    }
}

/// What must be seen before any figure. Records that share a caution share its line.
fn cautions(runs: &[Run]) -> Vec<String> {
    let mut lines = distinct(runs.iter().flat_map(|run| labels::disclaimers(run.record)));
    let cautions = runs.iter().flat_map(|run| {
        let record = run.record;
        let failed = record
            .results
            .iter()
            .any(|result| result.status == Status::Failed);
        let mut cautions = labels::cautions(record);
        if runs.len() > run::MOST_CHARTED && !cautions.is_empty() {
            // Each noisy control has its own figure, and so would have its own line.
            cautions = vec!["Incomplete or noisy: see the end of the page.".to_owned()];
        }
        cautions.extend(failed.then(|| "Benchmarks failed: see the end of the page.".to_owned()));
        cautions.into_iter().map(|caution| (caution, run.number))
    });
    for (caution, numbers) in grouped(cautions) {
        let names: Vec<String> = numbers
            .iter()
            .flatten()
            .map(|number| format!("R{number}"))
            .collect();
        lines.push(if names.is_empty() {
            caution
        } else {
            format!("{}: {caution}", names.join(", "))
        });
    }
    lines
}
