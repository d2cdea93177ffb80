//! What a caller can choose about a report.

use crate::findings::Topic;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Text histograms, which do not state their unit, are in nanoseconds and not microseconds.
    pub nanoseconds: bool,
    /// The questions that the findings answer.
    pub topics: &'static [Topic],
}
