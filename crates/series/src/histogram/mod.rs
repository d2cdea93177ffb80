//! Wake-up latency histograms in cyclictest's formats.
//!
//! A runner fills in a [`Histogram`] and writes it:
//!
//! ```
//! use sgx_bench_series::histogram::{Histogram, Percentile, Thread};
//!
//! let thread = Thread {
//!     buckets: [(1, 3)].into(),
//!     overflows: Some(1),
//!     overflow_cycles: vec![2],
//!     cycles: Some(4),
//!     min: Some(1),
//!     avg: Some(3.0),
//!     max: Some(9),
//!     ..Thread::default()
//! };
//! let histogram = Histogram { limit: Some(2), threads: vec![thread], ..Histogram::default() };
//! assert_eq!(histogram.percentile(&histogram.threads[0], 75.0), Some(Percentile::At(1)));
//!
//! assert!(histogram.cyclictest_text(false).contains("000001 000003\n# Total: 000000003\n"));
//! ```

mod check;
mod json;
mod model;
mod notes;
mod overview;
mod print;
mod read_text;
mod rows;
mod samples;
mod status;
mod write_text;

use std::path::Path;

use anyhow::{Result, ensure};

pub use model::{Histogram, Percentile, Thread, Unit};
pub use notes::Notes;
pub use overview::overview;
pub use status::Status;

impl Histogram {
    /// Reads cyclictest's text or JSON output. Show the user [`Histogram::warnings`].
    ///
    /// `unit` is the user's option. Without it, a file that states no unit is taken to be in
    /// microseconds. A file that states another unit is an error.
    pub fn read(path: &Path, unit: Option<Unit>) -> Result<Self> {
        crate::input::parse_file(path, |text| Self::parse(text, unit))
    }

    /// Like [`Histogram::read`], for text that is already in memory.
    pub fn parse(text: &str, unit: Option<Unit>) -> Result<Self> {
        crate::input::check_line_count(text)?;
        let mut histogram = if json::is_json(text) {
            json::parse(text)?
        } else {
            read_text::parse(text)?
        };
        if let Some(asked) = unit {
            ensure!(
                histogram.unit_assumed || histogram.unit == asked,
                "the file states that its unit is {}, not {asked}; leave the unit option out",
                histogram.unit
            );
            histogram.unit = asked;
            histogram.unit_assumed = false;
        }
        check::complete(&mut histogram)?;
        let reason = histogram.notes.incomplete.iter();
        let incomplete = reason.map(|reason| format!("the figures are incomplete: {reason}"));
        histogram.warnings.extend(incomplete);
        histogram.warnings.extend(histogram.notes.cautions.clone());
        Ok(histogram)
    }
}

pub(crate) fn resembles(text: &str) -> bool {
    if json::is_json(text) {
        text.contains("\"thread\"") && text.contains("\"cycles\"")
    } else {
        read_text::resembles(text)
    }
}
