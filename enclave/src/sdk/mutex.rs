//! The SDK's mutex, and the proxies of the two OCALLs that it makes under contention.

use alloc::format;
use core::cell::UnsafeCell;
use core::ffi::c_int;

use sgx_bench_boundary::Sleep;
use sgx_bench_workloads::locks::{Guarded, Lock};
use sgx_bench_workloads::{Error, Result};
use sgx_types::{sgx_thread_mutex_t, SGX_THREAD_MUTEX_INITIALIZER};

use crate::image::proxies::sgx_bench_ocall_sleep;

extern "C" {
    fn sgx_thread_mutex_lock(mutex: *mut sgx_thread_mutex_t) -> c_int;
    fn sgx_thread_mutex_unlock(mutex: *mut sgx_thread_mutex_t) -> c_int;
}

pub struct Mutex(UnsafeCell<sgx_thread_mutex_t>);

// SAFETY: only the SDK's functions touch the mutex, and they are made for many threads.
unsafe impl Sync for Mutex {}

pub static SHARED: Guarded<Mutex> =
    Guarded::new(Mutex(UnsafeCell::new(SGX_THREAD_MUTEX_INITIALIZER)));

fn check(error: c_int) -> Result<()> {
    match error {
        0 => Ok(()),
        _ => Err(Error(format!("the SDK's mutex failed with error {error}"))),
    }
}

impl Lock for Mutex {
    fn hold<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        // SAFETY: the mutex is initialised, and is a static that never moves.
        check(unsafe { sgx_thread_mutex_lock(self.0.get()) })?;
        let outcome = work();
        // SAFETY: as above, and this thread holds it.
        check(unsafe { sgx_thread_mutex_unlock(self.0.get()) }).map(|()| outcome)
    }
}

fn event(result: &mut c_int, thread: usize, how: Sleep) -> u32 {
    let mut failed = 0;
    // SAFETY: it writes one word through the reference.
    let status = unsafe { sgx_bench_ocall_sleep(&mut failed, thread as u64, how as u64) };
    *result = (failed != 0).into();
    status
}

#[no_mangle]
extern "C" fn sgx_thread_wait_untrusted_event_ocall(result: &mut c_int, thread: usize) -> u32 {
    event(result, thread, Sleep::UntilWoken)
}

#[no_mangle]
extern "C" fn sgx_thread_set_untrusted_event_ocall(result: &mut c_int, thread: usize) -> u32 {
    event(result, thread, Sleep::WakeOther)
}
