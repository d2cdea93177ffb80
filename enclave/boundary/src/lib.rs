//! Internal to sgx-bench: what crosses the enclave's boundary. It mirrors `sgx_bench.edl`.

#![no_std]
#![forbid(unsafe_code)]

pub mod builtin;
mod features;
mod frames;
mod words;

pub use features::CpuFeatures;
pub use frames::{Buffer, Query, Scalars};
pub use words::{Instructions, Sleep};

/// Changes whenever the EDL, a task or an answer changes its meaning.
pub const PROTOCOL_VERSION: u64 = 1;

/// The result of a call that failed.
pub const FAILED: u64 = u64::MAX;

/// How many prepared workloads an enclave holds at once.
pub const SLOTS: usize = 1024;

/// The heap of an enclave whose benchmark asks for no other.
pub const STANDARD_HEAP_BYTES: u64 = 8 << 20;
pub const STACK_BYTES: u64 = 256 << 10;

/// How many threads an enclave is signed for.
pub const fn threads_for(cpus: usize) -> u32 {
    cpus as u32 + 2
}

/// The byte that fills the static buffer of the `epc_lifecycle` image.
pub const STATIC_BUFFER_FILL: u8 = 0xA5;
pub const STATIC_BUFFER_BYTES: usize = 64 << 20;

/// The ECALLs by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecall {
    Version,
    Start,
    Workloads,
    Prepare,
    Run,
    Answer,
    Release,
    Empty,
    EmptyCount,
    BufferIn,
    BufferOut,
    Switchless,
}

pub const ECALL_NAMES: [&str; Ecall::Switchless as usize + 1] = [
    "sgx_bench_version",
    "sgx_bench_start",
    "sgx_bench_workloads",
    "sgx_bench_prepare",
    "sgx_bench_run",
    "sgx_bench_answer",
    "sgx_bench_release",
    "sgx_bench_empty",
    "sgx_bench_empty_count",
    "sgx_bench_buffer_in",
    "sgx_bench_buffer_out",
    "sgx_bench_switchless",
];

/// The OCALLs by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ocall {
    Empty,
    Fail,
    Write,
    Read,
    Spawn,
    Clock,
    Sleep,
}

pub const OCALL_NAMES: [&str; Ocall::Sleep as usize + 1] = [
    "sgx_bench_ocall_empty",
    "sgx_bench_ocall_fail",
    "sgx_bench_ocall_write",
    "sgx_bench_ocall_read",
    "sgx_bench_ocall_spawn",
    "sgx_bench_ocall_clock",
    "sgx_bench_ocall_sleep",
];

/// The OCALL for a system call of a user's code. Only an image of such code has it, so it is not in the EDL.
pub const GUEST_OCALL: usize = OCALL_NAMES.len();

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edl_declares_the_same_functions_in_the_same_order() {
        let declared = include_str!("../../sgx_bench.edl")
            .split(|c: char| c.is_whitespace() || c == '(')
            .filter(|word| word.starts_with("sgx_bench_"));
        assert!(declared.eq(ECALL_NAMES.into_iter().chain(OCALL_NAMES)));
    }
}
