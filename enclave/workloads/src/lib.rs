//! Internal to sgx-bench: the work that is measured. The same source runs natively, in an enclave and
//! in a worker, and reaches its surroundings only through [`Outside`].

#![no_std]
#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]

extern crate alloc;

pub mod buffers;
pub mod calls;
pub mod crypto;
mod error;
pub mod heap;
pub mod histogram;
pub mod locks;
pub mod memory;
mod message;
mod outside;
#[allow(unsafe_code)]
mod pages;
pub mod periodic;
pub mod pipe;
mod repeat;
pub mod sealing;
pub mod switchless;
mod workload;

use alloc::boxed::Box;
use alloc::format;

pub use error::{Error, Result};
pub use message::{Answer, Evidence, Task};
pub use outside::{Outside, Spawn, Wake, CHILD_EXIT_CODE};
pub use pages::{Pages, PAGE_BYTES};
pub use repeat::{no_evidence, repeat};
pub use workload::{List, Prepare, Workload};

/// The workloads that need no library.
pub const BASIC: &List = &[
    ("empty", calls::empty),
    ("call_out", calls::call_out),
    ("system_call", calls::system_call),
    ("random", calls::random),
    ("spawn", calls::spawn),
    ("pipe_write", pipe::write),
    ("pipe_round_trip", pipe::round_trip),
    ("touch", memory::touch),
    ("first_touch", memory::first_touch),
    ("overwrite", memory::overwrite),
    ("periodic", periodic::periodic),
    ("periodic/samples", periodic::samples),
    ("histogram/plain", histogram::plain),
    ("histogram/unrolled", histogram::unrolled),
    (locks::Waiting::Spinning.workload(), locks::spinning),
    ("free_heap", heap::free_heap),
];

/// Every workload of this build.
pub const ALL: &[&List] = &[
    BASIC,
    #[cfg(feature = "openssl")]
    crypto::openssl::WORKLOADS,
    #[cfg(feature = "ring")]
    crypto::ring::WORKLOADS,
];

pub fn names<'a>(lists: &'a [&List]) -> impl Iterator<Item = &'static str> + 'a {
    lists
        .iter()
        .flat_map(|list| list.iter())
        .map(|entry| entry.0)
}

pub fn prepare(
    lists: &[&List],
    task: &Task,
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    match lists
        .iter()
        .flat_map(|list| list.iter())
        .find(|entry| entry.0 == task.name)
    {
        Some(entry) => entry.1(task.arguments, outside),
        None => Err(Error(format!("there is no workload named {}", task.name))),
    }
}
