//! Internal to sgx-bench: what this machine has, and whether it can run SGX.

mod cpuid;
mod disturbance;
pub mod doctor;
mod environment;
mod facts;
mod memory;
mod mode;
mod preflight;
mod prerequisites;
mod psw;
mod sdk;
mod signing;
mod sysfs;
#[cfg(test)]
mod testing;

pub use cpuid::{has_xsavec, xcr0};
pub use doctor::{Check, Diagnosis};
pub use facts::Facts;
pub use memory::available_memory_bytes;
pub use mode::{Mode, debug_launch};
pub use preflight::{preflight, require_hardware};
pub use prerequisites::{require_builtin_cpu, temp_folder};
pub use psw::{psw_urts, psw_version};
pub use sdk::Sdk;
pub use signing::{Limits, online_cpus, signing_key};
