//! Internal to sgx-bench: building, linking and probing a user's own code.
//!
//! [`cargo`] builds a crate into a static library, and [`Library`] finds the benchmarks in one.
//! [`link`] makes an enclave image and a native shared object of it, and [`probe`] runs each benchmark
//! once natively to learn what it needs.

mod archive;
pub mod cargo;
mod cpuid;
mod entry;
pub mod init;
pub mod link;
mod plan;
pub mod probe;

pub use archive::Library;
pub use entry::Entry;
pub use plan::{Benchmark, Plan};

/// `sgx_bench.h`.
pub const HEADER: &str = include_str!("../../api/include/sgx_bench.h");
