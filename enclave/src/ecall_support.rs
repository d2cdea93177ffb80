//! What the bodies of all ECALLs share.

use sgx_bench_boundary::FAILED;
use sgx_bench_workloads::Result;

use crate::ocalls;

/// Runs the body of an ECALL, and tells the host the cause when it fails.
pub fn reporting(body: impl FnOnce() -> Result<u64>) -> u64 {
    body().unwrap_or_else(|error| {
        ocalls::report(error.0.as_bytes());
        FAILED
    })
}

/// # Safety
/// `data` is null, or `length` bytes from it are the caller's alone for the rest of the ECALL.
pub unsafe fn bytes<'a>(data: *const u8, length: usize) -> &'a mut [u8] {
    if data.is_null() {
        return &mut [];
    }
    // SAFETY: the caller's promise. Even an `[in]` buffer is the bridge's writable copy.
    unsafe { core::slice::from_raw_parts_mut(data.cast_mut(), length) }
}
