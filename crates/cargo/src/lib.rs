//! Internal to sgx-bench: building a user's crate with Cargo.

pub mod cargo;
pub mod init;
