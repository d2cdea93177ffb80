//! Internal to sgx-bench: what an enclave image holds.
//!
//! Nothing here runs an image, and every image is untrusted input.

#![forbid(unsafe_code)]

mod audit;
mod elf;
mod file;
mod indexes;
mod stack;
mod symbols;

pub use audit::{Finding, audit, audit_json, audit_text, libraries_text, needed_libraries};
pub use file::read;
pub use indexes::check_indexes;
pub use stack::{AddressSpace, Module, Registers};
pub use symbols::Symbols;
