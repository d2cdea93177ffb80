//! Internal to sgx-bench: linking and signing enclave images.
//!
//! `build.rs` calls it for the suite's images, and the program calls it for a user's code.

mod archives;
mod extract;
mod image;
mod signing;
mod stand_ins;
mod symbols;
mod tool;

pub use archives::libcrypto;
pub use extract::extract;
pub use image::{Trusted, compiler, enclave, simulator_loader};
pub use signing::{Limits, Signature, given_key, sign, signing_key};
pub use stand_ins::stand_ins;
pub use tool::run;
