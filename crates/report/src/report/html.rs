//! Pieces of markup that several sections use. `maud` escapes every text put into them.

use maud::{Markup, html};

use super::run::Run;
use crate::figures;
use crate::labels::Labels;
use sgx_bench_record::{Measurement, Record};
use sgx_bench_text::group::{distinct, grouped};

/// A part of the page, with an entry in its navigation.
pub(super) struct Section {
    pub anchor: &'static str,
    pub title: &'static str,
    pub body: Markup,
}

/// A word that qualifies a figure, such as "simulated".
pub(super) fn tag(word: Option<&str>) -> Markup {
    html! { @if let Some(word) = word { " " span.tag { (word) } } }
}

/// A name that may break after its slashes.
pub(super) fn breakable(name: &str) -> Markup {
    html! { @for part in name.split_inclusive('/') { (part) wbr; } }
}

/// `name` with the record's number and the mark that the figures of `result` must carry.
pub(super) fn marked(run: &Run, name: &str, result: &Measurement) -> Markup {
    html! { (breakable(&run.numbered(name))) (tag(run.record.mark(result))) }
}

pub(super) fn warnings(lines: &[String]) -> Markup {
    html! { @for line in lines { p.warning { (line) } } }
}

/// Names with their values, in as many columns as fit.
pub(super) fn facts(facts: impl IntoIterator<Item = (String, String)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// Rows of a name and its figures. A table too wide for the page scrolls by itself.
pub(super) fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = (Markup, Vec<String>)>,
) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for title in header { th scope="col" { (title) } } } }
            tbody { @for (name, cells) in rows {
                tr { th scope="row" { (name) } @for cell in cells { td { (cell) } } }
            } }
        } }
    }
}

/// The notes of some results, each once, after the workloads that it is about.
pub(super) fn notes<'a>(
    results: impl IntoIterator<Item = (&'a Record, &'a Measurement)>,
) -> Markup {
    let notes = results.into_iter().flat_map(|(record, result)| {
        let subject = format!("{}/{}", result.stem(), result.runtime);
        figures::notes(record, result)
            .into_iter()
            .map(move |note| (note, subject.clone()))
    });
    html! {
        @for (note, subjects) in grouped(notes) {
            p.note { (distinct(subjects).join(", ")) ": " (note) }
        }
    }
}
