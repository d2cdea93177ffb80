//! `sgx_thread_mutex_lock` and `sgx_thread_mutex_unlock`, which make OCALLs when Intel's do: a thread
//! that finds the mutex taken sleeps at once, the mutex goes to waiters in the order of their arrival,
//! and each unlock wakes the first of them.

use core::ffi::c_int;
use core::mem::size_of;
use core::ptr::null_mut;

use sgx_types::sgx_thread_mutex_t;
use spin::mutex::SpinMutex;

use crate::trts::thread;

const EPERM: c_int = 1;

unsafe extern "C" {
    safe fn sgx_thread_wait_untrusted_event_ocall(result: &mut c_int, thread: usize) -> u32;
    safe fn sgx_thread_set_untrusted_event_ocall(result: &mut c_int, thread: usize) -> u32;
}

/// It lies on its thread's stack for as long as it is in the queue.
struct Waiter {
    thread: usize,
    next: *mut Waiter,
}

/// In the room of the SDK's structure, whose initialiser leaves all but the kind zero.
#[repr(C)]
struct Mutex {
    _depth: usize,
    _kind: u32,
    /// Guards the two fields after it.
    guard: SpinMutex<()>,
    owner: usize,
    first: *mut Waiter,
}

const _: () = assert!(size_of::<Mutex>() <= size_of::<sgx_thread_mutex_t>());

#[unsafe(no_mangle)]
unsafe extern "C" fn sgx_thread_mutex_lock(mutex: *mut Mutex) -> c_int {
    let thread = thread() as usize;
    let mut waiter = Waiter {
        thread,
        next: null_mut(),
    };
    let this = &raw mut waiter;
    loop {
        // SAFETY: the caller gives an initialised mutex. Its fields and its waiters are used only under
        // the guard, and a waiter leaves the queue before its function returns.
        unsafe {
            let _guard = (*mutex).guard.lock();
            let mut place = &raw mut (*mutex).first;
            if (*mutex).owner == 0 && ((*place).is_null() || *place == this) {
                *place = (*this).next;
                (*mutex).owner = thread;
                return 0;
            }
            while !(*place).is_null() && *place != this {
                place = &raw mut (**place).next;
            }
            *place = this;
        }
        sgx_thread_wait_untrusted_event_ocall(&mut 0, thread);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sgx_thread_mutex_unlock(mutex: *mut Mutex) -> c_int {
    // SAFETY: as in `sgx_thread_mutex_lock`.
    let next = unsafe {
        let _guard = (*mutex).guard.lock();
        if (*mutex).owner != thread() as usize {
            return EPERM;
        }
        (*mutex).owner = 0;
        let first = (*mutex).first;
        (!first.is_null()).then(|| (*first).thread)
    };
    if let Some(thread) = next {
        sgx_thread_set_untrusted_event_ocall(&mut 0, thread);
    }
    0
}
