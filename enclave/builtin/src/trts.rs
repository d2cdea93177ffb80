//! The trusted runtime: the entry point, OCALLs, and what an enclave knows of itself.

use core::arch::asm;
use core::ffi::{c_int, c_void};
use core::mem::offset_of;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicUsize, Ordering};

use sgx_bench_boundary::builtin::{OCALL_STACK_BYTES, THREAD_BYTES, Thread};
use sgx_types::sgx_status_t;

#[repr(C)]
struct Entry {
    bridge: unsafe extern "C" fn(*mut c_void) -> u32,
    flags: usize,
}

#[repr(C)]
struct EcallTable {
    count: usize,
    entries: [Entry; 0],
}

unsafe extern "C" {
    static g_ecall_table: EcallTable;
}

/// The bits of an address that lie within a thread's region. The first ECALL sets it.
static WITHIN_REGION: AtomicUsize = AtomicUsize::new(0);

/// The running thread's structure. No other thread uses it, and it lives as long as the enclave.
#[inline]
pub fn thread() -> *mut Thread {
    let stack: usize;
    // SAFETY: it only reads the stack pointer.
    unsafe { asm!("mov {}, rsp", out(reg) stack, options(nomem, nostack, pure)) };
    ((stack | WITHIN_REGION.load(Ordering::Relaxed)) - (THREAD_BYTES - 1)) as *mut Thread
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_entry(thread: *mut Thread, index: usize, frame: *mut c_void) -> u32 {
    // SAFETY: the host passes this thread's structure, the table has `count` entries, and a bridge takes
    // any pointer.
    unsafe {
        if WITHIN_REGION.load(Ordering::Relaxed) == 0 {
            WITHIN_REGION.store((*thread).region_bytes - 1, Ordering::Relaxed);
        }
        if index >= g_ecall_table.count {
            return sgx_status_t::SGX_ERROR_INVALID_FUNCTION as u32;
        }
        ((*(&raw const g_ecall_table.entries)
            .cast::<Entry>()
            .add(index))
        .bridge)(frame)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sgx_ocall(index: u32, frame: *mut c_void) -> u32 {
    let thread = thread();
    // SAFETY: the host filled in `leave` when it made the thread.
    unsafe { ((*thread).leave)(thread, index as usize, frame) }
}

/// Takes room on the host's stack, as Intel's runtime does.
#[unsafe(no_mangle)]
extern "C" fn sgx_ocalloc(size: usize) -> *mut c_void {
    // SAFETY: see `thread`.
    let thread = unsafe { &mut *thread() };
    if size > OCALL_STACK_BYTES - thread.outside_taken {
        return null_mut();
    }
    thread.outside_taken += size.next_multiple_of(16);
    (thread.outside_top - thread.outside_taken) as *mut c_void
}

#[unsafe(no_mangle)]
extern "C" fn sgx_ocfree() {
    // SAFETY: see `thread`.
    unsafe { (*thread()).outside_taken = 0 }
}

/// Judges a range by its first and last address and the enclave's. One that wraps is neither in nor out.
fn judge(
    start: usize,
    length: usize,
    rule: fn(usize, usize, core::ops::Range<usize>) -> bool,
) -> c_int {
    // SAFETY: see `thread`.
    let enclave = unsafe { (*thread()).enclave_start..(*thread()).enclave_end };
    start
        .checked_add(length.saturating_sub(1))
        .is_some_and(|last| rule(start, last, enclave))
        .into()
}

#[unsafe(no_mangle)]
extern "C" fn sgx_is_outside_enclave(start: usize, length: usize) -> c_int {
    judge(start, length, |first, last, enclave| {
        last < enclave.start || first >= enclave.end
    })
}

#[unsafe(no_mangle)]
extern "C" fn sgx_is_within_enclave(start: usize, length: usize) -> c_int {
    judge(start, length, |first, last, enclave| {
        first >= enclave.start && last < enclave.end
    })
}

/// Takes 4 bytes from each instruction, as Intel's does.
#[unsafe(no_mangle)]
unsafe extern "C" fn sgx_read_rand(bytes: *mut u8, length: usize) -> u32 {
    const RETRIES: usize = 10;
    if bytes.is_null() || length == 0 {
        return sgx_status_t::SGX_ERROR_INVALID_PARAMETER as u32;
    }
    // SAFETY: the caller gives `length` writable bytes.
    for chunk in unsafe { core::slice::from_raw_parts_mut(bytes, length) }.chunks_mut(4) {
        let mut word = 0;
        // SAFETY: the host opens no enclave on a CPU without RDRAND.
        if !(0..RETRIES).any(|_| unsafe { core::arch::x86_64::_rdrand32_step(&mut word) } == 1) {
            return sgx_status_t::SGX_ERROR_UNEXPECTED as u32;
        }
        chunk.copy_from_slice(&word.to_le_bytes()[..chunk.len()]);
    }
    sgx_status_t::SGX_SUCCESS as u32
}

#[unsafe(no_mangle)]
extern "C" fn sgx_thread_self() -> usize {
    thread() as usize
}

#[unsafe(no_mangle)]
extern "C" fn __errno_location() -> *mut c_int {
    thread().wrapping_byte_add(offset_of!(Thread, errno)).cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn abort() -> ! {
    // SAFETY: the instruction faults, and the host never resumes the thread.
    unsafe { asm!("ud2", options(noreturn)) }
}
