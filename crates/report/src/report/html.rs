//! Pieces of markup that several sections use. `maud` escapes every text put into them.

use maud::{Markup, html};
use sgx_bench_record::Measurement;
use sgx_bench_text::group::{distinct, grouped};

use super::run::Run;
pub(super) use crate::document::{breakable, html_table as table};
use crate::rows::Row;
use crate::{labels, units};

/// A part of the page, with an entry in its navigation.
pub(super) struct Section {
    pub anchor: &'static str,
    pub title: &'static str,
    pub body: Markup,
}

impl Section {
    /// A section with a part for each run that has one.
    pub fn of_each(
        anchor: &'static str,
        title: &'static str,
        runs: &[&Run],
        part: impl Fn(&Run) -> Option<Markup>,
    ) -> Option<Self> {
        let parts: Vec<_> = runs
            .iter()
            .filter_map(|run| Some((run, part(run)?)))
            .collect();
        let body = html! { @for (run, part) in &parts {
            @if run.number.is_some() { h3 { (run.title()) } }
            (part)
        } };
        (!parts.is_empty()).then_some(Self {
            anchor,
            title,
            body,
        })
    }
}

/// A word that qualifies a figure, such as "simulated".
pub(super) fn tag(word: Option<&str>) -> Markup {
    html! { @if let Some(word) = word { " " span.tag { (word) } } }
}

/// `name` with the record's number and the mark that the figures of `result` must carry.
pub(super) fn marked(run: &Run, name: &str, result: &Measurement) -> Markup {
    html! { (breakable(&run.numbered(name))) (tag(labels::mark(result))) }
}

pub(super) fn warnings(lines: &[String]) -> Markup {
    html! { @for line in lines { p.warning { (line) } } }
}

/// Names with their values, in as many columns as fit.
pub(super) fn facts(facts: impl IntoIterator<Item = (String, String)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// The notes of some rows, each once, after the benchmarks that it is about.
pub(super) fn notes<'a>(rows: impl IntoIterator<Item = &'a Row<'a>>) -> Markup {
    let notes = rows
        .into_iter()
        .flat_map(|row| row.notes.iter().map(|note| (note, row.result.name())));
    html! { @for (note, names) in grouped(notes) {
        p.note { (units::first_few(&distinct(names))) ": " (note) }
    } }
}
