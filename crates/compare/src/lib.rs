//! The regression gate: it judges whether a run got worse than an earlier one.

#![forbid(unsafe_code)]

mod constants;
mod counts;
mod gate;
mod noise;
mod outcome;
mod permutation;
mod ratios;
mod rounds;
mod setup;
mod times;

pub use gate::{Options, compare};
pub use outcome::{Comparison, Quantity, Row, TimesLeftOut, Verdict};
pub use times::alike as alike_times;
