//! From a record to what a person reads. [`rows`] works out each result's figures once. The overview,
//! the details and the findings arrange them in blocks, which [`document`] renders for a terminal, as
//! Markdown and as HTML.

#![forbid(unsafe_code)]

pub mod comparison;
mod details;
pub mod document;
pub mod estimates;
pub mod export;
mod facts;
pub mod findings;
pub mod labels;
mod overview;
pub mod program;
pub mod report;
pub mod rows;
mod screen;
mod side_by_side;
pub mod terminal;
pub mod units;
