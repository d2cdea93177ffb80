//! Charts as inline SVG. Shape and dash tell series apart, so colour is never needed.

mod axis;
mod intervals;
mod marker;
mod plot;

pub(super) use axis::Axis;
pub(super) use intervals::{Interval, intervals};
pub(super) use plot::{Plot, Rule, Series, Shape};

pub(super) use marker::STYLES;
