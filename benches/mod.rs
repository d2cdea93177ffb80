//! The list of families, each of which is one file.

pub mod crypto;
mod ecall;
mod epc;
mod findings;
pub mod locks;
mod pipe;
pub mod sealing;
mod spawn;
pub mod store_bypass;
pub mod user_code;

use sgx_bench_harness::Family;
use sgx_bench_workloads::List;

pub use findings::TOPICS;

/// In the order in which they run.
pub const FAMILIES: &[Family] = &[
    ("control", crypto::control),
    ("ecall", ecall::benchmarks),
    ("crypto", crypto::benchmarks),
    ("sealing", sealing::benchmarks),
    ("locks", locks::benchmarks),
    ("store_bypass", store_bypass::benchmarks),
    ("pipe", pipe::benchmarks),
    ("spawn", spawn::benchmarks),
    ("epc", epc::benchmarks),
];

/// The workloads that native code runs where an enclave calls the SDK.
pub const BASELINES: &[&List] = &[sealing::BASELINES, locks::BASELINES];

/// What `soak` repeats when it is given no filter.
pub fn soak_filter(keep_enclave: bool) -> &'static str {
    if keep_enclave {
        "^p256_keygen/openssl/"
    } else {
        "^epc_lifecycle/"
    }
}

/// What runs beside a user's own benchmarks.
pub const BESIDE_USER_CODE: &[Family] =
    &[("control", crypto::control), ("ecall", ecall::empty_calls)];
/// The benchmarks of those families.
pub const NAMES_BESIDE_USER_CODE: &[&str] = &["control_noise", "ecall_empty", "ocall_empty"];
