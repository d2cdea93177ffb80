//! One chart for each load, with a curve for each runtime. All charts share their axes.

use maud::{Markup, html};
use sgx_bench_series::histogram::Histogram;
use sgx_bench_text::group::{distinct, grouped};

use super::source::{is_simulated, load, runtime, unit};
use crate::report::chart::{Axis, Plot, STYLES, Series, Shape};
use crate::report::input::Named;
use crate::units;

/// How many steps a curve has room for.
const COLUMNS: f64 = 280.0;

struct Curve<'a> {
    file: &'a Named<Histogram>,
    points: Vec<(f64, f64)>,
}

/// Nothing unless there are two histograms to compare.
pub(super) fn figures(files: &[Named<Histogram>]) -> Option<Markup> {
    let curve = |file| Curve {
        file,
        points: exceedance(&file.content),
    };
    let curves = files.iter().map(curve);
    let curves: Vec<_> = curves.filter(|curve| !curve.points.is_empty()).collect();
    if curves.len() < 2 {
        return None;
    }
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let x = Axis::log("latency", points().map(|point| point.0), units::time);
    let y = share_axis(points().map(|point| point.1).fold(1.0, f64::min));
    let runtimes = distinct(curves.iter().map(|curve| runtime(curve.file)));
    let loads = grouped(curves.iter().map(|curve| (title(curve.file), curve)));
    Some(html! {
        h3 { "Runtimes under each load" }
        p {
            "Each curve shows the share of all wake-ups that were at least this late, so lower and further "
            "left is better. A curve ends at its maximum. Between the last row of a histogram and the "
            "maximum nothing is known, and the curve is a straight line."
        }
        div.figures { @for (title, curves) in &loads {
            @let commands = curves.iter().filter_map(|curve| curve.file.content.notes.load_command.as_ref());
            @let footer = html! { @for command in distinct(commands) { p.note { (command) } } };
            @let mut series = series(curves, &runtimes, &x);
            @for _ in 0..series.len().div_ceil(STYLES) {
                (Plot {
                    title: title.clone(),
                    x: x.clone(),
                    y: y.clone(),
                    series: series.drain(..series.len().min(STYLES)).collect(),
                    rules: Vec::new(),
                    footer: footer.clone(),
                }.render())
            }
        } }
    })
}

fn title(file: &Named<Histogram>) -> String {
    let load = load(file).unwrap_or("not stated");
    match &file.content.notes.preset {
        Some(preset) => format!("Load: {load} (preset {preset})"),
        None => format!("Load: {load}"),
    }
}

/// The curves of one load. If all runtimes fit into a chart, each has the same style in every chart.
fn series(curves: &[&Curve], runtimes: &[&str], x: &Axis) -> Vec<Series> {
    let of = |name: &str| {
        let curves = curves.iter().copied();
        let found = curves.filter(|curve| runtime(curve.file) == name);
        found.collect::<Vec<_>>().into_iter()
    };
    let drawn = |curve: &Curve| {
        let (file, name) = (curve.file, runtime(curve.file));
        let marks = [
            (of(name).count() > 1).then_some(file.name.as_str()),
            is_simulated(file).then_some("simulated"),
            file.content.notes.incomplete.as_ref().map(|_| "incomplete"),
        ];
        let marks = marks.into_iter().flatten();
        Series {
            label: marks.fold(name.into(), |label, mark| format!("{label} ({mark})")),
            points: thinned(x, &curve.points),
            shape: Shape::Line,
            simulated: is_simulated(file),
        }
    };
    let missing = |name: &str| Series {
        label: format!("{name} (no histogram)"),
        points: Vec::new(),
        shape: Shape::Line,
        simulated: false,
    };
    let firsts = runtimes.iter().filter_map(|&name| {
        let placeholder = (runtimes.len() <= STYLES).then(|| missing(name));
        of(name).next().map(drawn).or(placeholder)
    });
    let repeats = runtimes.iter().flat_map(|&name| of(name).skip(1));
    firsts.chain(repeats.map(drawn)).collect()
}

/// Latencies in nanoseconds, each with the share of wake-ups that were at least that late.
fn exceedance(histogram: &Histogram) -> Vec<(f64, f64)> {
    let (all, unit_ns) = (histogram.combined(), unit(histogram).1);
    let overflows = all.overflows.unwrap_or(0);
    let total = all.samples() as f64 + overflows as f64;
    // Half a unit gives the latency 0 a place on a logarithmic axis.
    let point = |latency: u64, count: f64| ((latency as f64).max(0.5) * unit_ns, count / total);
    let (mut points, mut remaining) = (Vec::new(), total);
    for (&latency, &count) in &all.buckets {
        points.push(point(latency, remaining));
        remaining -= count as f64;
        points.push(point(latency, remaining.max(1.0)));
    }
    if let Some(limit) = histogram.limit.filter(|_| overflows > 0) {
        points.push(point(limit.max(all.min.unwrap_or(0)), remaining));
        points.extend(all.max.map(|max| point(max, 1.0)));
    }
    points
}

/// Keeps the first and the last point in each column of the chart.
fn thinned(x: &Axis, points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let column = |point: &(f64, f64)| (x.place(point.0) * COLUMNS) as u32;
    let columns = points.chunk_by(|one, other| column(one) == column(other));
    let ends = columns.flat_map(|points| [points[0], points[points.len() - 1]]);
    ends.collect()
}

/// From a power of ten below `lowest` up to 1.
fn share_axis(lowest: f64) -> Axis {
    // The axis labels every decade up to six of them, every second up to twelve, and so on.
    let decades = ((-lowest.log10()).ceil() as u32).max(2);
    let decades = decades.next_multiple_of(decades.div_ceil(6));
    let label = |share: f64| match -share.log10().round() as u32 {
        0 => "all".into(),
        decade @ 1..=2 => format!("1 in {}", 10u32.pow(decade)),
        decade => {
            let raised = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
            let exponent: String = decade.to_string().chars().filter_map(raised).collect();
            format!("1 in 10{exponent}")
        }
    };
    // Just inside the decade, so that rounding cannot add another.
    let low = 1.001 / 10f64.powi(decades as i32);
    Axis::log("wake-ups this late", [low, 1.0], label)
}

#[cfg(test)]
mod tests {
    use sgx_bench_series::histogram::Thread;

    use super::*;

    #[test]
    fn a_curve_counts_all_threads_and_their_overflows() {
        let thread = |latency, count, overflows, max| Thread {
            buckets: [(latency, count)].into(),
            overflows: Some(overflows),
            max: Some(max),
            ..Thread::default()
        };
        let histogram = Histogram {
            limit: Some(10),
            threads: vec![thread(2, 5, 0, 2), thread(7, 3, 2, 40)],
            ..Histogram::default()
        };
        let steps = [(2e3, 1.0), (2e3, 0.5), (7e3, 0.5), (7e3, 0.2)];
        let tail = [(10e3, 0.2), (40e3, 0.1)];
        assert_eq!(exceedance(&histogram), [&steps[..], &tail].concat());
    }
}
