//! Ratios with their intervals, one a row, on a logarithmic scale around 1.
//!
//! Names and figures are HTML and only the marks are SVG, so that rows reflow on a narrow screen.

use maud::{Markup, html};
use sgx_bench_estimate::Range;
use sgx_bench_record::Ratio;

use super::axis::Axis;
use super::marker::{marker, style_class};
use crate::rows::Row;
use crate::units;

pub(in crate::report) struct Interval {
    name: Markup,
    ratio: Ratio,
    style: usize,
    simulated: bool,
    /// The estimate's band behind the measured ratio, and its figure.
    estimate: Option<(Range, String)>,
}

impl Interval {
    pub fn new(name: Markup, ratio: Ratio, row: &Row, style: usize) -> Self {
        Self {
            name,
            ratio,
            style,
            simulated: row.result.runtime.is_simulated(),
            estimate: None,
        }
    }

    /// A row's ratio to native, with its estimate.
    pub fn of(name: Markup, row: &Row, style: usize) -> Option<Self> {
        let estimate = row.band().zip(row.estimated_ratio());
        Some(Self {
            estimate,
            ..Self::new(name, row.result.pairing.ratio?, row, style)
        })
    }
}

pub(in crate::report) fn intervals(axis_title: &str, rows: &[Interval]) -> Markup {
    let bounds = rows.iter().flat_map(|row| [row.ratio.low, row.ratio.high]);
    let bands = rows.iter().filter_map(|row| Some(row.estimate.as_ref()?.0));
    let bounds = bounds.chain(bands.flat_map(|band| [band.low, band.high]));
    let axis = Axis::log(axis_title, bounds.chain([1.0]), units::times);
    let x = |value: f64| format!("{:.2}%", axis.place(value) * 100.0);
    let labels = html! {
        div.row.scale { svg.strip aria-hidden="true" {
            @for (tick, label) in &axis.ticks { text.middle x=(x(*tick)) y="14" { (label) } }
        } }
    };
    html! {
        div.rows {
            div.row.scale { span.axis-title { (axis.title) } }
            (labels)
            @for row in rows {
                div.row {
                    span.name { (row.name) }
                    svg class={ "strip " (style_class(row.style)) } aria-hidden="true" {
                        @for (tick, _) in &axis.ticks { line.grid x1=(x(*tick)) x2=(x(*tick)) y2="100%" {} }
                        @if let Some((band, _)) = &row.estimate {
                            @let width = (axis.place(band.high) - axis.place(band.low)) * 100.0;
                            rect.estimate x=(x(band.low)) width=(format!("{width:.2}%")) y="20%" height="60%" {}
                        }
                        line.axis x1=(x(1.0)) x2=(x(1.0)) y2="100%" {}
                        line.interval x1=(x(row.ratio.low)) x2=(x(row.ratio.high)) y1="50%" y2="50%" {}
                        (marker(row.style, row.simulated, &x(row.ratio.value), "50%"))
                    }
                    span.figure {
                        (units::ratio(row.ratio))
                        @if let Some((_, figure)) = &row.estimate { br; i { "est. " (figure) } }
                    }
                }
            }
            @if rows.len() > 12 { (labels) }
        }
    }
}
