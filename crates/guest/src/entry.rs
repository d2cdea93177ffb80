//! The structures in which a user's code offers a benchmark.

use core::ffi::c_void;
use core::mem::offset_of;

type State = *mut c_void;

/// `struct sgx_bench_entry` of `sgx_bench.h`, as far as all its versions have it. C gives `step`, and
/// Rust gives `run` and `describe`.
#[repr(C)]
pub struct Entry {
    pub version: u64,
    pub bytes: u64,
    pub batch: u64,
    pub check: u64,
    pub size_count: u64,
    pub sizes: [u64; 32],
    pub setup: Option<unsafe extern "C" fn() -> State>,
    pub setup_sized: Option<unsafe extern "C" fn(u64) -> State>,
    pub step: Option<unsafe extern "C" fn(State) -> u64>,
    pub teardown: Option<unsafe extern "C" fn(State)>,
    pub run: Option<unsafe extern "C" fn(State, u64) -> bool>,
    pub describe: Option<unsafe extern "C" fn(State, &mut usize) -> *const u8>,
}

/// What the stand-in for Criterion makes of a call to `iter` or its kin. Its functions return false
/// after a panic.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Routine {
    pub state: State,
    pub run: unsafe extern "C" fn(State, u64) -> bool,
    /// Makes the inputs of this many operations, which is not timed.
    pub before: Option<unsafe extern "C" fn(State, u64) -> bool>,
    /// Drops their outputs, which is not timed either.
    pub after: Option<unsafe extern "C" fn(State) -> bool>,
    pub most_staged: u64,
    /// How long Criterion would let those operations take, with their set-up. 0 asks for `most_staged`.
    pub stage_ns: u64,
}

const _: () = assert!(size_of::<Entry>() == 344 && offset_of!(Entry, setup) == 296);
const _: () = assert!(size_of::<Routine>() == 48);
