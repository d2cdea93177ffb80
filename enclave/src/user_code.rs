//! The enclave around a user's own code: its workload, and the OCALLs that `crates/libc` makes for it.

use sgx_bench_workloads::user_code::{self, Library};
use sgx_bench_workloads::{List, Outside, Wake};

use crate::ocalls::{self, Host};
use crate::trts;

extern "C" {
    static sgx_bench_own: Library;
}

pub const WORKLOADS: &List = &[(user_code::NAME, |words, _| {
    // SAFETY: the link step defines the symbol, and signs the image for one thread.
    unsafe { user_code::prepare(&sgx_bench_own, words) }
})];

/// Returns the number of bytes written, or -1.
#[no_mangle]
unsafe extern "C" fn sgx_bench_host_write(
    descriptor: u64,
    data: *const u8,
    length: usize,
) -> isize {
    // SAFETY: the caller gives `length` readable bytes, at an address that is not null.
    let bytes = unsafe { core::slice::from_raw_parts(data, length) };
    Host.write(descriptor, bytes)
        .map_or(-1, |written| written as isize)
}

#[no_mangle]
extern "C" fn sgx_bench_host_clock() -> u64 {
    Host.now_ns()
        .unwrap_or_else(|error| fail(error.0.as_bytes()))
}

#[no_mangle]
extern "C" fn sgx_bench_host_sleep(nanoseconds: u64) {
    Host.sleep(Wake::After(nanoseconds))
        .unwrap_or_else(|error| fail(error.0.as_bytes()))
}

#[no_mangle]
extern "C" fn sgx_bench_host_fail(cause: &user_code::Text) -> ! {
    fail(cause.bytes())
}

fn fail(cause: &[u8]) -> ! {
    ocalls::report(cause);
    trts::crash()
}
