//! The table of several runs, which `latency-matrix` prints at the end.

use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::plain;

use super::model::Histogram;
use super::notes::Notes;
use crate::text::{SIMULATED, cell, table};

const REPRESENTATIVE_SECONDS: f64 = 15.0 * 60.0;

/// A row for each run, and the runs' cautions. Each run comes with what to put after its runtime's name.
pub fn overview(runs: &[(&str, Histogram)]) -> String {
    let Some((_, first)) = runs.first() else {
        return String::new();
    };
    let heading = ["runtime", "load", "min", "avg", "p99", "p99.99", "max"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows.extend(runs.iter().map(row));
    let mut text = format!(
        "Wake-up latency in {}, over all measured CPUs\n{}\n\n{}\n",
        first.unit,
        plain(&cell(first.notes.machine())),
        table(&rows, 2)
    );
    if rows.iter().flatten().any(|cell| cell == "-") {
        text += "p99 needs 100 wake-ups, and p99.99 needs 10,000.\n";
    }
    let notes: Vec<_> = runs.iter().map(|run| &run.1.notes).collect();
    for remark in remarks(&notes) {
        text += &format!("{}.\n", plain(&remark).trim_end_matches('.'));
    }
    text
}

fn row((mark, histogram): &(&str, Histogram)) -> Vec<String> {
    let (all, notes) = (histogram.combined(), &histogram.notes);
    let incomplete = notes.incomplete.as_ref().map_or("", |_| " (incomplete)");
    vec![
        cell(notes.runtime.as_ref()) + mark,
        cell(notes.load.as_ref()) + incomplete,
        cell(all.min),
        cell(all.rounded_avg()),
        cell(histogram.percentile(&all, 99.0)),
        cell(histogram.percentile(&all, 99.99)),
        cell(all.max),
    ]
}

/// Each caution once, after the runtimes or loads that it applies to.
fn remarks(all: &[&Notes]) -> Vec<String> {
    let runtime = |run: &&Notes| cell(run.runtime.as_ref());
    let load = |run: &&Notes| cell(run.load.as_ref());
    let (mut lines, mut cautions) = (Vec::new(), Vec::new());
    for run in all {
        let name = format!("{} under {}", runtime(run), load(run));
        let reason = run.incomplete.iter();
        lines.extend(reason.map(|reason| format!("{name} is incomplete: {reason}")));
        cautions.extend(run.cautions.iter().map(|caution| (caution, *run)));
    }
    for (caution, runs) in grouped(cautions) {
        let subject = match distinct(runs.iter().map(runtime)) {
            _ if runs.len() == all.len() => "All runs".into(),
            some if some.len() < distinct(all.iter().map(runtime)).len() => some.join(", "),
            _ => distinct(runs.iter().map(load)).join(", "),
        };
        lines.push(format!("{subject}: {caution}"));
    }
    if all.iter().any(|run| run.simulated == Some(true)) {
        lines.push(SIMULATED.into());
    }
    let least = Some(REPRESENTATIVE_SECONDS);
    if all.iter().any(|run| run.duration_seconds < least) {
        lines.push("Runs under 15 minutes are not representative".into());
    }
    lines
}
