//! What `/proc` says of a process.

use std::fs;

use nix::unistd::Pid;

fn line(process: Pid, file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{process}/{file}")).ok()?;
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().into())
}

fn size(value: &str) -> Option<u64> {
    let kibibytes: u64 = value.strip_suffix(" kB")?.parse().ok()?;
    kibibytes.checked_mul(1024)
}

/// The value of a line of its `status` file.
pub fn field(process: Pid, name: &str) -> Option<String> {
    line(process, "status", name)
}

/// An amount of memory, such as `VmRSS`.
pub fn bytes(process: Pid, name: &str) -> Option<u64> {
    size(&field(process, name)?)
}

/// The resident memory that it has touched since [`forget_touches`].
pub fn touched_bytes(process: Pid) -> Option<u64> {
    size(&line(process, "smaps_rollup", "Referenced")?)
}

pub fn forget_touches(process: Pid) -> Option<()> {
    fs::write(format!("/proc/{process}/clear_refs"), "1").ok()
}
