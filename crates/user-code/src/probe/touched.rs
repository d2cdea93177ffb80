//! The memory that a guest in this process has touched, by the page tables' marks.

use std::fs;

use nix::unistd::Pid;
use sgx_bench_guest::native::FILE_PREFIX;
use sgx_bench_process::status;

/// Starts the count anew. Where a kernel refuses that, all resident memory counts.
pub fn forget() {
    status::forget_touches(Pid::this());
}

/// The host's own files are left out, since their pages are marked when other processes use them.
pub fn bytes() -> Option<u64> {
    let (mut is_guests, mut kibibytes) = (false, 0);
    let text = fs::read("/proc/self/smaps").ok()?;
    for line in String::from_utf8_lossy(&text).lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["Referenced:", amount, _] if is_guests => kibibytes += amount.parse::<u64>().ok()?,
            [_addresses, _, _, _, "0"] => is_guests = true,
            [addresses, .., path] if addresses.contains('-') => {
                is_guests = path.rsplit('/').next()?.starts_with(FILE_PREFIX);
            }
            _ => {}
        }
    }
    Some(kibibytes << 10)
}
