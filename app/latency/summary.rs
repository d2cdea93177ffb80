//! The table that `latency-matrix` prints at the end.

use sgx_bench_record::RuntimeKind;
use sgx_bench_series::histogram::Histogram;
use sgx_bench_text::group::{distinct, grouped};
use sgx_bench_text::plain;

const REPRESENTATIVE_SECONDS: f64 = 15.0 * 60.0;

fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

pub fn table(rows: &[(RuntimeKind, Histogram)]) -> String {
    let Some((_, first)) = rows.first() else {
        return String::new();
    };
    let heading = ["runtime", "load", "min", "avg", "p99", "p99.99", "max"].map(String::from);
    let lines: Vec<_> = [heading].into_iter().chain(rows.iter().map(row)).collect();
    let mut text = format!(
        "Wake-up latency in {}, over all measured CPUs\n{}\n\n",
        first.unit,
        plain(&cell(first.notes.machine())),
    );
    for line in &lines {
        for (column, cell) in line.iter().enumerate() {
            let width = lines.iter().map(|line| line[column].len()).max();
            let width = width.unwrap_or(0);
            text += &match column {
                0 => format!("{cell:<width$}"),
                1 => format!("  {cell:<width$}"),
                _ => format!("  {cell:>width$}"),
            };
        }
        text.push('\n');
    }
    text.push('\n');
    if lines.iter().flatten().any(|cell| cell == "-") {
        text += "p99 needs 100 wake-ups, and p99.99 needs 10,000.\n";
    }
    text += &remarks(rows);
    if rows.iter().any(|row| row.0 == RuntimeKind::Simulated) {
        text += "Simulated figures are not hardware costs.\n";
    }
    let least = Some(REPRESENTATIVE_SECONDS);
    if rows.iter().any(|row| row.1.notes.duration_seconds < least) {
        text += "Runs under 15 minutes are not representative.\n";
    }
    text
}

fn row((kind, histogram): &(RuntimeKind, Histogram)) -> [String; 7] {
    let (all, notes) = (histogram.combined(), &histogram.notes);
    let mark = match kind {
        RuntimeKind::Simulated => " (simulated)",
        RuntimeKind::Interpreter => " (interpreter)",
        _ => "",
    };
    let incomplete = notes.incomplete.as_ref().map_or("", |_| " (incomplete)");
    [
        cell(notes.runtime.as_ref()) + mark,
        cell(notes.load.as_ref()) + incomplete,
        cell(all.min),
        cell(all.avg.map(|avg| (avg * 100.0).round() / 100.0)),
        cell(histogram.percentile(&all, 99.0)),
        cell(histogram.percentile(&all, 99.99)),
        cell(all.max),
    ]
}

/// Each caution once, after the runtimes or loads that it applies to.
fn remarks(rows: &[(RuntimeKind, Histogram)]) -> String {
    let notes = || rows.iter().map(|row| &row.1.notes);
    let mut lines = Vec::new();
    for run in notes() {
        if let Some(reason) = &run.incomplete {
            let (runtime, load) = (cell(run.runtime.as_ref()), cell(run.load.as_ref()));
            lines.push(format!("{runtime} under {load} is incomplete: {reason}"));
        }
    }
    let all_runtimes = distinct(notes().map(|run| &run.runtime)).len();
    let cautions = notes().flat_map(|run| run.cautions.iter().map(move |caution| (caution, run)));
    for (caution, runs) in grouped(cautions) {
        let runtimes = distinct(runs.iter().map(|run| cell(run.runtime.as_ref())));
        let subject = match runtimes.len() {
            _ if runs.len() == rows.len() => "All runs".into(),
            count if count < all_runtimes => runtimes.join(", "),
            _ => distinct(runs.iter().map(|run| cell(run.load.as_ref()))).join(", "),
        };
        lines.push(format!("{subject}: {caution}"));
    }
    let sentence = |line: &String| format!("{}.\n", plain(line).trim_end_matches('.'));
    lines.iter().map(sentence).collect()
}
