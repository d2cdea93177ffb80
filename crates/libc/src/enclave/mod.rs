//! What the stock `std` and common C code want of glibc, beyond the trusted C library of the enclave.

mod characters;
mod clocks;
mod files;
mod format;
mod image;
mod memory;
mod numbers;
mod process;
mod refusal;
mod stdio;
mod strings;
mod threads;
