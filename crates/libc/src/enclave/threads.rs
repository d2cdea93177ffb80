//! POSIX locks and keys, for an enclave with one thread.
//!
//! Taking and releasing a lock are each one atomic instruction, as they are for an uncontended lock in
//! any C library. Without it, locks would look cheaper inside than they are.

use core::ffi::{c_int, c_uint, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicI32, Ordering};

use super::refusal::{EAGAIN, EBUSY, refuse};

const RECURSIVE: c_int = 1;
const WRITER: i32 = i32::MIN;
const KEYS: usize = 1024;

/// The start of glibc's `pthread_mutex_t`, whose static initialisers set the kind.
#[repr(C)]
struct Mutex {
    depth: AtomicI32,
    _unused: [c_int; 3],
    kind: c_int,
}

extern "C" fn succeed() -> c_int {
    0
}

aliases!(succeed: enclave_pthread_mutex_destroy enclave_pthread_mutexattr_destroy
    enclave_pthread_rwlock_destroy enclave_pthread_spin_destroy enclave_pthread_key_delete
    enclave_pthread_cond_init enclave_pthread_cond_destroy enclave_pthread_cond_signal
    enclave_pthread_cond_broadcast enclave_pthread_condattr_init enclave_pthread_condattr_destroy
    enclave_pthread_condattr_setclock);
// These come before `pthread_create`, which is the call to name.
aliases!(succeed: enclave_pthread_attr_init enclave_pthread_attr_destroy
    enclave_pthread_attr_setstacksize enclave_pthread_attr_setdetachstate);

fn wait_for(call: &str, attempt: c_int) -> c_int {
    if attempt != 0 {
        refuse(
            format_args!("`{call}` on a lock that it holds"),
            "the enclave has no other thread that could release it",
        );
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_mutexattr_init(kind: &mut c_int) -> c_int {
    enclave_pthread_mutexattr_settype(kind, 0)
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_mutexattr_settype(kind: &mut c_int, wanted: c_int) -> c_int {
    *kind = wanted;
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_mutex_init(mutex: &mut Mutex, kind: Option<&c_int>) -> c_int {
    (mutex.depth, mutex.kind) = (AtomicI32::new(0), kind.copied().unwrap_or(0));
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_mutex_trylock(mutex: &Mutex) -> c_int {
    if mutex.kind != RECURSIVE && mutex.depth.load(Ordering::Relaxed) != 0 {
        return EBUSY;
    }
    mutex.depth.fetch_add(1, Ordering::Acquire);
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_mutex_lock(mutex: &Mutex) -> c_int {
    wait_for("pthread_mutex_lock", enclave_pthread_mutex_trylock(mutex))
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_mutex_unlock(mutex: &Mutex) -> c_int {
    mutex.depth.fetch_sub(1, Ordering::Release);
    0
}

/// The first word of a read-write lock or a spin lock is its number of readers, or [`WRITER`].
#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_rwlock_init(lock: &mut i32) -> c_int {
    *lock = 0;
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_rwlock_tryrdlock(lock: &AtomicI32) -> c_int {
    let join = |readers| (readers != WRITER).then(|| readers + 1);
    lock.fetch_update(Ordering::Acquire, Ordering::Relaxed, join)
        .map_or(EBUSY, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_rwlock_trywrlock(lock: &AtomicI32) -> c_int {
    lock.compare_exchange(0, WRITER, Ordering::Acquire, Ordering::Relaxed)
        .map_or(EBUSY, |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_rwlock_rdlock(lock: &AtomicI32) -> c_int {
    wait_for(
        "pthread_rwlock_rdlock",
        enclave_pthread_rwlock_tryrdlock(lock),
    )
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_rwlock_wrlock(lock: &AtomicI32) -> c_int {
    wait_for(
        "pthread_rwlock_wrlock",
        enclave_pthread_rwlock_trywrlock(lock),
    )
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_rwlock_unlock(lock: &AtomicI32) -> c_int {
    let leave = |readers: i32| Some(readers.max(1) - 1);
    let _ = lock.fetch_update(Ordering::Release, Ordering::Relaxed, leave);
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_spin_lock(lock: &AtomicI32) -> c_int {
    wait_for("pthread_spin_lock", enclave_pthread_rwlock_trywrlock(lock))
}

aliases!(enclave_pthread_rwlock_init: enclave_pthread_spin_init enclave_pthread_spin_unlock);
aliases!(enclave_pthread_rwlock_trywrlock: enclave_pthread_spin_trylock);

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_pthread_once(done: *mut c_int, run: unsafe extern "C" fn()) -> c_int {
    if done.replace(1) == 0 {
        run();
    }
    0
}

static mut VALUES: [*mut c_void; KEYS] = [null_mut(); KEYS];

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_pthread_key_create(key: &mut c_uint) -> c_int {
    static mut CREATED: c_uint = 0;
    if CREATED as usize == KEYS {
        return EAGAIN;
    }
    (*key, CREATED) = (CREATED, CREATED + 1);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_pthread_getspecific(key: c_uint) -> *mut c_void {
    VALUES[key as usize]
}

#[unsafe(no_mangle)]
unsafe extern "C" fn enclave_pthread_setspecific(key: c_uint, value: *mut c_void) -> c_int {
    VALUES[key as usize] = value;
    0
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_self() -> usize {
    (&raw const VALUES).addr()
}

#[unsafe(no_mangle)]
extern "C" fn enclave_pthread_equal(first: usize, second: usize) -> c_int {
    (first == second).into()
}
