//! Running a user's benchmark. This code is the same on both sides.

use alloc::boxed::Box;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt::Write;
use core::ptr::{null, null_mut};
use core::slice;

use sgx_bench_workloads::user_code::{Arguments, Library, Text};

use crate::status::{self, NAME, PHASE, TASK};

/// How much of a result is shown. A longer one is told apart by a hash of the whole.
const SHOWN_BYTES: usize = 120;

/// `struct sgx_bench_entry` of `sgx_bench.h`. C gives `step`, and Rust gives `run` and `describe`.
#[repr(C)]
struct Entry {
    _version_bytes_batch: [u64; 3],
    check: u64,
    _sizes: [u64; 33],
    setup: Option<unsafe extern "C" fn() -> *mut c_void>,
    setup_sized: Option<unsafe extern "C" fn(u64) -> *mut c_void>,
    step: Option<unsafe extern "C" fn(*mut c_void) -> u64>,
    teardown: Option<unsafe extern "C" fn(*mut c_void)>,
    run: Option<unsafe extern "C" fn(*mut c_void, u64) -> bool>,
    describe: Option<unsafe extern "C" fn(*mut c_void, &mut usize) -> *const u8>,
}

#[repr(C)]
struct Row {
    entry: &'static Entry,
    name: *const c_char,
}

type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

// The link step defines these.
unsafe extern "C" {
    static sgx_bench_count: usize;
    static sgx_bench_rows: [Row; 0];
    static sgx_bench_constructors: [Constructor; 0];
    static sgx_bench_constructors_end: [Constructor; 0];
    /// It is `native_start` or `enclave_start`.
    fn sgx_bench_side_start();
}

struct Prepared {
    entry: &'static Entry,
    state: *mut c_void,
}

static mut RELEASED: Option<Box<Prepared>> = None;

#[unsafe(export_name = "sgx_bench_own")]
static LIBRARY: Library = Library {
    prepare,
    run,
    release,
};

/// No loader runs the user's constructors, so they run here, at the same point on both sides.
unsafe fn start() {
    static mut NO_STRINGS: *const c_char = null();
    sgx_bench_side_start();
    PHASE = "a static constructor before ";
    let mut next = (&raw const sgx_bench_constructors).cast::<Constructor>();
    while next.addr() < (&raw const sgx_bench_constructors_end).addr() {
        (*next)(0, &raw const NO_STRINGS, &raw const NO_STRINGS);
        next = next.add(1);
    }
}

unsafe extern "C" fn prepare(
    task: &Arguments,
    prepared: &mut *mut c_void,
    text: &mut Text,
) -> bool {
    static mut STARTED: bool = false;
    let rows = slice::from_raw_parts((&raw const sgx_bench_rows).cast::<Row>(), sgx_bench_count);
    let Some(&Row { entry, name }) = rows.get(task.index as usize) else {
        text.push(b"the library has no such benchmark");
        return false;
    };
    tear_down_released();
    (TASK, NAME) = (*task, CStr::from_ptr(name).to_str().unwrap_or_default());
    status::forget_error_output();
    // A soak exhausts the heap between rounds on purpose, to learn how much of it is free.
    *status::ERRNO = 0;
    let fresh = !core::mem::replace(&mut STARTED, true);
    if fresh {
        start();
    }

    PHASE = "the set-up of ";
    let state = match (entry.setup, entry.setup_sized) {
        (_, Some(setup)) => setup(task.size),
        (Some(setup), None) => setup(),
        (None, None) => null_mut(),
    };
    if entry.run.is_some() && state.is_null() {
        return panicked(text);
    }
    PHASE = "";
    if entry.check != 0 && !first_result(entry, state, text) {
        return panicked(text);
    }
    if !had_memory(text) {
        return false;
    }
    // After another benchmark, the user's statics may rightly lead to another result.
    if !fresh {
        *text = Text::EMPTY;
    }
    *prepared = Box::into_raw(Box::new(Prepared { entry, state })).cast();
    true
}

/// Runs one operation and writes its result, unless it panics.
unsafe fn first_result(entry: &Entry, state: *mut c_void, text: &mut Text) -> bool {
    if let Some(step) = entry.step {
        let _ = write!(text, "{}", step(state));
    } else if let Some(describe) = entry.describe {
        let mut length = 0;
        let start = describe(state, &mut length);
        if start.is_null() {
            return false;
        }
        let result = slice::from_raw_parts(start, length);
        text.push(&result[..length.min(SHOWN_BYTES)]);
        if length > SHOWN_BYTES || length == 0 {
            let fnv = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
            let hash = result.iter().fold(0xCBF2_9CE4_8422_2325, fnv);
            let _ = write!(text, "... ({length} bytes, hash {hash:016x})");
        }
    }
    true
}

/// Code that copes with a failed allocation does less work, and its time would mislead.
fn had_memory(text: &mut Text) -> bool {
    if status::is_heap_exhausted() {
        *text = status::cause(format_args!("was refused memory"));
        return false;
    }
    true
}

#[cold]
fn panicked(text: &mut Text) -> bool {
    *text = status::cause(format_args!("panicked"));
    false
}

unsafe extern "C" fn run(prepared: *mut c_void, operations: u64, text: &mut Text) -> bool {
    let Prepared { entry, state } = *prepared.cast();
    if let Some(run) = entry.run {
        return (run(state, operations) || panicked(text)) && had_memory(text);
    }
    if let Some(step) = entry.step {
        for _ in 0..operations {
            step(state);
        }
    }
    had_memory(text)
}

/// In an enclave the teardown waits for the next set-up, which seldom comes before the enclave is
/// destroyed. Freeing a large structure under an emulated EPC takes far longer than building it.
unsafe extern "C" fn release(prepared: *mut c_void) {
    tear_down_released();
    RELEASED = Some(Box::from_raw(prepared.cast()));
    if !status::IN_ENCLAVE {
        tear_down_released();
    }
}

unsafe fn tear_down_released() {
    if let Some(prepared) = RELEASED.take()
        && let Some(teardown) = prepared.entry.teardown
    {
        teardown(prepared.state);
    }
}
