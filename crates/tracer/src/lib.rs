//! Internal to sgx-bench: what a native process asks of the kernel.

/// The name of an x86-64 system call, as `strace` spells it.
pub fn call_name(number: u64) -> String {
    match syscalls::Sysno::new(number as usize) {
        Some(call) => call.name().to_owned(),
        None => format!("syscall_{number:#x}"),
    }
}
