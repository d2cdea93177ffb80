//! What a caller can choose about a report.

/// How to read the inputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Text histograms, which do not state their unit, are in nanoseconds and not microseconds.
    pub nanoseconds: bool,
}
