//! Splits each operation's time on hardware into its transitions and its work.

use maud::{Markup, html};

use super::html::{Section, marked};
use super::run::{Run, measured};
use crate::units;
use sgx_bench_record::{Measurement, Record, Role, RuntimeKind};

/// Benchmarks whose transitions take less than this share are folded away.
const NOTABLE_SHARE: f64 = 0.05;

/// From this share on, what is left for the work is smaller than the drift between the two times.
const ALMOST_ALL: f64 = 0.9;

struct Split {
    total_ns: f64,
    transitions_ns: f64,
}

impl Split {
    fn of(record: &Record, result: &Measurement) -> Option<Self> {
        // The others set the prices, or their calls are of another kind, or overlap in time.
        let is_split = !matches!(
            result.role(),
            Role::EmptyEcall
                | Role::EmptyOcall
                | Role::SwitchlessEcall
                | Role::SwitchlessOcall
                | Role::Parallel
        ) && !matches!(
            result.sized(),
            Some((2.., sgx_bench_record::SizeUnit::Threads))
        );
        if !is_split || record.kind(&result.runtime) != RuntimeKind::Hardware {
            return None;
        }
        let cost = |calls: Option<f64>, role: Role| {
            let is_empty_call =
                |other: &&Measurement| other.runtime == result.runtime && other.role() == role;
            match calls? {
                0.0 => Some(0.0),
                calls => Some(calls * record.measured().find(is_empty_call)?.time_ns()?),
            }
        };
        let transitions_ns =
            cost(result.own_ecalls(), Role::EmptyEcall)? + cost(result.ocalls, Role::EmptyOcall)?;
        (transitions_ns > 0.0).then_some(Self {
            total_ns: result.time_ns()?,
            transitions_ns,
        })
    }

    fn share(&self) -> f64 {
        (self.transitions_ns / self.total_ns).min(1.0)
    }

    fn row(&self, name: Markup) -> Markup {
        html! {
            div.row {
                span.name { (name) }
                svg.strip aria-hidden="true" {
                    rect.work width="100%" y="20%" height="60%" {}
                    rect.transition width=(format!("{:.2}%", self.share() * 100.0)) y="20%" height="60%" {}
                }
                span.figure {
                    @if self.share() < ALMOST_ALL {
                        (units::time(self.transitions_ns)) " + " (units::time(self.total_ns - self.transitions_ns))
                    } @else {
                        "about all of " (units::time(self.total_ns))
                    }
                }
            }
        }
    }
}

pub(super) fn section(runs: &[&Run]) -> Option<Section> {
    let (notable, slight): (Vec<_>, Vec<_>) = measured(runs)
        .filter_map(|(run, result)| Some((run, result, Split::of(run.record, result)?)))
        .partition(|(_, _, split)| split.share() >= NOTABLE_SHARE);
    let rows = |splits: &[(&Run, &Measurement, Split)]| {
        html! {
            div.rows {
                div.row.scale { span.axis-title { "share of the time: transition (dark) + work (light)" } }
                div.row.scale { svg.strip aria-hidden="true" {
                    @for place in ["0%", "25%", "50%", "75%", "100%"] { text.middle x=(place) y="14" { (place) } }
                } }
                @for (run, result, split) in splits { (split.row(marked(run, &result.id, result))) }
            }
        }
    };
    (notable.len() + slight.len() > 0).then(|| Section {
        anchor: "split",
        title: "Transition and work",
        body: html! {
            p {
                "Times measured on hardware, split by an estimate: an operation's counted ECALLs and OCALLs at "
                "the price of empty ones in the same "
                "runtime, timed at another moment. The rest is work, with copying and the caches that a "
                "transition leaves cold."
            }
            @if !notable.is_empty() { (rows(&notable)) }
            @if !slight.is_empty() {
                details open[notable.is_empty()] {
                    summary {
                        (format!("Transitions take under {:.0}% ({})", NOTABLE_SHARE * 100.0, slight.len()))
                    }
                    (rows(&slight))
                }
            }
        },
    })
}
