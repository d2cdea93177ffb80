//! Judges whether a series of times creeps upward.

mod blocks;
mod column;
mod distribution;
mod file;
mod fit;
mod hyperfine;
mod judge;
mod leak;
mod print;
mod series;
mod time_log;

pub use distribution::Bin;
pub use file::Trend;
pub(crate) use file::resembles;
pub use fit::Change;
pub use judge::{CREEP_PERCENT, Judgement, MIN_ROUNDS, Verdict};
pub use series::{Measure, Resource, Series};
