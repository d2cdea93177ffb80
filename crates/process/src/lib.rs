//! Internal to sgx-bench: the measuring process's CPUs, signals, streams and children.

#[allow(unsafe_code)]
pub mod child;
pub mod cpus;
pub mod held_signals;
#[allow(unsafe_code)]
pub mod interrupt;
pub mod myself;
pub mod process;
#[allow(unsafe_code)]
pub mod realtime;
pub mod status;
pub mod streams;
