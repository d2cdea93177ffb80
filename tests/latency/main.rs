//! `latency` and `latency-matrix`, as a user runs them.

mod helpers;
mod matrix;
mod measuring;
mod options;
mod outputs;
#[path = "../support/mod.rs"]
mod support;
