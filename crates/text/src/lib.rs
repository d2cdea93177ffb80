//! Internal to sgx-bench: reading, writing and formatting text.

#![forbid(unsafe_code)]

pub mod atomic;
pub mod columns;
pub mod group;
mod input;
mod size;
pub mod terminal;
pub mod units;

pub use input::{read_bytes, read_text};
pub use size::parse_size;
pub use terminal::plain;
