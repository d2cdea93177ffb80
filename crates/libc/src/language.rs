//! What Rust needs without `std`: an allocator and a panic handler.

use core::alloc::{GlobalAlloc, Layout};
use core::fmt::Write;

use sgx_bench_workloads::user_code::Text;

unsafe extern "C" {
    fn memalign(alignment: usize, size: usize) -> *mut u8;
    fn free(block: *mut u8);
    /// The link step makes it `native_fail` or the enclave's `sgx_bench_host_fail`.
    pub safe fn sgx_bench_fail(cause: &Text) -> !;
}

struct Heap;

// SAFETY: the C library's allocator is thread-safe, and a layout's alignment is a power of two.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        memalign(layout.align(), layout.size())
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        free(block)
    }
}

#[global_allocator]
static HEAP: Heap = Heap;

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let mut cause = Text::EMPTY;
    let _ = write!(cause, "sgx-bench's C library failed: {}", info.message());
    sgx_bench_fail(&cause)
}
