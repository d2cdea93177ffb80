//! Tells files apart by their content.

use crate::{histogram, soak, trend};

/// Which reader a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// For [`histogram::Histogram::read`].
    Histogram,
    /// For [`trend::Trend::read`].
    Series,
}

impl FileKind {
    /// The kind that a file's text looks like, or `None` for any other file, such as a record.
    /// A damaged file still has its kind, so that its reader can say what is wrong.
    pub fn of(text: &str) -> Option<Self> {
        if soak::resembles(text) {
            Some(Self::Series)
        } else if histogram::resembles(text) {
            Some(Self::Histogram)
        } else {
            trend::resembles(text).then_some(Self::Series)
        }
    }
}
