//! Internal to sgx-bench: the tables, reports, comparisons and exports that are made from records.

#![forbid(unsafe_code)]

pub mod compare;
pub mod estimate;
pub mod export;
mod facts;
mod figures;
pub mod findings;
pub mod labels;
mod markdown;
pub mod report;
mod side_by_side;
pub mod summary;
pub mod table;
pub mod terminal;
mod units;
pub mod versus;
