//! What the attribute expands to. None of it is a stable interface.

use std::fmt::Debug;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

const MOST_SIZES: usize = 32;

/// In place of a number of bytes: the benchmark's size.
pub const SIZE: usize = usize::MAX;

/// An `input` or `output` that is not given, which is not the same as 0.
const NOT_GIVEN: u64 = u64::MAX - 1;

/// A benchmark that has been set up, or `None` if its set-up panicked.
pub type State = Option<Box<Prepared>>;

pub struct Prepared {
    operation: Box<dyn Operation>,
    result: String,
}

/// `struct sgx_bench_entry` of `sgx_bench.h`.
#[repr(C)]
pub struct Entry {
    version: u64,
    bytes: u64,
    batch: u64,
    check: u64,
    size_count: u64,
    sizes: [u64; MOST_SIZES],
    setup: Option<extern "C" fn()>,
    setup_sized: extern "C" fn(usize) -> State,
    step: Option<extern "C" fn()>,
    teardown: extern "C" fn(State),
    run: extern "C" fn(&mut Prepared, u64) -> bool,
    describe: extern "C" fn(&mut Prepared, &mut usize) -> *const u8,
    input: u64,
    output: u64,
}

// The user's crate also builds for targets that sgx-bench does not measure.
#[cfg(target_arch = "x86_64")]
const _: () = assert!(std::mem::size_of::<Entry>() == 360 && std::mem::align_of::<Entry>() == 8);

impl Entry {
    pub const fn new(setup_sized: extern "C" fn(usize) -> State) -> Self {
        Self {
            version: 2,
            bytes: 0,
            batch: 1,
            check: 0,
            size_count: 0,
            sizes: [0; MOST_SIZES],
            setup: None,
            setup_sized,
            step: None,
            teardown,
            run,
            describe,
            input: NOT_GIVEN,
            output: NOT_GIVEN,
        }
    }

    pub const fn sizes(mut self, sizes: &[usize]) -> Self {
        assert!(
            !sizes.is_empty() && sizes.len() <= MOST_SIZES,
            "`sizes` takes from 1 to 32 sizes"
        );
        while (self.size_count as usize) < sizes.len() {
            self.sizes[self.size_count as usize] = sizes[self.size_count as usize] as u64;
            self.size_count += 1;
        }
        self
    }

    pub const fn bytes(mut self, bytes: usize) -> Self {
        self.bytes = bytes as u64;
        self
    }

    pub const fn input(mut self, bytes: usize) -> Self {
        self.input = bytes as u64;
        self
    }

    pub const fn output(mut self, bytes: usize) -> Self {
        self.output = bytes as u64;
        self
    }

    pub const fn batch(mut self, operations: usize) -> Self {
        assert!(operations > 0, "`batch` must be at least 1");
        self.batch = operations as u64;
        self
    }

    pub const fn check(mut self) -> Self {
        self.check = 1;
        self
    }
}

trait Operation {
    fn run(&mut self, operations: u64);

    /// Runs one operation, and returns its result as text.
    fn describe(&mut self) -> String;
}

struct Closure<F, T>(F, fn(T) -> String);

impl<F: FnMut() -> T, T> Operation for Closure<F, T> {
    fn run(&mut self, operations: u64) {
        for _ in 0..operations {
            // The compiler may neither hoist work on the captured values nor drop the result.
            black_box(black_box(&mut self.0)());
        }
    }

    fn describe(&mut self) -> String {
        self.1(self.0())
    }
}

pub fn unchecked<F: FnMut() -> T + 'static, T: 'static>(set_up: impl FnOnce() -> F) -> State {
    prepare(set_up, |_| String::new())
}

pub fn checked<F: FnMut() -> T + 'static, T: Debug + 'static>(set_up: impl FnOnce() -> F) -> State {
    prepare(set_up, |result| format!("{result:?}"))
}

fn prepare<F: FnMut() -> T + 'static, T: 'static>(
    set_up: impl FnOnce() -> F,
    show: fn(T) -> String,
) -> State {
    // sgx-bench reports the end of standard error, where the usual hook would add its own advice.
    panic::set_hook(Box::new(|info| eprintln!("{info}")));
    catching(|| {
        Box::new(Prepared {
            operation: Box::new(Closure(set_up(), show)),
            result: String::new(),
        })
    })
}

/// After a panic the benchmark has failed, and its state is only dropped.
fn catching<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

extern "C" fn run(prepared: &mut Prepared, operations: u64) -> bool {
    catching(|| prepared.operation.run(operations)).is_some()
}

extern "C" fn describe(prepared: &mut Prepared, length: &mut usize) -> *const u8 {
    catching(|| prepared.operation.describe()).map_or(std::ptr::null(), |result| {
        prepared.result = result;
        *length = prepared.result.len();
        prepared.result.as_ptr()
    })
}

extern "C" fn teardown(state: State) {
    catching(|| drop(state));
}
