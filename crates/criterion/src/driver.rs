//! The C interface of the driver, which sgx-bench links with the user's benchmarks.

use std::panic::{self, AssertUnwindSafe};

// No such library exists. Its name on the linker's command line shows that a target uses Criterion.
#[link(name = "sgx_bench_driver")]
extern "C" {
    fn sgx_bench_enter(name: *const u8, length: usize) -> bool;
    fn sgx_bench_declare(id: *const u8, length: usize, bytes: u64) -> bool;
    fn sgx_bench_skip(reason: *const u8, length: usize) -> !;
    fn sgx_bench_measure(routine: *const Routine) -> !;
}

/// Each function takes `state`, and returns false after a panic.
#[repr(C)]
struct Routine {
    state: *mut (),
    /// Timed: runs this many iterations.
    run: unsafe extern "C" fn(*mut (), u64) -> bool,
    /// Not timed: makes the inputs for this many iterations, which one or more calls of `run` use.
    before: Option<unsafe extern "C" fn(*mut (), u64) -> bool>,
    /// Not timed: drops what is left of them, and the outputs.
    after: Option<unsafe extern "C" fn(*mut ()) -> bool>,
    staging: Staging,
}

const _: [(); 48] = [(); std::mem::size_of::<Routine>()];

/// How many iterations the driver may give to `before`.
#[repr(C)]
pub struct Staging {
    pub most_staged: u64,
    /// It should stage as many as take this long, set-up included. If this is 0, it stages the most.
    pub stage_ns: u64,
}

/// Whether to run this function of a group.
pub fn enter(module: &str, group: &str, function: &str) -> bool {
    let name = format!("{}::{}/{}", module, group, function.replace(' ', ""));
    // SAFETY: the driver reads these bytes, and only during the call.
    unsafe { sgx_bench_enter(name.as_ptr(), name.len()) }
}

/// Whether to run this benchmark's closure.
pub fn declare(id: &str, bytes: u64) -> bool {
    // SAFETY: the driver reads these bytes, and only during the call.
    unsafe { sgx_bench_declare(id.as_ptr(), id.len(), bytes) }
}

pub fn skip(reason: &str) -> ! {
    // SAFETY: the bytes stay valid, since the call does not return.
    unsafe { sgx_bench_skip(reason.as_ptr(), reason.len()) }
}

pub fn measure(run: impl FnMut(u64)) -> ! {
    measure_staged(run, |_| (), || (), None)
}

/// The driver calls the closures below the frames of this call, so they may borrow from the user's stack.
pub fn measure_staged<R, B, A>(run: R, before: B, after: A, staging: Option<Staging>) -> !
where
    R: FnMut(u64),
    B: FnMut(u64),
    A: FnMut(),
{
    let mut closures = Closures { run, before, after };
    let mut routine = Routine {
        state: &mut closures as *mut Closures<R, B, A> as *mut (),
        run: Closures::<R, B, A>::run,
        before: None,
        after: None,
        staging: Staging {
            most_staged: u64::MAX,
            stage_ns: 0,
        },
    };
    if let Some(staging) = staging {
        routine.before = Some(Closures::<R, B, A>::before);
        routine.after = Some(Closures::<R, B, A>::after);
        routine.staging = staging;
    }
    // SAFETY: `routine` and `closures` stay valid, since the call does not return.
    unsafe { sgx_bench_measure(&routine) }
}

struct Closures<R, B, A> {
    run: R,
    before: B,
    after: A,
}

impl<R: FnMut(u64), B: FnMut(u64), A: FnMut()> Closures<R, B, A> {
    unsafe extern "C" fn run(state: *mut (), iterations: u64) -> bool {
        Self::catching(state, |closures| (closures.run)(iterations))
    }

    unsafe extern "C" fn before(state: *mut (), iterations: u64) -> bool {
        Self::catching(state, |closures| (closures.before)(iterations))
    }

    unsafe extern "C" fn after(state: *mut ()) -> bool {
        Self::catching(state, |closures| (closures.after)())
    }

    /// `state` must be that of the routine, and in no other use: the driver makes one call at a time.
    unsafe fn catching(state: *mut (), work: impl FnOnce(&mut Self)) -> bool {
        let closures = &mut *(state as *mut Self);
        panic::catch_unwind(AssertUnwindSafe(|| work(closures))).is_ok()
    }
}
