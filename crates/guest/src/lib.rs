//! Internal to sgx-bench: running a user's linked program natively and in an enclave.
//!
//! A guest is an ordinary static program with the system's C library, in which each system call has
//! been rewritten into a jump to us. It runs as a coroutine of the calling thread: [`Guest::start`] lets
//! it run until it offers a benchmark, and a [`Benchmark`] then calls into it. Its system calls go to
//! a [`Kernel`], which is all that differs between the two sides.

#![cfg_attr(not(feature = "native"), no_std)]
// The crate's job is to stand where the kernel does, below code that Rust knows nothing of.
#![allow(unsafe_code)]

extern crate alloc;

mod benchmark;
mod call;
mod choice;
pub mod driver;
pub mod enclave;
pub mod entry;
mod guest;
#[cfg(feature = "native")]
pub mod native;
mod paths;
mod process;
mod switch;

pub use benchmark::{Benchmark, STAGE};
pub use call::{Call, Kernel, Stop};
pub use choice::{Choice, Declared};
pub use guest::Guest;
pub use switch::{fs, set_fs};

/// The name of a guest's workload in a task.
pub const WORKLOAD: &str = "guest";
