//! The names of the embedded programs. They lie in one folder.

pub const WORKER: &str = "sgx-bench-worker";
pub const HELPER: &str = "sgx-bench-helper";
pub const MINIMAL: &str = "sgx-bench-minimal";
