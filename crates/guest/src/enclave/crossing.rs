//! A benchmark's requests and results, which cross the boundary at each ECALL.

use alloc::vec;
use core::hint::black_box;

/// What the host tells an enclave about its guest. It lies outside, and a task holds its address.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Exchange {
    pub heap_bytes: usize,
    /// More of the heap, for address space that the guest reserves and hardly uses.
    pub reserved_bytes: usize,
    /// The address and the length of what each ECALL copies in.
    pub input: [usize; 2],
    pub output: [usize; 2],
}

const _: () = assert!(size_of::<Exchange>() == 48);

/// Copies as a bridge of `sgx_edger8r` does for an `[in]` and an `[out]` buffer.
#[inline]
pub fn with_copies<T>(input: &[u8], output: &mut [u8], call: impl FnOnce() -> T) -> T {
    if input.is_empty() && output.is_empty() {
        return call();
    }
    let copies = black_box((input.to_vec(), vec![0; output.len()]));
    let result = call();
    output.copy_from_slice(&black_box(&copies).1);
    result
}
