//! The opening of the page: the table that ends a run, one chart of it, and the findings.

use maud::{Markup, html};

use super::chart::{Interval, intervals};
use super::html::{Section, marked};
use super::run::Run;
use crate::document::{self, Block};
use crate::findings;
use crate::overview::Overview;

/// The most benchmarks in the table and its chart.
const MOST_LINES: usize = 25;

pub(super) fn section(runs: &[&Run]) -> Option<Section> {
    Section::of_each("overview", "Overview", runs, of_run)
}

pub(super) fn findings(runs: &[&Run]) -> Option<Section> {
    Section::of_each("findings", "Findings", runs, |run| {
        let blocks = findings::blocks(&run.rows, run.topics, true);
        (!blocks.is_empty()).then(|| document::html(&blocks))
    })
}

fn of_run(run: &Run) -> Option<Markup> {
    let overview = Overview::of(&run.rows, run.topics);
    let count = overview.lines.len().min(MOST_LINES);
    let runtimes = run.rows.runtimes();
    let rows = overview.lines[..count]
        .iter()
        .flat_map(|line| line.rows.iter().map(move |row| (line, row)));
    let marks = rows.filter_map(|(line, row)| {
        let runtime = &row.result.runtime;
        let name = if runtimes.len() > 1 {
            format!("{} · {runtime}", line.name)
        } else {
            line.name.clone()
        };
        let style = runtimes.iter().position(|other| *other == runtime)?;
        Interval::of(marked(run, &name, row.result), row, style)
    });
    let marks: Vec<Interval> = marks.collect();
    (count > 0).then(|| html! {
        (document::html(&[Block::Table(overview.table(count)), overview.legend(count)]))
        @if !marks.is_empty() {
            (intervals("time over native's", &marks))
            p.note { "A marker is a measured ratio, hollow if it is simulated. A dashed band is the estimate for hardware." }
        }
    })
}
