//! What `/proc` says of a process.

use std::fs;

use nix::unistd::Pid;

/// The value of a line of its `status` file.
pub fn field(process: Pid, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().into())
}

/// An amount of memory, such as `VmRSS`.
pub fn bytes(process: Pid, name: &str) -> Option<u64> {
    let kibibytes: u64 = field(process, name)?.strip_suffix(" kB")?.parse().ok()?;
    kibibytes.checked_mul(1024)
}
