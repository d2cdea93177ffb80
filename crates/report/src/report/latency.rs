//! Wake-up latency: one table of all files, the runtimes overlaid for each load, and a histogram for
//! each thread.

mod overlay;
mod source;

use maud::{Markup, html};
use sgx_bench_series::histogram::{Histogram, Percentile, Thread};

use super::chart::{Axis, Plot, Series, Shape};
use super::html::{Section, breakable, table, tag, warnings};
use super::input::Named;
use crate::labels::NOT_HARDWARE;
use crate::units::{self, or_dash};
use sgx_bench_text::group::grouped;
use source::{is_simulated, unit};

const REPRESENTATIVE_MINUTES: f64 = 15.0;

/// With more histograms than this, or with an overlay, they are collapsed.
const MAX_OPEN: usize = 48;

/// How many bars a histogram has room for.
const COLUMNS: f64 = 280.0;

const FIGURES: [&str; 7] = [
    "Minimum",
    "Average",
    "p99",
    "p99.99",
    "Maximum",
    "Wake-ups",
    "Overflows",
];

pub(super) fn section(files: &[Named<Histogram>]) -> Option<Section> {
    let rows = files.iter().map(|file| {
        let histogram = &file.content;
        let mut cells = figures(histogram, &histogram.combined());
        cells.push(or_dash(histogram.notes.duration_seconds, duration));
        (heading(file), cells)
    });
    let charts: usize = files.iter().map(|file| file.content.threads.len()).sum();
    let overlays = overlay::figures(files);
    let is_open = overlays.is_none() && charts <= MAX_OPEN;
    let about_files = |text: fn(&Histogram) -> Vec<String>| {
        let texts = files.iter().flat_map(|file| {
            let texts = text(&file.content).into_iter();
            texts.map(|text| (text, file.name.as_str()))
        });
        let line = |(text, names): (String, Vec<&str>)| match names.len() {
            count @ 2.. if count == files.len() => format!("All files: {text}"),
            _ => format!("{}: {text}", names.join(", ")),
        };
        grouped(texts).into_iter().map(line).collect::<Vec<_>>()
    };
    let machine = |histogram: &Histogram| {
        let unknown = || "the CPU and the kernel are not stated".into();
        vec![histogram.notes.machine().unwrap_or_else(unknown)]
    };
    (!files.is_empty()).then(|| Section {
        anchor: "latency",
        title: "Wake-up latency",
        body: html! {
            @if files.iter().any(is_simulated) { p.warning { (NOT_HARDWARE) "." } }
            p {
                "How late periodic threads woke up, over all CPUs of a run. Runs under " (REPRESENTATIVE_MINUTES)
                " minutes are not representative. A dash means that the file does not give the figure, or "
                "has too few wake-ups for it."
            }
            @for line in about_files(machine) { p.source { (line) } }
            @if let Some(overlays) = &overlays { (overlays) h3 { "All runs" } }
            (table(&[&["File"], &FIGURES[..], &["Duration"]].concat(), rows))
            (warnings(&about_files(|histogram| histogram.warnings.clone())))
            @for file in files {
                details open[is_open] { summary { (heading(file)) } (by_cpu(file)) }
            }
        },
    })
}

fn heading(file: &Named<Histogram>) -> Markup {
    let notes = &file.content.notes;
    let not_in_name = [&notes.runtime, &notes.load]
        .into_iter()
        .flatten()
        .filter(|note| !file.name.contains(*note));
    html! {
        (breakable(&file.name))
        @for note in not_in_name { " · " (note) }
        (tag(is_simulated(file).then_some("simulated")))
        (tag(notes.incomplete.as_ref().map(|_| "incomplete")))
        (tag(file.content.unit_assumed.then_some("µs assumed")))
    }
}

fn duration(seconds: f64) -> String {
    let remark = if seconds < REPRESENTATIVE_MINUTES * 60.0 {
        ", too short"
    } else {
        ""
    };
    format!("{}{remark}", units::span(seconds))
}

