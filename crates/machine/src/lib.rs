//! Internal to sgx-bench: what this machine has, and whether it can run SGX.

mod check;
mod cpuid;
mod disturbance;
pub mod doctor;
pub mod environment;
mod facts;
mod memory;
mod mode;
mod prerequisites;
mod psw;
mod sdk;
mod sysfs;
#[cfg(test)]
mod testing;

pub use check::{Check, Problem};
pub use cpuid::{has_xsavec, xcr0};
pub use doctor::{Diagnosis, require_hardware};
pub use facts::{Facts, numa_node, online_cpus};
pub use memory::available_memory_bytes;
pub use mode::{Mode, debug_launch};
pub use prerequisites::{require_builtin_cpu, temp_folder};
pub use psw::{psw_urts, psw_version};
pub use sdk::Sdk;
