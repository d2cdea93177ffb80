//! Internal to sgx-bench: the measuring process's CPUs, signals, streams and children.

pub mod cpus;
pub mod held_signals;
#[allow(unsafe_code)]
pub mod interrupt;
pub mod myself;
#[allow(unsafe_code)]
pub mod process;
#[allow(unsafe_code)]
pub mod realtime;
pub mod status;
pub mod streams;
