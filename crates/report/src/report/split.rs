//! Splits each operation's time on hardware into its transitions and its work.

use maud::{Markup, html};
use sgx_bench_estimate::{Part, Range};
use sgx_bench_record::{Boundary, Role, SizeUnit};

use super::html::{Section, marked};
use super::run::{Run, measured};
use crate::rows::Row;
use crate::units;

/// Benchmarks whose transitions take less than this share are folded away.
const NOTABLE_SHARE: f64 = 0.05;

struct Split {
    name: Markup,
    total_ns: f64,
    transitions_ns: Range,
}

impl Split {
    fn of(run: &Run, row: &Row) -> Option<Self> {
        let (result, split, total_ns) = (row.result, row.split.as_ref()?, row.time_ns?);
        // The others set the prices, or their calls overlap in time.
        let is_split = !matches!(
            result.role(),
            Role::Boundary(Boundary::EmptyEcall | Boundary::EmptyOcall)
        ) && result.size_in(SizeUnit::Threads).is_none();
        let Range { low, high } = split.part_ns(Part::Transitions);
        (is_split && high > 0.0 && !split.is_lower_bound()).then(|| Self {
            name: marked(run, &result.id, result),
            total_ns,
            transitions_ns: Range::new(low.min(total_ns), high.min(total_ns)),
        })
    }

    fn share(&self) -> f64 {
        self.transitions_ns.middle() / self.total_ns
    }
}

fn chart(splits: &[Split]) -> Markup {
    html! { div.rows {
        div.row.scale { span.axis-title { "share of the time: transition (dark) + work (light)" } }
        @for split in splits { div.row {
            span.name { (split.name) }
            svg.strip aria-hidden="true" {
                rect.work width="100%" y="20%" height="60%" {}
                rect.transition width=(format!("{:.2}%", split.share() * 100.0)) y="20%" height="60%" {}
            }
            span.figure { "~" (units::time_range(split.transitions_ns)) " of " (units::time(split.total_ns)) }
        } }
    } }
}

pub(super) fn section(runs: &[&Run]) -> Option<Section> {
    let splits = measured(runs).filter_map(|(run, row)| Split::of(run, row));
    let (notable, slight): (Vec<_>, Vec<_>) =
        splits.partition(|split| split.share() >= NOTABLE_SHARE);
    (notable.len() + slight.len() > 0).then(|| Section {
        anchor: "split",
        title: "Transition and work",
        body: html! {
            p {
                "Times measured on hardware, split by an estimate: an operation's ECALLs and OCALLs at the "
                "prices that the same record's empty calls give. The rest is work and copying."
            }
            @if !notable.is_empty() { (chart(&notable)) }
            @if !slight.is_empty() {
                details open[notable.is_empty()] {
                    summary { (format!("Transitions take under {:.0}% ({})", NOTABLE_SHARE * 100.0, slight.len())) }
                    (chart(&slight))
                }
            }
        },
    })
}
