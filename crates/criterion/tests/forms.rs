//! Each way to define a benchmark. Reading the clock is an OCALL, so the counts show what was timed.

#![allow(dead_code)]

use std::cell::Cell;
use std::future::Future;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use sgx_bench_criterion::async_executor::AsyncExecutor;
use sgx_bench_criterion::*;

fn tick() {
    black_box(Instant::now());
}

/// It ticks when it is made and when it is dropped, and can be used only once.
struct Value(bool);

fn value() -> Value {
    tick();
    Value(false)
}

impl Value {
    fn answer(&mut self) -> Self {
        assert!(!std::mem::replace(&mut self.0, true), "it was used twice");
        value()
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        tick();
    }
}

struct Polling;

impl AsyncExecutor for Polling {
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let mut future = std::pin::pin!(future);
        loop {
            let mut context = Context::from_waker(Waker::noop());
            if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
                return output;
            }
        }
    }
}

fn forms(c: &mut Criterion) {
    let mut group = c.benchmark_group("sync");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.plot_config(PlotConfiguration::default().summary_scale(AxisScale::Logarithmic));
    group.bench_function("iter", |b| b.iter(value));
    group.bench_function("batched", |b| {
        b.iter_batched(value, |mut input| input.answer(), BatchSize::SmallInput)
    });
    group.bench_function("batched_ref", |b| {
        b.iter_batched_ref(value, Value::answer, BatchSize::NumIterations(3))
    });
    group.bench_function("large_drop", |b| b.iter_with_large_drop(value));
    group.bench_function("with_setup", |b| {
        let waiting = Cell::new(0);
        let setup = || {
            tick();
            waiting.set(waiting.get() + 1)
        };
        b.iter_with_setup(setup, |()| {
            assert_eq!(waiting.replace(0), 1, "each iteration has its own set-up");
            value()
        })
    });
    group.finish();
}

fn asynchronous(c: &mut Criterion) {
    let mut group = c.benchmark_group("async");
    group.bench_function("iter", |b| b.to_async(Polling).iter(|| async { value() }));
    group.bench_function("batched", |b| {
        let routine = |mut input: Value| async move { input.answer() };
        b.to_async(Polling)
            .iter_batched(value, routine, BatchSize::LargeInput)
    });
    group.bench_function("batched_ref", |b| {
        let routine = |input: &mut Value| std::future::ready(input.answer());
        b.to_async(Polling)
            .iter_batched_ref(value, routine, BatchSize::NumBatches(4))
    });
    group.bench_function("large_drop", |b| {
        b.to_async(Polling)
            .iter_with_large_drop(|| async { value() })
    });
}

fn ids(c: &mut Criterion) {
    let on_the_stack = [7u8; 4096];
    c.bench_function("a <b> \"c\", é|(d)", |b| b.iter(|| ()));
    c.bench_with_input(BenchmarkId::new("alone", 1), &1, |b, n| b.iter(|| n + 1));
    let mut group = c.benchmark_group("sum");
    group.throughput(Throughput::Bytes(4096));
    group.bench_with_input(
        BenchmarkId::new("bytes", 4096),
        &on_the_stack[..],
        |b, bytes| b.iter(|| assert_eq!(bytes.iter().map(|&n| n as u32).sum::<u32>(), 7 * 4096)),
    );
    group.throughput(Throughput::Elements(8));
    group.bench_function(BenchmarkId::from_parameter(8), |b| b.iter(|| ()));
}

fn files(c: &mut Criterion) {
    let folder = std::env::var("CARGO_MANIFEST_DIR").unwrap();
    let text = std::fs::read_to_string(folder + "/data/input.txt").unwrap();
    c.bench_function("file/before", |b| b.iter(|| assert_eq!(text, "some input")));
    c.bench_function("file/timed", |b| {
        b.iter(|| assert_eq!(std::fs::read("data/input.txt").unwrap(), text.as_bytes()))
    });
}

criterion_group!(plain, forms, asynchronous);
criterion_group! {
    name = configured;
    config = Criterion::default().measurement_time(Duration::from_secs(600)).without_plots();
    targets = ids, files,
}
criterion_main!(plain, configured);
