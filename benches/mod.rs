//! The list of families, each of which is one file.

pub mod crypto;
mod ecall;
mod epc;
mod pipe;
mod spawn;

use sgx_bench_harness::Family;

/// In the order in which they run.
pub const FAMILIES: &[Family] = &[
    ("control", crypto::control),
    ("ecall", ecall::benchmarks),
    ("crypto", crypto::benchmarks),
    ("pipe", pipe::benchmarks),
    ("spawn", spawn::benchmarks),
    ("epc", epc::benchmarks),
];
