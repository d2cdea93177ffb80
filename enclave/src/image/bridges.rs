//! The ECALL table and its bridges. They check and copy as those of `sgx_edger8r` do.

use core::ffi::c_void;
use core::mem::size_of;
use core::ptr::{copy_nonoverlapping, null_mut};

use sgx_bench_boundary::{Buffer, Query, Scalars, ECALL_NAMES, OCALL_NAMES};

use super::{free, malloc, Direction, INVALID_PARAMETER, OUT_OF_MEMORY};
use crate::cpu::sgx_bench_start;
use crate::ecalls::*;
use crate::trts::{is_outside, SUCCESS};

type Bridge = unsafe extern "C" fn(*mut c_void) -> u32;
type BufferCall = unsafe extern "C" fn(u64, *mut u8, usize) -> u64;

#[repr(C)]
struct Entry {
    bridge: Bridge,
    private: u8,
    switchless: u8,
}

#[repr(C)]
struct EcallTable {
    count: usize,
    entries: [Entry; ECALL_NAMES.len()],
}

const OCALLS: usize = OCALL_NAMES.len() + cfg!(feature = "guest") as usize;

/// Which ECALL each OCALL allows: none.
#[repr(C)]
struct EntryTable {
    count: usize,
    allowed: [[u8; ECALL_NAMES.len()]; OCALLS],
}

const _: () = assert!(size_of::<Entry>() == 16);

#[export_name = "g_dyn_entry_table"]
static ENTRY_TABLE: EntryTable = EntryTable {
    count: OCALLS,
    allowed: [[0; ECALL_NAMES.len()]; OCALLS],
};

/// Defines the table, and each bridge under the name that `sgx_edger8r` would give it.
macro_rules! ecall_table {
    ($($name:ident: $shape:ident($($argument:expr),*),)*) => {
        $(
            #[no_mangle]
            unsafe extern "C" fn $name(frame: *mut c_void) -> u32 {
                // SAFETY: the trusted runtime passes the host's pointer, which is what a shape takes.
                unsafe { $shape(frame, $($argument),*) }
            }
        )*
        #[export_name = "g_ecall_table"]
        static ECALL_TABLE: EcallTable = EcallTable {
            count: ECALL_NAMES.len(),
            entries: [$(Entry { bridge: $name, private: 0, switchless: 0 }),*],
        };
    };
}

ecall_table! {
    sgx_sgx_bench_version: query(sgx_bench_version),
    sgx_sgx_bench_start: buffer(Direction::In, sgx_bench_start),
    sgx_sgx_bench_workloads: buffer(Direction::Out, sgx_bench_workloads),
    sgx_sgx_bench_prepare: buffer(Direction::In, sgx_bench_prepare),
    sgx_sgx_bench_run: scalars(sgx_bench_run),
    sgx_sgx_bench_answer: buffer(Direction::Out, sgx_bench_answer),
    sgx_sgx_bench_release: scalars(sgx_bench_release),
    sgx_sgx_bench_empty: bare(sgx_bench_empty),
    sgx_sgx_bench_empty_count: query(sgx_bench_empty_count),
    sgx_sgx_bench_buffer_in: buffer(Direction::In, sgx_bench_buffer_in),
    sgx_sgx_bench_buffer_out: buffer(Direction::Out, sgx_bench_buffer_out),
    sgx_sgx_bench_switchless: unchecked(sgx_bench_switchless),
}

/// Reads the host's frame once, runs `call` on the copy, and writes the result back.
///
/// # Safety
/// `F` is plain data that starts with its `u64` result. For this and every shape, `frame` may be any
/// address: one in the enclave is refused, and an unmapped one crashes it, as a hostile host always can.
unsafe fn with_frame<F>(frame: *mut c_void, call: impl FnOnce(F) -> Result<u64, u32>) -> u32 {
    if !is_outside(frame, size_of::<F>()) {
        return INVALID_PARAMETER;
    }
    // SAFETY: the frame is outside, and every bit pattern is a valid `F`.
    match call(unsafe { frame.cast::<F>().read_unaligned() }) {
        Ok(result) => {
            // SAFETY: the result is the frame's first word.
            unsafe { frame.cast::<u64>().write_unaligned(result) };
            SUCCESS
        }
        Err(status) => status,
    }
}

unsafe fn bare(frame: *mut c_void, call: extern "C" fn()) -> u32 {
    if !frame.is_null() {
        return INVALID_PARAMETER;
    }
    call();
    SUCCESS
}

unsafe fn query(frame: *mut c_void, call: extern "C" fn() -> u64) -> u32 {
    // SAFETY: `Query` is such a frame.
    unsafe { with_frame(frame, |_: Query| Ok(call())) }
}

unsafe fn scalars(frame: *mut c_void, call: extern "C" fn(u64, u64) -> u64) -> u32 {
    // SAFETY: `Scalars` is such a frame.
    unsafe { with_frame(frame, |frame: Scalars| Ok(call(frame.first, frame.second))) }
}

/// For `[user_check]`: `call` checks the pointer.
unsafe fn unchecked(
    frame: *mut c_void,
    call: unsafe extern "C" fn(u64, *mut c_void, usize) -> u64,
) -> u32 {
    // SAFETY: `Buffer` is such a frame, and `call` takes any pointer.
    unsafe {
        with_frame(frame, |frame: Buffer| {
            Ok(call(frame.argument, frame.data.cast(), frame.length))
        })
    }
}

unsafe fn buffer(frame: *mut c_void, direction: Direction, call: BufferCall) -> u32 {
    // SAFETY: `Buffer` is such a frame.
    unsafe { with_frame(frame, |frame| call_on_copy(frame, direction, call)) }
}

fn call_on_copy(frame: Buffer, direction: Direction, call: BufferCall) -> Result<u64, u32> {
    let Buffer {
        argument,
        data,
        length,
        ..
    } = frame;
    if !data.is_null() && !is_outside(data, length) {
        return Err(INVALID_PARAMETER);
    }
    // SAFETY: the host's range is outside, the copy has the same length and is freed once, and `call`
    // gets null or the copy, initialised.
    unsafe {
        if data.is_null() || length == 0 {
            return Ok(call(argument, null_mut(), length));
        }
        let copy = malloc(length).cast::<u8>();
        if copy.is_null() {
            return Err(OUT_OF_MEMORY);
        }
        match direction {
            Direction::In => copy_nonoverlapping(data, copy, length),
            Direction::Out => copy.write_bytes(0, length),
        }
        // Or the compiler could drop the copying that is being measured.
        let result = call(argument, core::hint::black_box(copy), length);
        if direction == Direction::Out {
            copy_nonoverlapping(copy, data, length);
        }
        free(copy.cast());
        Ok(result)
    }
}
