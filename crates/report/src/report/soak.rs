//! Soak logs and other series of times: the verdict, and the charts behind it.

use maud::{Markup, html};
use sgx_bench_series::trend::{self, Measure, Resource, Trend};

use super::chart::{Axis, Plot, Series, Shape};
use super::html::{Section, facts, tag, warnings};
use super::input::Named;
use crate::labels::NOT_HARDWARE;
use crate::units;
use sgx_bench_record::RuntimeKind;

/// The most points of a line. Longer series are drawn as the medians of so many stretches.
const MOST_POINTS: usize = 140;
const BINS: usize = 30;
const MIB: f64 = (1 << 20) as f64;

pub(super) fn section(files: &[Named<Trend>]) -> Option<Section> {
    (!files.is_empty()).then(|| Section {
        anchor: "soak",
        title: "Creep over time",
        body: html! { @for file in files { (log(file)) } },
    })
}

fn log(
    Named {
        name,
        content: trend,
        ..
    }: &Named<Trend>,
) -> Markup {
    let simulated = trend.setup.as_ref().is_some_and(|setup| setup.simulated);
    html! {
        h3 { (name) ": " (trend.verdict().to_string()) }
        @if simulated { p.warning { (NOT_HARDWARE) "." } }
        (warnings(&trend.warnings))
        @if trend.series.is_empty() { p { "The log has no round yet." } }
        @for series in &trend.series { (Soak::new(series, simulated).render()) }
        @if let Some(setup) = &trend.setup {
            details { summary { "Set-up" } (facts(setup.facts.clone())) }
        }
    }
}

/// One series, with what its charts share.
struct Soak<'a> {
    series: &'a trend::Series,
    simulated: bool,
    /// The seconds in a unit of the time axis, and its title. None where only rounds can be counted.
    clock: Option<(f64, &'static str)>,
}

impl<'a> Soak<'a> {
    fn new(series: &'a trend::Series, log_is_simulated: bool) -> Self {
        let mut id_parts = series.name.iter().flat_map(|id| id.split('/'));
        let native = id_parts.any(|part| RuntimeKind::from_name(part) == RuntimeKind::Native);
        let clock = match &series.rounds[..] {
            rounds @ [first, .., last] if rounds.is_sorted_by_key(|round| round.unix_ms) => {
                match (last.unix_ms - first.unix_ms) / 1000 {
                    0 => None,
                    1..300 => Some((1.0, "seconds from the start")),
                    300..18_000 => Some((60.0, "minutes from the start")),
                    _ => Some((3600.0, "hours from the start")),
                }
            }
            _ => None,
        };
        Self {
            series,
            simulated: log_is_simulated && !native,
            clock,
        }
    }

    fn render(&self) -> Markup {
        let trend::Series {
            name,
            values,
            judgement,
            own_change,
            twin_change,
            ..
        } = self.series;
        let changes = [
            ("Change from start to end", judgement.change),
            ("Its own time alone", *own_change),
            ("The native baseline's time alone", *twin_change),
        ];
        html! {
            p {
                b { @if let Some(name) = name { (name) ": " } (judgement.verdict.to_string()) }
                (tag(self.simulated.then_some("simulated")))
                " over " (values.len()) " rounds: " (judgement.reason) "."
            }
            ul { @for (label, change) in changes {
                @if let Some(change) = change { li { (label) ": " (change.to_string()) } }
            } }
            div.figures {
                (self.judged())
                @if self.series.measure == Measure::Ratio { (self.times()) }
                (self.histogram())
                @for resource in self.series.resources() { (self.resource(&resource)) }
            }
        }
    }

    /// The title of an axis of the judged values, and the labels of its ticks.
    fn measure(&self) -> (&'static str, fn(f64) -> String) {
        match self.series.measure {
            Measure::Ratio => ("time over native's", units::times),
            Measure::Nanoseconds => ("time", units::time),
            Measure::Seconds => ("elapsed time", |seconds| units::time(seconds * 1e9)),
            Measure::Unknown => ("value, in the file's unit", units::bare),
        }
    }

    /// Where a round, counted from 0, lies on the time axis.
    fn when(&self, round: f64) -> f64 {
        let rounds = &self.series.rounds;
        match (self.clock, rounds.get(round.round() as usize)) {
            (Some((seconds, _)), Some(at)) => {
                (at.unix_ms - rounds[0].unix_ms) as f64 / 1000.0 / seconds
            }
            _ => round,
        }
    }

    /// How many rounds share a point.
    fn stretch(&self) -> usize {
        self.series.values.len().div_ceil(MOST_POINTS).max(1)
    }

