//! The trusted side of sgx-bench: the functions of `sgx_bench.edl`, with plain C types.
//!
//! It has no Rust interface. Link it into an enclave (`extern crate sgx_bench_enclave;`), as
//! `docs/sgx.md` shows.

#![no_std]
#![deny(clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn)]

extern crate alloc;

mod cpu;
mod ecall_support;
mod ecalls;
#[cfg(any(feature = "glue", feature = "openssl"))]
mod glue;
#[cfg(feature = "image")]
mod image;
mod ocalls;
#[cfg(feature = "probes")]
mod probes;
#[cfg(feature = "sdk")]
mod sdk;
mod trts;
