//! What a failure's message needs: the benchmark under way, and the end of its standard error.

use core::ffi::c_int;
use core::fmt::{Arguments, Write};
use core::sync::atomic::{AtomicBool, Ordering};

use sgx_bench_workloads::user_code::{self, Text};

const KEPT_BYTES: usize = 600;

/// The arguments and the name of the benchmark that was set up last.
pub static mut TASK: user_code::Arguments = user_code::Arguments {
    index: 0,
    size: 0,
    output: 0,
    epoch_ns: 0,
};
pub static mut NAME: &str = "";
/// What runs now, as the words before the benchmark's name.
pub static mut PHASE: &str = "";

pub static mut IN_ENCLAVE: bool = false;
/// Set in an enclave, whose allocator leaves `ENOMEM` there when the heap is exhausted.
pub static mut ERRNO: *mut c_int = &raw mut NO_ERROR;
static mut NO_ERROR: c_int = 0;

pub const ENOMEM: c_int = 12;

/// A ring of the last bytes, and how many have been written in all.
static mut ERRORS: ([u8; KEPT_BYTES], usize) = ([0; KEPT_BYTES], 0);
/// Natively, the user's code may print from threads of its own.
static BUSY: AtomicBool = AtomicBool::new(false);

fn with_errors(access: impl FnOnce(&mut [u8; KEPT_BYTES], &mut usize)) {
    if !BUSY.swap(true, Ordering::Acquire) {
        // SAFETY: `BUSY` lets one thread in at a time.
        unsafe { access(&mut ERRORS.0, &mut ERRORS.1) };
        BUSY.store(false, Ordering::Release);
    }
}

pub fn is_heap_exhausted() -> bool {
    // SAFETY: it points to `NO_ERROR`, or to the `errno` of the enclave's one thread.
    unsafe { *ERRNO == ENOMEM }
}

pub fn keep_error_output(bytes: &[u8]) {
    with_errors(|ring, written| {
        for &byte in &bytes[bytes.len().saturating_sub(KEPT_BYTES)..] {
            ring[*written % KEPT_BYTES] = byte;
            *written += 1;
        }
    });
}

pub fn forget_error_output() {
    with_errors(|_, written| *written = 0);
}

/// Says what the benchmark did, and what it last wrote to standard error, on one line.
pub fn cause(event: Arguments) -> Text {
    let mut text = Text::EMPTY;
    // SAFETY: only the harness's thread writes these, before it calls the user's code.
    let (phase, name) = unsafe { (PHASE, NAME) };
    let _ = write!(text, "{phase}`{name}` {event}");
    if is_heap_exhausted() {
        text.push(b" when the enclave's heap was exhausted");
    }
    with_errors(|ring, written| {
        let kept = written.saturating_sub(KEPT_BYTES)..*written;
        let mut gap: &[u8] = b". Its last output: ";
        for byte in kept.map(|place| ring[place % KEPT_BYTES]) {
            if !byte.is_ascii_control() {
                text.push(core::mem::take(&mut gap));
                text.push(&[byte]);
            } else if gap.is_empty() {
                gap = b" ";
            }
        }
    });
    text
}
