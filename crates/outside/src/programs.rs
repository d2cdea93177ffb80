//! The names of the embedded programs. They lie in one folder.

pub const WORKER: &str = "sgx-bench-worker";
pub const HELPER: &str = "sgx-bench-helper";
pub const MINIMAL: &str = "sgx-bench-minimal";
/// The native side of a user's own code. Only a run of such code has it.
pub const OWN_LIBRARY: &str = "sgx-bench-user-code.so";
/// Its enclave image, which is not signed.
pub const OWN_IMAGE: &str = "sgx-bench-user-code-image.so";
