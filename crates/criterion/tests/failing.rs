//! Benchmarks that fail or cannot be measured, between two that work.

#![allow(dead_code)]

use std::time::Duration;

use sgx_bench_criterion::measurement::{Measurement, ValueFormatter};
use sgx_bench_criterion::*;

struct Cycles;

impl Measurement for Cycles {
    type Intermediate = ();
    type Value = ();

    fn start(&self) {}
    fn end(&self, _: ()) {}
    fn add(&self, _: &(), _: &()) {}
    fn zero(&self) {}

    fn to_f64(&self, _: &()) -> f64 {
        0.0
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        unreachable!()
    }
}

fn unloadable(_: &mut Criterion) {
    panic!("there is no test data");
}

fn mixed(c: &mut Criterion) {
    c.bench_function("first", |b| b.iter(|| ()));
    c.bench_function("panics", |b| {
        b.iter(|| assert_eq!(black_box(1), 2, "wrong sum"))
    });
    c.bench_function("panics_in_setup", |b| {
        b.iter_batched(|| panic!("no input"), |()| (), BatchSize::SmallInput)
    });
    c.bench_function("hangs", |b| b.iter(|| while black_box(true) {}));
    c.bench_function("crashes", |b| {
        // SAFETY: none. It is meant to crash.
        b.iter(|| unsafe { black_box(8 as *const u8).read_volatile() })
    });
    c.bench_function("writes", |b| {
        b.iter(|| std::fs::write("../written.txt", "text").unwrap())
    });
    c.bench_function("custom", |b| b.iter_custom(Duration::from_nanos));
    c.bench_function("last", |b| b.iter(|| ()));
}

fn cycles(c: &mut Criterion<Cycles>) {
    c.bench_function("cycles", |b| b.iter(|| ()));
}

criterion_group!(timed, unloadable, mixed);
criterion_group! {
    name = counted;
    config = Criterion::default().with_measurement(Cycles);
    targets = cycles
}
criterion_main!(timed, counted);
