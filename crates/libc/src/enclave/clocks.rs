//! Clocks and sleeping. Each reading and each sleep is one OCALL.

use core::ffi::c_int;

use crate::status::TASK;

const SECOND_NS: u64 = 1_000_000_000;
const TIMER_ABSTIME: c_int = 1;
pub const REALTIME: c_int = 0;
pub const MONOTONIC: c_int = 1;
const REALTIME_COARSE: c_int = 5;

/// Seconds, and nanoseconds or microseconds.
pub type Time = [u64; 2];

unsafe extern "C" {
    safe fn sgx_bench_host_clock() -> u64;
    safe fn sgx_bench_host_sleep(nanoseconds: u64);
}

/// The clocks of CPU time read as the monotonic one.
unsafe fn now_ns(clock: c_int) -> u64 {
    let real = matches!(clock, REALTIME | REALTIME_COARSE);
    sgx_bench_host_clock().wrapping_add(if real { TASK.epoch_ns } else { 0 })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn enclave_clock_gettime(clock: c_int, time: &mut Time) -> c_int {
    let now = now_ns(clock);
    *time = [now / SECOND_NS, now % SECOND_NS];
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_clock_getres(_: c_int, resolution: Option<&mut Time>) -> c_int {
    if let Some(resolution) = resolution {
        *resolution = [0, 1];
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_timespec_get(time: &mut Time, base: c_int) -> c_int {
    enclave_clock_gettime(REALTIME, time);
    base
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_gettimeofday(time: Option<&mut Time>) -> c_int {
    if let Some(time) = time {
        enclave_clock_gettime(REALTIME, time);
        time[1] /= 1000;
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_time(copy: Option<&mut u64>) -> u64 {
    let seconds = now_ns(REALTIME) / SECOND_NS;
    if let Some(copy) = copy {
        *copy = seconds;
    }
    seconds
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_clock() -> u64 {
    now_ns(MONOTONIC) / 1000
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn enclave_clock_nanosleep(clock: c_int, flags: c_int, time: &Time) -> c_int {
    let wanted = time[0].saturating_mul(SECOND_NS).saturating_add(time[1]);
    let from = if flags == TIMER_ABSTIME {
        now_ns(clock)
    } else {
        0
    };
    sgx_bench_host_sleep(wanted.saturating_sub(from));
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_nanosleep(time: &Time) -> c_int {
    enclave_clock_nanosleep(MONOTONIC, 0, time)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_usleep(microseconds: u32) -> c_int {
    enclave_nanosleep(&[0, u64::from(microseconds) * 1000])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_sleep(seconds: u32) -> c_int {
    enclave_nanosleep(&[seconds.into(), 0])
}
