//! Tells files apart by their content.

use std::path::Path;

use anyhow::Result;

use crate::{histogram, input, soak, trend};

/// Which reader a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// For [`histogram::Histogram::read`].
    Histogram,
    /// For [`trend::Trend::read`].
    Series,
}

impl FileKind {
    /// The kind that the file looks like, or `None` for any other file, such as a record.
    ///
    /// A damaged file still has its kind, so that its reader can say what is wrong. Fails only
    /// when the file cannot be read or is too large.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        input::parse_file(path, |text| {
            Ok(if soak::resembles(text) {
                Some(Self::Series)
            } else if histogram::resembles(text) {
                Some(Self::Histogram)
            } else {
                trend::resembles(text).then_some(Self::Series)
            })
        })
    }
}
