//! Answering CPUID from a table. The instruction faults in an enclave, and in a virtual machine it
//! takes microseconds natively, so both sides of a user's code are rewritten.

mod patch;
mod table;
mod targets;

pub use patch::{Code, patch, trampoline_bytes};
pub use table::assembly;
