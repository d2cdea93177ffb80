//! The findings of a run, as a card for each runtime.

use maud::{Markup, html};
use sgx_bench_record::RuntimeKind;
use sgx_bench_text::group::grouped;

use super::run::Run;
use crate::figures::Statistic;
use crate::findings::{Answer, answers};
use crate::labels::{Labels, NOT_HARDWARE};

pub(super) fn cards(run: &Run) -> Vec<Markup> {
    let record = run.record;
    let answers = answers(record, run.topics);
    let card = |(runtime, answers): (&str, Vec<&Answer>)| {
        html! {
            article.card {
                h3 { (run.numbered(&record.runtime_label(runtime))) }
                p.note {
                    (record.machine.cpu) " · Each time is the " (Statistic::of(record).in_words()) "."
                    @if record.kind(runtime) == RuntimeKind::Simulated {
                        " " (NOT_HARDWARE) "."
                        @if run.estimates.legend().is_some() {
                            " \"est.\" is an " a href="#estimates" { "estimate for hardware" } " (" (run.estimates.profile.machines) "), not a measurement."
                        }
                    }
                }
                dl { @for answer in answers {
                    dt { (answer.title) }
                    dd { @for finding in &answer.findings { p { (finding) } } }
                } }
            }
        }
    };
    grouped(answers.iter().map(|answer| (answer.runtime, answer)))
        .into_iter()
        .map(card)
        .collect()
}
