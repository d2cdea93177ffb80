//! What the two halves of `sim-builtin` share.

use core::ffi::{c_int, c_void};
use core::mem::size_of;

/// The page at the end of a thread's region that holds its [`Thread`].
pub const THREAD_BYTES: usize = 4096;

/// Each thread owns an aligned region of this size: guard pages, its stack, and its [`Thread`] in the
/// last page. So enclave code finds its thread from the stack pointer, and no segment base is swapped.
pub const fn region_bytes(stack_bytes: usize) -> usize {
    const LEAST_GUARD_BYTES: usize = 512 << 10;
    (LEAST_GUARD_BYTES + stack_bytes + THREAD_BYTES).next_power_of_two()
}

/// How much of the host's stack the OCALL under way may take for its arguments.
pub const OCALL_STACK_BYTES: usize = 512 << 10;

/// Enters or leaves the enclave: takes the thread, a call's index and its marshalling structure, and
/// returns an SDK status.
pub type Transition = unsafe extern "C" fn(*mut Thread, usize, *mut c_void) -> u32;

/// The simulator's counterpart of a thread control structure.
#[repr(C)]
pub struct Thread {
    pub enclave_start: usize,
    pub enclave_end: usize,
    pub heap_start: usize,
    pub heap_bytes: usize,
    pub region_bytes: usize,
    /// The host's stack pointer at entry.
    pub outside_top: usize,
    /// How much `sgx_ocalloc` has taken below `outside_top`.
    pub outside_taken: usize,
    pub leave: Transition,
    /// For the host's half alone.
    pub ocall_table: *const c_void,
    /// The size of the last allocation that the heap could not meet, or 0.
    pub refused_bytes: usize,
    pub errno: c_int,
}

const _: () = assert!(size_of::<Thread>() == 11 * 8);
