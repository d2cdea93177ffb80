//! Internal to sgx-bench: what a native process asks of the kernel.
//!
//! Times come from runs without tracing, and counts from one run under `ptrace`.

mod calls;
mod clocks;
mod code;
mod effect;
mod family;
mod holdings;
mod marks;
mod memory;
mod observer;
mod program;
mod refusal;
mod resources;
mod run;
mod scaling;
mod scope;
mod server;
#[allow(unsafe_code)]
mod system;
mod tracee;

pub use marks::{between_marks, observe_marked};
pub use program::{Output, Plan};
pub use resources::resolve;
pub use system::disable_store_bypass;

/// The name of an x86-64 system call, as `strace` spells it.
pub fn call_name(number: u64) -> String {
    match syscalls::Sysno::new(number as usize) {
        Some(call) => call.name().to_owned(),
        None => format!("syscall_{number:#x}"),
    }
}
