//! The host's side of the OCALLs.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::Arc;
use std::time::Instant;

use sgx_bench_boundary::{Buffer, FAILED, GUEST_OCALL, Ocall, Query, Scalars, Sleep};
use sgx_bench_guest::enclave::Frame;
use sgx_bench_guest::native::Gateway;
use sgx_bench_outside::System;
use sgx_bench_workloads::{Outside, Result, Spawn, Wake};

use super::events;
use super::status::SUCCESS;
use crate::fault_handler;
use crate::timing::{BYTES_IN, BYTES_OUT, OCALLS, OUTSIDE_NS, count};

type Bridge = unsafe extern "C" fn(*mut c_void) -> u32;

/// The SDK's OCALL table. Either runtime refuses an index beyond the count, so an enclave's own OCALLs
/// fail cleanly.
#[repr(C)]
pub struct Table {
    count: usize,
    bridges: [Bridge; GUEST_OCALL + 1],
}

pub static TABLE: Table = Table {
    count: GUEST_OCALL + 1,
    bridges: [empty, fail, write, read, spawn, clock, sleep, system_call],
};

thread_local! {
    /// What serves the OCALLs of the ECALL under way.
    pub static SYSTEM: Cell<Option<&'static System>> = const { Cell::new(None) };
    /// And those of its guest. Without one, the index is that of an OCALL of someone else's enclave.
    pub static GATEWAY: RefCell<Option<Arc<Gateway>>> = const { RefCell::new(None) };
    static CAUSES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static TAKING_LAPS: Cell<bool> = const { Cell::new(false) };
    static LAPS: RefCell<(Option<Ocall>, Vec<Instant>)> = const { RefCell::new((None, Vec::new())) };
}

/// Why the calling thread's last ECALL failed, as far as an OCALL has told, the latest first.
pub fn take_causes() -> Vec<String> {
    CAUSES.take().into_iter().rev().collect()
}

/// Runs `ecall`, and returns the times at which the OCALL that it makes first arrived, each time.
pub fn laps(expected: usize, ecall: impl FnOnce()) -> Vec<Instant> {
    // Written once beforehand, so that no lap holds a page fault.
    let mut times = std::hint::black_box(vec![Instant::now(); expected]);
    times.clear();
    LAPS.set((None, times));
    TAKING_LAPS.set(true);
    ecall();
    TAKING_LAPS.set(false);
    LAPS.take().1
}

#[inline]
fn arrive(ocall: Ocall) {
    count(&OCALLS, 1);
    if TAKING_LAPS.get() {
        LAPS.with_borrow_mut(|(first, times)| {
            if *first.get_or_insert(ocall) == ocall {
                times.push(Instant::now());
            }
        });
    }
}

/// Serves an OCALL whose frame is an `F`.
///
/// # Safety
/// `frame` points to an `F`, which starts with its result.
unsafe fn serve<F: Copy>(
    ocall: Ocall,
    frame: *mut c_void,
    body: impl FnOnce(&System, F) -> Result<u64>,
) -> u32 {
    arrive(ocall);
    // SAFETY: the caller's promise.
    let arguments = unsafe { frame.cast::<F>().read() };
    let outcome = SYSTEM
        .get()
        .ok_or_else(|| "no OCALL is expected".into())
        .and_then(|system| fault_handler::in_host(|| body(system, arguments)));
    let result = outcome.unwrap_or_else(|error| {
        CAUSES.with_borrow_mut(|causes| causes.push(error.0));
        FAILED
    });
    // SAFETY: the caller's promise.
    unsafe { frame.cast::<u64>().write(result) };
    SUCCESS
}

/// # Safety
/// The frame is a proxy's, whose buffer is null or a copy on the host's stack.
unsafe fn bytes<'a>(frame: Buffer) -> &'a mut [u8] {
    if frame.data.is_null() {
        &mut []
    } else {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(frame.data, frame.length) }
    }
}

unsafe extern "C" fn empty(_: *mut c_void) -> u32 {
    arrive(Ocall::Empty);
    SUCCESS
}

unsafe extern "C" fn fail(frame: *mut c_void) -> u32 {
    // SAFETY: the EDL gives this OCALL that frame.
    unsafe {
        serve(Ocall::Fail, frame, |_, frame| {
            let cause = String::from_utf8_lossy(bytes(frame)).replace('\n', " ");
            CAUSES.with_borrow_mut(|causes| causes.push(cause));
            Ok(0)
        })
    }
}

unsafe extern "C" fn write(frame: *mut c_void) -> u32 {
    // SAFETY: the EDL gives this OCALL that frame.
    unsafe {
        serve(Ocall::Write, frame, |system, frame: Buffer| {
            count(&BYTES_OUT, frame.length as u64);
            Ok(system.write(frame.argument, bytes(frame))? as u64)
        })
    }
}

unsafe extern "C" fn read(frame: *mut c_void) -> u32 {
    // SAFETY: the EDL gives this OCALL that frame.
    unsafe {
        serve(Ocall::Read, frame, |system, frame: Buffer| {
            count(&BYTES_IN, frame.length as u64);
            Ok(system.read(frame.argument, bytes(frame))? as u64)
        })
    }
}

unsafe extern "C" fn spawn(frame: *mut c_void) -> u32 {
    // SAFETY: the EDL gives this OCALL that frame.
    unsafe {
        serve(Ocall::Spawn, frame, |system, _: Query| {
            system.spawn(Spawn::Posix).map(u64::from)
        })
    }
}

unsafe extern "C" fn clock(frame: *mut c_void) -> u32 {
    // SAFETY: the EDL gives this OCALL that frame.
    unsafe { serve(Ocall::Clock, frame, |system, _: Query| system.now_ns()) }
}

unsafe extern "C" fn sleep(frame: *mut c_void) -> u32 {
    let body = |system: &System, Scalars { first, second, .. }| {
        match Sleep::from_word(second).ok_or("there is no such kind of sleep")? {
            Sleep::Relative => system.sleep(Wake::After(first)),
            Sleep::Absolute => system.sleep(Wake::At(first)),
            Sleep::UntilWoken => events::wait(first),
            Sleep::WakeOther => events::set(first),
        }
        .map(|()| 0)
    };
    // SAFETY: the EDL gives this OCALL that frame.
    unsafe { serve(Ocall::Sleep, frame, body) }
}

unsafe extern "C" fn system_call(frame: *mut c_void) -> u32 {
    GATEWAY.with_borrow(|gateway| {
        let Some(gateway) = gateway else {
            return sgx_types::sgx_status_t::SGX_ERROR_INVALID_FUNCTION as u32;
        };
        // SAFETY: the image of a guest passes this frame, with its buffers on the host's stack.
        let frame = unsafe { &mut *frame.cast::<Frame>() };
        // Timing a reading of the clock would triple its cost.
        let start = (!frame.reads_clock()).then(Instant::now);
        // SAFETY: as above.
        fault_handler::in_host(|| unsafe { gateway.serve(frame) });
        count(
            &OUTSIDE_NS,
            start.map_or(0, |start| start.elapsed().as_nanos() as u64),
        );
        count(&OCALLS, 1);
        count(&BYTES_OUT, frame.sent_bytes as u64);
        count(&BYTES_IN, frame.received_bytes() as u64);
        SUCCESS
    })
}
