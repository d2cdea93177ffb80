//! A stand-in for Criterion 0.3 to 0.8. It has Criterion's interface and measures nothing: it hands each
//! benchmark to the driver of sgx-bench.
//!
//! `cfg(criterion = "0.5")` is the version that it stands in for, and the features are Criterion's.
//! It must compile wherever that version does, so it keeps to edition 2018 and to old parts of `std`.

pub mod async_executor;
mod bencher;
mod deprecated;
mod driver;
mod group;
mod heap;
mod settings;

use std::marker::PhantomData;

pub use crate::bencher::{AsyncBencher, BatchSize, Bencher};
pub use crate::deprecated::{Benchmark, BenchmarkDefinition, Fun, ParameterizedBenchmark};
#[doc(hidden)]
pub use crate::driver::enter as __enter;
pub use crate::group::{BenchmarkGroup, BenchmarkId, Throughput};
pub use crate::settings::*;

use crate::measurement::{Measurement, WallTime};

/// Before 0.6, Criterion hides a value by copying it, and that copy is part of what it times.
#[cfg(all(
    any(criterion = "0.3", criterion = "0.4", criterion = "0.5"),
    not(feature = "real_blackbox")
))]
pub fn black_box<T>(value: T) -> T {
    let value = std::mem::ManuallyDrop::new(value);
    // SAFETY: the reference is valid, and the original is never used or dropped.
    unsafe { std::ptr::read_volatile(&*value) }
}

#[cfg(any(
    not(any(criterion = "0.3", criterion = "0.4", criterion = "0.5")),
    feature = "real_blackbox"
))]
pub use std::hint::black_box;

/// Since 0.4, Criterion hides a benchmark's input from the compiler.
fn hidden<T: ?Sized>(input: &T) -> &T {
    if cfg!(criterion = "0.3") {
        input
    } else {
        black_box(input)
    }
}

pub struct Criterion<M: Measurement = WallTime>(PhantomData<M>);

impl Default for Criterion {
    fn default() -> Self {
        heap::leave_holes();
        Self(PhantomData)
    }
}

impl<M: Measurement> Criterion<M> {
    pub fn with_measurement<N: Measurement>(self, _: N) -> Criterion<N> {
        Criterion(PhantomData)
    }

    pub fn benchmark_group<S: Into<String>>(&mut self, name: S) -> BenchmarkGroup<'_, M> {
        BenchmarkGroup::new(name.into())
    }

    pub fn bench_function<F>(&mut self, id: &str, benchmark: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        bencher::offer(&[Some(id)], None, benchmark);
        self
    }

    pub fn bench_with_input<F, I>(
        &mut self,
        id: BenchmarkId,
        input: &I,
        mut benchmark: F,
    ) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        let parts = [id.function.as_deref(), id.parameter.as_deref()];
        bencher::offer(&parts, None, |bencher| benchmark(bencher, hidden(input)));
        self
    }
}

/// The driver chooses which functions run, so that the set-up of one neither delays nor fails another.
#[macro_export]
macro_rules! criterion_group {
    (name = $name:ident; config = $config:expr; targets = $($target:path),+ $(,)*) => {
        /// Runs the group's benchmarks.
        pub fn $name() {
            $(
                if $crate::__enter(module_path!(), stringify!($name), stringify!($target)) {
                    let mut criterion: $crate::Criterion<_> = $config;
                    $target(&mut criterion);
                }
            )+
        }
    };
    ($name:ident, $($target:path),+ $(,)*) => {
        $crate::criterion_group! {
            name = $name;
            config = $crate::Criterion::default();
            targets = $($target),+
        }
    };
}

#[macro_export]
macro_rules! criterion_main {
    ($($group:path),+ $(,)*) => {
        fn main() {
            $($group();)+
        }
    };
}
