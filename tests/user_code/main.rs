//! Measuring a user's marked functions and static libraries.

mod boundary;
mod common;
mod failures;
mod memory;
mod refusals;
mod runs;
#[path = "../support/mod.rs"]
mod support;
