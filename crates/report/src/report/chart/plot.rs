//! Series over two axes. It is drawn for the width of a phone, and a wide page holds several in a row.

use maud::{Markup, html};

use super::axis::Axis;
use super::marker::{marker, style_class};
use crate::labels::NOT_HARDWARE;

const VIEW_BOX: &str = "0 0 380 262";
const LEFT: f64 = 76.0;
const RIGHT: f64 = 352.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = 216.0;

pub(in crate::report) struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub rules: Vec<Rule>,
    /// What stands below the legend.
    pub footer: Markup,
}

pub(in crate::report) struct Series {
    pub label: String,
    pub points: Vec<(f64, f64)>,
    pub shape: Shape,
    pub simulated: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::report) enum Shape {
    /// A line with a marker on each point.
    Marked,
    Line,
    /// A stroke from the bottom up to each point.
    Spikes,
}

/// A labelled vertical line.
pub(in crate::report) struct Rule {
    pub x: f64,
    pub label: String,
}

impl Plot {
    pub fn render(&self) -> Markup {
        let (inside, outside): (Vec<&Rule>, Vec<&Rule>) =
            self.rules.iter().partition(|rule| self.x.contains(rule.x));
        html! {
            figure {
                figcaption { (self.title) }
                svg.plot viewBox=(VIEW_BOX) role="img" aria-label=(self.title) {
                    (self.frame())
                    @for (row, rule) in inside.iter().enumerate() { (self.rule(row, rule)) }
                    @for (style, series) in self.series.iter().enumerate() { (self.draw(style, series)) }
                    @if self.series.iter().any(|series| series.simulated) {
                        text.end.aside x=(RIGHT) y="13" { (NOT_HARDWARE) }
                    }
                }
                ul.legend { @for (style, series) in self.series.iter().enumerate() {
                    li {
                        svg class=(style_class(style)) width="34" height="12" aria-hidden="true" {
                            path.series d="M0 6h34" {}
                            @if series.shape == Shape::Marked { (marker(style, series.simulated, "17", "6")) }
                        }
                        " " (series.label)
                    }
                } }
                @for rule in outside { p.note { "Beyond the axis: " (rule.label) "." } }
                (self.footer)
            }
        }
    }

    fn across(&self, value: f64) -> String {
        format!("{:.1}", LEFT + self.x.place(value) * (RIGHT - LEFT))
    }

    fn up(&self, value: f64) -> String {
        format!("{:.1}", BOTTOM - self.y.place(value) * (BOTTOM - TOP))
    }

    fn frame(&self) -> Markup {
        html! {
            @for (tick, label) in &self.x.ticks {
                @let x = self.across(*tick);
                line.grid x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) {}
                text.middle x=(x) y=(BOTTOM + 19.0) { (label) }
            }
            @for (tick, label) in &self.y.ticks {
                @let y = self.up(*tick);
                line.grid x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
                text.end x=(LEFT - 8.0) y=(y) dy="4" { (label) }
            }
            path.axis d={ "M" (LEFT) " " (TOP) "V" (BOTTOM) "H" (RIGHT) } {}
            text.middle x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 39.0) { (self.x.title) }
            text.middle transform="rotate(-90)" x=(-(TOP + BOTTOM) / 2.0) y="12" { (self.y.title) }
        }
    }

    fn rule(&self, row: usize, rule: &Rule) -> Markup {
        let x = self.across(rule.x);
        let to_the_left = self.x.place(rule.x) > 0.45;
        html! {
            line.rule x1=(x) x2=(x) y1=(TOP) y2=(BOTTOM) {}
            text.halo.end[to_the_left] x=(x) dx=(if to_the_left { -4 } else { 4 })
                y=(TOP + 14.0 * (row + 1) as f64) { (rule.label) }
        }
    }

    fn draw(&self, style: usize, series: &Series) -> Markup {
        let places: Vec<(String, String)> = series
            .points
            .iter()
            .map(|&(x, y)| (self.across(x), self.up(y)))
            .collect();
        let path: String = (0..)
            .zip(&places)
            .map(|(index, (x, y))| match series.shape {
                Shape::Spikes => format!("M{x} {y}V{BOTTOM}"),
                _ if index == 0 => format!("M{x} {y}"),
                _ => format!("L{x} {y}"),
            })
            .collect();
        html! {
            g class=(style_class(style)) {
                path.series d=(path) {}
                @if series.shape == Shape::Marked {
                    @for (x, y) in &places { (marker(style, series.simulated, x, y)) }
                }
            }
        }
    }
}
