//! Allocation beyond the trusted C library's. Anonymous mappings come from the heap too.

use alloc::vec::Vec;
use core::ffi::c_int;
use core::ptr::null_mut;

use super::refusal::{error, refuse};
use crate::status::ENOMEM;

const PAGE_BYTES: usize = 4096;
const PROT_EXEC: c_int = 4;
const MAP_FIXED: c_int = 0x10;
const MAP_ANONYMOUS: c_int = 0x20;
const MADV_DONTNEED: c_int = 4;

unsafe extern "C" {
    fn memalign(alignment: usize, size: usize) -> *mut u8;
    fn realloc(block: *mut u8, size: usize) -> *mut u8;
    fn free(block: *mut u8);
}

/// The start and the length of each mapping.
static mut MAPPINGS: Vec<(*mut u8, usize)> = Vec::new();

aliases!(memalign: enclave_aligned_alloc);

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_reallocarray(block: *mut u8, count: usize, size: usize) -> *mut u8 {
    count
        .checked_mul(size)
        .map_or(null_mut(), |bytes| realloc(block, bytes))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_mmap(_: usize, length: usize, access: c_int, flags: c_int) -> isize {
    if flags & (MAP_ANONYMOUS | MAP_FIXED) != MAP_ANONYMOUS || access & PROT_EXEC != 0 {
        refuse(
            format_args!("`mmap`"),
            "an enclave cannot map a file, executable memory or a fixed address",
        );
    }
    let length = length.next_multiple_of(PAGE_BYTES);
    let start = memalign(PAGE_BYTES, length);
    if start.is_null() {
        return error(ENOMEM) as isize;
    }
    start.write_bytes(0, length);
    MAPPINGS.push((start, length));
    start as isize
}

aliases!(enclave_mmap: enclave_mmap64);

/// The heap cannot take back a part of a block, so only a whole mapping is freed.
#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_munmap(start: *mut u8, length: usize) -> c_int {
    let whole = (start, length.next_multiple_of(PAGE_BYTES));
    if let Some(index) = MAPPINGS.iter().rposition(|&mapping| mapping == whole) {
        free(MAPPINGS.swap_remove(index).0);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_madvise(start: *mut u8, length: usize, advice: c_int) -> c_int {
    // Allocators rely on such pages reading as zero afterwards.
    if advice == MADV_DONTNEED {
        start.write_bytes(0, length);
    }
    0
}

/// An enclave's pages are never swapped out in the clear, which is what callers lock them for.
#[unsafe(no_mangle)]
extern "C" fn enclave_mlock() -> c_int {
    0
}

aliases!(enclave_mlock: enclave_munlock);
