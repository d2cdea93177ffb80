//! A hand-written `main`, and the interface that Criterion 0.4 removed.

#![allow(dead_code)]

use sgx_bench_criterion::*;

fn main() {
    let mut c = Criterion::default().configure_from_args();
    c.bench_function_over_inputs("inputs", |b, n| b.iter(|| n + 1), vec![1, 2]);
    c.bench_functions(
        "functions",
        vec![Fun::new("one", |b, n| b.iter(|| n + 1))],
        1,
    );
    let benchmark = Benchmark::new("same", |b| b.iter(|| black_box(1)));
    c.bench(
        "same",
        benchmark.sample_size(10).throughput(Throughput::Bytes(1)),
    );
    let benchmark = ParameterizedBenchmark::new("f", |b, _| b.iter(|| ()), vec!["a", "b"]);
    c.bench("both", benchmark.with_function("g", |b, _| b.iter(|| ())));
    c.final_summary();
}
