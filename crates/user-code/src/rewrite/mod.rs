//! Rewriting the instructions of a guest that an enclave forbids. Both sides run the rewritten code.
//!
//! SYSCALL becomes a jump to our handler. CPUID is answered from a table: it faults in an enclave, and in
//! a virtual machine it takes microseconds natively. RDTSC stays, and is counted.

pub mod cpuid;
mod sites;
mod targets;
mod trampolines;

pub use sites::{Rewritten, rewrite};
pub use trampolines::{Landmarks, TRAMPOLINE_BYTES};
