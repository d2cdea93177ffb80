//! Internal to sgx-bench: latency histograms, soak logs and their trends.
//!
//! | To | Use |
//! |---|---|
//! | Read and print a cyclictest file | [`histogram::Histogram::read`] |
//! | Write cyclictest's output | [`histogram::Histogram::cyclictest_text`], [`histogram::Status`] |
//! | Log the rounds of a soak | [`soak::Writer`] |
//! | Judge a series for creep | [`trend::Trend::read`] |
//! | Tell the two kinds of file apart | [`FileKind::of`] |
//!
//! Every `Err` is bad input or a missing prerequisite, and names the file, the cause and, where
//! there is one, the line. Text taken from a file holds no control characters, but is not
//! escaped for HTML.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod histogram;
mod input;
pub mod soak;
mod text;
pub mod trend;

pub use input::{FileKind, MAX_FILE_BYTES};
