//! Internal to sgx-bench: the workloads in an ordinary process, be it the host or a worker.

#[allow(unsafe_code)]
mod mapping;
pub mod peer;
pub mod protocol;
mod serve;
#[allow(unsafe_code)]
mod system;
pub mod warden;

pub use mapping::{Access, Mapping};
pub use serve::serve;
pub use system::System;

/// The names of the programs. They lie in one folder.
pub const WORKER: &str = "sgx-bench-worker";
pub const HELPER: &str = "sgx-bench-helper";
pub const MINIMAL: &str = "sgx-bench-minimal";
