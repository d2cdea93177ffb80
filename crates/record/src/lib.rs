//! Record format 1: what one run measured, and on what. `docs/results.md` defines it.

#![forbid(unsafe_code)]

mod check;
mod file;
mod id;
mod older;
mod query;
mod schema;

pub use schema::*;
