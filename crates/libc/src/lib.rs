//! Internal to sgx-bench: what is linked with a user's own code, natively and in the enclave.
//!
//! The user's code was compiled against glibc. Where it imports `NAME`, the link step gives it
//! `math_NAME` or `both_NAME` on both sides, `native_NAME` natively and `enclave_NAME` in the enclave,
//! if this crate defines that function.
//!
//! # Safety
//! Each such function has the signature of glibc's, less any last parameters that it ignores, and its
//! caller has the duties that C gives it. That is the safety argument for the whole body of each
//! `unsafe fn` here. The statics need no locks: an enclave for a user's code has one thread, and
//! natively the harness calls in from one thread.

#![no_std]
#![cfg(feature = "runtime")]
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, static_mut_refs)]

extern crate alloc;

#[macro_use]
mod symbols;

mod benchmark;
mod enclave;
mod endings;
mod language;
mod math;
mod native;
mod status;
