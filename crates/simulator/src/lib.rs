//! Internal to sgx-bench: `sim-builtin`, a small simulator of the SDK's C interface. It protects nothing.
//!
//! This is its host half. `enclave/builtin` is the half inside the image.

#[allow(unsafe_code)]
mod enclave;
mod image;
#[allow(unsafe_code)]
mod paging;
#[allow(unsafe_code)]
mod residency;
#[allow(unsafe_code)]
mod transition;
#[allow(unsafe_code)]
pub mod unwinding;

pub use enclave::{Blueprint, Enclave};
pub use image::Image;
pub use paging::faults;
pub use residency::{check_epc_size, needs_userfaultfd};
