//! Internal to sgx-bench: the workloads in a process of their own.

pub mod modifiers;
pub mod protocol;
pub mod reaper;
mod serve;

pub use serve::serve;
