//! Internal to sgx-bench: making guests of a user's own code, and finding out what their benchmarks need.
//!
//! A [`Program`] is what one guest is linked from. [`link`] makes the guest and its enclave image,
//! [`declared`] lists its benchmarks, and [`probe`] tries each one in a process of its own.

mod declared;
mod entry;
pub mod link;
pub mod probe;
mod program;
mod rewrite;

pub use declared::{Benchmark, Interface, PER_ECALL, declared};
pub use entry::MOST_BATCH;
pub use program::Program;

/// `sgx_bench.h`.
pub const HEADER: &str = include_str!("../../api/include/sgx_bench.h");