    fn line(&self, label: &str, readings: impl Iterator<Item = (usize, f64)>) -> Series {
        let readings: Vec<(usize, f64)> = readings.collect();
        let stretches = readings.chunk_by(|a, b| a.0 / self.stretch() == b.0 / self.stretch());
        let points: Vec<(f64, f64)> = stretches
            .map(|stretch| {
                let mut values: Vec<f64> = stretch.iter().map(|(_, value)| *value).collect();
                values.sort_unstable_by(f64::total_cmp);
                let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
                (self.when(stretch[stretch.len() / 2].0 as f64), median)
            })
            .collect();
        let shape = if points.len() == 1 {
            Shape::Marked
        } else {
            Shape::Line
        };
        Series {
            label: label.to_owned(),
            points,
            shape,
            simulated: self.simulated,
        }
    }

    fn over_time(
        &self,
        title: &str,
        series: Vec<Series>,
        y: impl FnOnce(Vec<f64>) -> Axis,
    ) -> Markup {
        let end = self.when(self.series.values.len().saturating_sub(1) as f64);
        let values = series
            .iter()
            .flat_map(|line| &line.points)
            .map(|(_, value)| *value);
        let plot = Plot {
            title: title.to_owned(),
            x: Axis::linear(
                self.clock.map_or("round", |(_, title)| title),
                [0.0, end.max(5.0)],
                units::quantity,
            ),
            y: y(values.collect()),
            series,
            rules: Vec::new(),
            footer: html! {
                @if self.stretch() > 1 { p.note { "Each point is the median of " (self.stretch()) " rounds." } }
            },
        };
        plot.render()
    }

    fn judged(&self) -> Markup {
        let mut lines = vec![self.line("measured", self.series.values.iter().copied().enumerate())];
        let fit = &self.series.judgement.fit;
        lines.extend((!fit.is_empty()).then(|| {
            Series {
                label: "fitted".to_owned(),
                points: fit
                    .iter()
                    .map(|&(round, value)| (self.when(round), value))
                    .collect(),
                shape: Shape::Line,
                simulated: self.simulated,
            }
        }));
        let (title, label) = self.measure();
        self.over_time("What was judged", lines, |values| {
            Axis::linear(title, values, label)
        })
    }

    fn times(&self) -> Markup {
        let rounds = || self.series.rounds.iter().enumerate();
        let lines = vec![
            self.line(
                "benchmark",
                rounds().map(|(index, round)| (index, round.time_ns)),
            ),
            self.line(
                "native baseline",
                rounds().filter_map(|(index, round)| Some((index, round.twin_ns?))),
            ),
        ];
        self.over_time("Times", lines, |values| {
            Axis::log("time", values, units::time)
        })
    }

    fn resource(&self, resource: &Resource) -> Markup {
        let (scale, title) = if resource.in_bytes {
            (MIB, "MiB")
        } else {
            (1.0, "count")
        };
        let readings = resource
            .readings
            .iter()
            .map(|&(index, reading)| (index, reading as f64 / scale));
        let line = Series {
            simulated: false,
            ..self.line(resource.label, readings)
        };
        self.over_time(
            &format!("The host's {}", resource.label),
            vec![line],
            |mut values| {
                if !resource.in_bytes {
                    // A count has no fractions to label.
                    values.extend([0.0, 5.0]);
                }
                Axis::linear(title, values, units::bare)
            },
        )
    }

    fn histogram(&self) -> Markup {
        let (outliers, bins): (Vec<_>, Vec<_>) = self
            .series
            .histogram(BINS)
            .into_iter()
            .partition(|bin| bin.outliers);
        let outline = bins.iter().flat_map(|bin| {
            let count = bin.count as f64;
            [
                (bin.low, 0.0),
                (bin.low, count),
                (bin.high, count),
                (bin.high, 0.0),
            ]
        });
        let points: Vec<(f64, f64)> = outline.collect();
        let (title, label) = self.measure();
        let plot = Plot {
            title: "Histogram".to_owned(),
            x: Axis::linear(title, points.iter().map(|(value, _)| *value), label),
            y: Axis::linear(
                "rounds",
                points.iter().map(|(_, count)| *count).chain([5.0]),
                units::quantity,
            ),
            series: vec![Series {
                label: "rounds".to_owned(),
                points,
                shape: Shape::Line,
                simulated: self.simulated,
            }],
            rules: Vec::new(),
            footer: html! { @for bin in outliers {
                p.note { "Outliers, not drawn: " (bin.count) " from " (label(bin.low)) " to " (label(bin.high)) "." }
            } },
        };
        plot.render()
    }
}