/// The cells under [`FIGURES`], in the file's own unit and rounded as in the terminal.
fn figures(histogram: &Histogram, thread: &Thread) -> Vec<String> {
    let symbol = unit(histogram).0;
    let latency = |value: u64| format!("{value} {symbol}");
    let percentile = |percent| histogram.percentile(thread, percent);
    let above = histogram
        .limit
        .filter(|_| thread.overflows.unwrap_or(0) > 0);
    let max = thread
        .max
        .map(Percentile::At)
        .or(above.map(|limit| Percentile::Above(limit.saturating_sub(1))));
    let mut cells = vec![
        or_dash(thread.min, latency),
        or_dash(thread.avg, |avg| {
            format!("{} {symbol}", (avg * 100.0).round() / 100.0)
        }),
    ];
    cells.extend(
        [percentile(99.0), percentile(99.99), max]
            .map(|cell| or_dash(cell, |at| format!("{at} {symbol}"))),
    );
    cells.extend(
        [thread.cycles, thread.overflows].map(|count| or_dash(count, |count| count.to_string())),
    );
    cells
}

fn thread_name(index: usize, thread: &Thread) -> String {
    match thread.cpu {
        Some(cpu) => format!("thread {index} on CPU {cpu}"),
        None => format!("thread {index}"),
    }
}

fn by_cpu(file: &Named<Histogram>) -> Markup {
    let histogram = &file.content;
    let threads = || histogram.threads.iter().enumerate();
    let rows = threads().map(|(index, thread)| {
        (
            html! { (thread_name(index, thread)) },
            figures(histogram, thread),
        )
    });
    // A bucket is drawn at its middle, which also gives bucket 0 a place on a logarithmic axis.
    let buckets = |thread: &Thread| -> Vec<(f64, f64)> {
        let filled = thread.buckets.iter().filter(|(_, count)| **count > 0);
        filled
            .map(|(&latency, &count)| ((latency as f64 + 0.5) * unit(histogram).1, count as f64))
            .collect()
    };
    // The threads of a file share their axes, so that their shapes can be compared.
    let all: Vec<(f64, f64)> = histogram.threads.iter().flat_map(buckets).collect();
    let x = Axis::log(
        "latency",
        all.iter().map(|(latency, _)| *latency),
        units::time,
    );
    let mut y = Axis::log(
        "wake-ups",
        all.iter().map(|(_, count)| *count).chain([0.5, 10.0]),
        units::quantity,
    );
    y.ticks.retain(|(count, _)| *count >= 1.0);
    html! {
        (table(&[&["Thread"], &FIGURES[..]].concat(), rows))
        @if all.is_empty() { p.note { "This file has no histogram to draw." } }
        div.figures { @for (index, thread) in threads().filter(|_| !all.is_empty()) {
            @let series = Series {
                label: file.name.clone(),
                points: tallest_in_each_column(&x, buckets(thread)),
                shape: Shape::Spikes,
                simulated: is_simulated(file),
            };
            (Plot {
                title: thread_name(index, thread),
                x: x.clone(),
                y: y.clone(),
                series: vec![series],
                rules: Vec::new(),
                footer: overflows(histogram, thread),
            }.render())
        } }
    }
}

fn tallest_in_each_column(x: &Axis, buckets: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    grouped(
        buckets
            .into_iter()
            .map(|bucket| ((x.place(bucket.0) * COLUMNS) as u32, bucket)),
    )
    .into_iter()
    .filter_map(|(_, column)| column.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)))
    .collect()
}

fn overflows(histogram: &Histogram, thread: &Thread) -> Markup {
    html! {
        @if let (Some(count @ 1..), Some(limit)) = (thread.overflows, histogram.limit) {
            p.warning { "Not drawn: " (count) " above " (limit.saturating_sub(1)) " " (unit(histogram).0) "." }
        }
    }
}
