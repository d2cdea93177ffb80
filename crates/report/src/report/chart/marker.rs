//! The markers and styles that tell series apart.

use maud::{Markup, html};

/// Outlines around the origin: circle, square, triangle, diamond, triangle pointing down, hourglass.
const MARKERS: [&str; 6] = [
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
    "M-3.5-3.5h7v7h-7z",
    "M0-4.5l4.5 8h-9z",
    "M0-5l5 5l-5 5l-5-5z",
    "M0 4.5l4.5-8h-9z",
    "M-4-4h8l-8 8h8z",
];

/// How many series one chart can tell apart. The style sheet has as many colours and dashes.
pub(in crate::report) const STYLES: usize = MARKERS.len();

pub(super) fn style_class(style: usize) -> String {
    format!("s{}", style % STYLES)
}

/// A marker at a place given in the user's units or in percent. A simulated figure's is hollow.
pub(super) fn marker(style: usize, simulated: bool, x: &str, y: &str) -> Markup {
    html! {
        svg x=(x) y=(y) { path.marker.hollow[simulated] d=(MARKERS[style % STYLES]) {} }
    }
}
