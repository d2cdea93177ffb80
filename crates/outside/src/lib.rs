//! Internal to sgx-bench: what an ordinary process offers to a workload, be it the host or a worker.

pub mod clock;
#[allow(unsafe_code)]
mod mapping;
pub mod pipe;
pub mod programs;
#[allow(unsafe_code)]
mod system;

pub use mapping::{Access, Mapping};
pub use system::System;
