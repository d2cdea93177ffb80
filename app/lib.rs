//! sgx-bench measures what Intel SGX costs. Its interface is the command line, which `docs/` describes;
//! this library only holds what the binary and `cargo bench` share.

#[path = "../benches/mod.rs"]
mod benches;
mod calibrate;
mod catalog;
mod cli;
#[allow(unsafe_code)]
mod cpu_features;
mod latency;
mod run;
mod soak;
#[cfg(test)]
#[allow(unsafe_code)]
mod tests;
mod user_code;

pub use cli::{bench_main, main};
