//! Internal to sgx-bench: what `sim-builtin` links into an enclave in place of Intel's trusted runtime
//! and C library. The functions have the signatures of Intel's and of C's, and their callers the duties.

#![no_std]
#![cfg(feature = "runtime")]
#![allow(unsafe_code)]

mod heap;
mod mutex;
mod strings;
mod trts;

extern crate tinyrlibc;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    trts::abort()
}
