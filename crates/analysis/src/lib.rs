//! Internal to sgx-bench: the tables, reports, comparisons and exports that are made from records.

#![forbid(unsafe_code)]

pub mod compare;
pub mod estimate;
pub mod export;
mod facts;
pub mod labels;
pub mod report;
pub mod table;
mod units;
pub mod versus;
