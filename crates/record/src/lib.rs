//! The record: what one run measured, and on what. `docs/record.schema.json` is generated from these types.

#![forbid(unsafe_code)]

mod check;
mod file;
mod migration;
pub mod program;
mod query;
mod result;
mod role;
mod runtime;
mod schema;

pub use result::*;
pub use role::{Access, Boundary, Role};
pub use runtime::*;
pub use schema::*;
