//! The program that `spawn` starts: dynamically linked, and without Rust's own start-up.

#![no_main]

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    sgx_bench_workloads::CHILD_EXIT_CODE.into()
}
