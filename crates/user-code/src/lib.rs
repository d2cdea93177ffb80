//! Internal to sgx-bench: building, linking and probing a user's own code.
//!
//! [`Library`] finds the benchmarks in static libraries.
//! [`link`] makes an enclave image and a native shared object of it, and [`probe`] runs each benchmark
//! once natively to learn what it needs.

mod archive;
mod cpuid;
mod entry;
pub mod link;
mod plan;
pub mod probe;

pub use archive::Library;
pub use entry::Entry;
pub use plan::{Benchmark, Plan};

/// `sgx_bench.h`.
pub const HEADER: &str = include_str!("../../api/include/sgx_bench.h");
