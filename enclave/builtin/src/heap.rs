//! The C allocator: dlmalloc on the enclave's fixed heap, behind one lock, as in Intel's SDK.

use core::cell::Cell;
use core::ffi::c_int;
use core::ptr::null_mut;

use dlmalloc::{Allocator, Dlmalloc};
use spin::mutex::SpinMutex;

use crate::trts::thread;

const ENOMEM: c_int = 12;

/// Gives dlmalloc the whole heap, once.
struct Region {
    given: Cell<bool>,
}

// SAFETY: the heap is the enclave's alone, is given out once, and is never taken back.
unsafe impl Allocator for Region {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        // SAFETY: see `thread`.
        let (start, bytes) = unsafe { ((*thread()).heap_start, (*thread()).heap_bytes) };
        if size > bytes || self.given.replace(true) {
            (null_mut(), 0, 0)
        } else {
            (start as *mut u8, bytes, 0)
        }
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        4096
    }
}

static HEAP: SpinMutex<Dlmalloc<Region>> = SpinMutex::new(Dlmalloc::new_with_allocator(Region {
    given: Cell::new(false),
}));

/// Leaves word of a refusal, so that the host can name it as the cause of what follows.
fn noting(size: usize, block: *mut u8) -> *mut u8 {
    if block.is_null() {
        // SAFETY: see `thread`.
        unsafe { ((*thread()).refused_bytes, (*thread()).errno) = (size, ENOMEM) };
    }
    block
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut u8 {
    // SAFETY: it takes any size.
    noting(size, unsafe { HEAP.lock().c_malloc(size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memalign(alignment: usize, size: usize) -> *mut u8 {
    // SAFETY: the caller gives a power of two.
    noting(size, unsafe { HEAP.lock().c_memalign(alignment, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(block: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the caller gives null or a block of this allocator's.
    noting(size, unsafe { HEAP.lock().c_realloc(block, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: *mut u8) {
    // OpenSSL frees null often, and that need not take the lock.
    if !block.is_null() {
        // SAFETY: the caller gives a block of this allocator's.
        unsafe { HEAP.lock().c_free(block) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut u8 {
    let Some(size) = count.checked_mul(size) else {
        return null_mut();
    };
    // Or the compiler would turn these two steps back into a call to calloc.
    let block = core::hint::black_box(malloc(size));
    if !block.is_null() {
        // SAFETY: the block has `size` bytes.
        unsafe { block.write_bytes(0, size) };
    }
    block
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(block: &mut *mut u8, alignment: usize, size: usize) -> c_int {
    // SAFETY: the caller gives a power of two.
    *block = unsafe { memalign(alignment, size) };
    if block.is_null() { ENOMEM } else { 0 }
}
