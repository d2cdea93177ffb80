//! Each record by itself: machine, build, warnings, what did not run, and every figure.

use maud::{Markup, html};

use super::html::{Section, facts, warnings};
use super::run::Run;
use super::tables;
use crate::details::{self, Room};
use crate::{document, findings, labels, units};

pub(super) fn section(runs: &[Run], charted: &[&Run]) -> Option<Section> {
    (!runs.is_empty()).then(|| Section {
        anchor: "records",
        title: "Machine, build and results",
        body: html! {
            @for run in runs {
                @let is_charted = charted.iter().any(|other| other.number == run.number);
                details.record open[runs.len() == charted.len()] {
                    summary { (run.title()) }
                    (record(run, is_charted))
                }
            }
        },
    })
}

fn record(run: &Run, is_charted: bool) -> Markup {
    let record = run.record;
    let started = record
        .started
        .clone()
        .map(|time| ("started".to_owned(), time));
    let clock = record
        .machine
        .clock_ns
        .map(|ns| ("reading the clock".to_owned(), units::time(ns)));
    html! {
        (warnings(&[labels::disclaimers(record), labels::cautions(record), record.warnings.clone()].concat()))
        @if let Some(link) = &run.criterion_link { p { a href=(link) { "Criterion's pages" } } }
        @if !is_charted { (document::html(&findings::blocks(&run.rows, run.topics, true))) }
        (document::html(&details::unmeasured(&run.rows)))
        h3 { "Set-up" }
        (facts(started.into_iter().chain(crate::facts::facts(record)).chain(clock)))
        details { summary { "Every result, per operation" } (document::html(&details::blocks(&run.rows, Room::Page))) }
        @if let Some(tails) = tables::tails_table(&[run]).filter(|_| !is_charted) {
            details { summary { "Tails" } (tails) }
        }
    }
}
