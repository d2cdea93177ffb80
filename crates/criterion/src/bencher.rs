//! `iter` and its kin. What Criterion does between starting and stopping its clock is the timed closure.

use std::any::type_name;
use std::cell::RefCell;
use std::future::Future;
use std::marker::PhantomData;
use std::vec;

use crate::async_executor::AsyncExecutor;
use crate::driver::{self, Staging};
use crate::measurement::{Measurement, WallTime};
use crate::{black_box, Throughput};

/// With its default settings, an average sample of Criterion's takes this long.
const SAMPLE_NS: u64 = 50_000_000;

/// It bounds the memory of a batch whose iterations take almost no time.
const MOST_STAGED: u64 = 1 << 16;

const ITER_CUSTOM: &str = "it uses `iter_custom`, which reads a clock of its own";

/// Tells the driver of a benchmark, and runs it if the driver wants it.
pub(crate) fn offer<M: Measurement>(
    id: &[Option<&str>],
    throughput: Option<&Throughput>,
    mut benchmark: impl FnMut(&mut Bencher<'_, M>),
) {
    let parts: Vec<&str> = id.iter().flatten().copied().collect();
    if !driver::declare(&parts.join("/"), throughput.map_or(0, Throughput::bytes)) {
        return;
    }
    let measurement = type_name::<M>();
    if measurement != type_name::<WallTime>() {
        driver::skip(&format!("it measures `{}`, not time", measurement));
    }
    benchmark(&mut Bencher(PhantomData));
    driver::skip("it does not call `iter` or a related method");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BatchSize {
    SmallInput,
    LargeInput,
    PerIteration,
    NumBatches(u64),
    NumIterations(u64),
}

impl BatchSize {
    /// Criterion divides a sample into batches, and their length decides which cache holds the inputs.
    fn staging(self) -> Staging {
        let (most_staged, stage_ns) = match self {
            Self::SmallInput => (MOST_STAGED, SAMPLE_NS / 10),
            Self::LargeInput => (MOST_STAGED, SAMPLE_NS / 1000),
            Self::NumBatches(batches) => (MOST_STAGED, (SAMPLE_NS / batches).max(1)),
            Self::PerIteration => (1, 0),
            // Criterion's batch is never longer than its sample.
            Self::NumIterations(iterations) => (iterations, SAMPLE_NS),
        };
        assert!(most_staged != 0, "the batch size must not be zero");
        Staging {
            most_staged,
            stage_ns,
        }
    }
}

struct Batch<I, O> {
    /// Fields are dropped in this order, as in Criterion.
    outputs: Vec<O>,
    inputs: vec::IntoIter<I>,
}

impl<I, O> Batch<I, O> {
    fn new(inputs: Vec<I>) -> Self {
        Self {
            outputs: Vec::with_capacity(inputs.len()),
            inputs: inputs.into_iter(),
        }
    }

    /// The next inputs, for a routine that borrows them, and the place for its outputs.
    fn lend(&mut self, count: usize) -> (&mut [I], &mut Vec<O>) {
        let unused = &mut self.inputs.as_mut_slice()[self.outputs.len()..];
        (&mut unused[..count], &mut self.outputs)
    }
}

/// The set-up and the drops run on the executor too, since they may need its context.
fn measure_batches<I, O>(
    executor: &impl Untimed,
    size: BatchSize,
    mut setup: impl FnMut() -> I,
    mut run: impl FnMut(&mut Batch<I, O>, usize),
) -> ! {
    let batch = RefCell::new(Batch::new(Vec::new()));
    let stage = |inputs| drop(black_box(batch.replace(Batch::new(black_box(inputs)))));
    driver::measure_staged(
        |count| run(&mut batch.borrow_mut(), count as usize),
        |count| executor.untimed(|| stage((0..count).map(|_| setup()).collect())),
        || executor.untimed(|| stage(Vec::new())),
        Some(size.staging()),
    )
}

trait Untimed {
    fn untimed(&self, work: impl FnOnce());
}

pub struct Bencher<'a, M: Measurement = WallTime>(PhantomData<&'a M>);

impl<M: Measurement> Untimed for Bencher<'_, M> {
    fn untimed(&self, work: impl FnOnce()) {
        work()
    }
}

impl<'a, M: Measurement> Bencher<'a, M> {
    pub fn iter<O, R: FnMut() -> O>(&mut self, mut routine: R) {
        driver::measure(move |iterations| repeat(&mut routine, iterations))
    }

    pub fn iter_custom<R: FnMut(u64) -> M::Value>(&mut self, _: R) {
        driver::skip(ITER_CUSTOM)
    }

    pub fn iter_with_setup<I, O, S, R>(&mut self, setup: S, routine: R)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> O,
    {
        self.iter_batched(setup, routine, BatchSize::PerIteration)
    }

    pub fn iter_with_large_setup<I, O, S, R>(&mut self, setup: S, routine: R)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> O,
    {
        self.iter_batched(setup, routine, BatchSize::NumBatches(1))
    }

    pub fn iter_with_large_drop<O, R: FnMut() -> O>(&mut self, mut routine: R) {
        self.iter_batched(|| (), |()| routine(), BatchSize::SmallInput)
    }

    pub fn iter_batched<I, O, S, R>(&mut self, setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> O,
    {
        measure_batches(self, size, setup, |batch, count| {
            let inputs = batch.inputs.by_ref().take(count);
            batch.outputs.extend(inputs.map(&mut routine));
        })
    }

    pub fn iter_batched_ref<I, O, S, R>(&mut self, setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> O,
    {
        measure_batches(self, size, setup, |batch, count| {
            let (inputs, outputs) = batch.lend(count);
            outputs.extend(inputs.iter_mut().map(&mut routine));
        })
    }

    pub fn to_async<'b, A: AsyncExecutor>(&'b mut self, executor: A) -> AsyncBencher<'a, 'b, A, M> {
        AsyncBencher(executor, PhantomData)
    }
}

/// As an argument the closure has no alias, so the compiler optimises the loop as it does Criterion's.
#[inline(never)]
fn repeat<O>(routine: &mut impl FnMut() -> O, iterations: u64) {
    for _ in 0..iterations {
        black_box(routine());
    }
}

pub struct AsyncBencher<'a, 'b, A: AsyncExecutor, M: Measurement = WallTime>(
    A,
    PhantomData<&'b mut Bencher<'a, M>>,
);

impl<A: AsyncExecutor, M: Measurement> Untimed for AsyncBencher<'_, '_, A, M> {
    fn untimed(&self, work: impl FnOnce()) {
        self.0.block_on(async { work() })
    }
}

impl<A: AsyncExecutor, M: Measurement> AsyncBencher<'_, '_, A, M> {
    pub fn iter<O, R, F>(&mut self, mut routine: R)
    where
        R: FnMut() -> F,
        F: Future<Output = O>,
    {
        driver::measure(|iterations| {
            self.0.block_on(async {
                for _ in 0..iterations {
                    black_box(routine().await);
                }
            })
        })
    }

    pub fn iter_custom<R, F>(&mut self, _: R)
    where
        R: FnMut(u64) -> F,
        F: Future<Output = M::Value>,
    {
        driver::skip(ITER_CUSTOM)
    }

    pub fn iter_with_setup<I, O, S, R, F>(&mut self, setup: S, routine: R)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> F,
        F: Future<Output = O>,
    {
        self.iter_batched(setup, routine, BatchSize::PerIteration)
    }

    pub fn iter_with_large_setup<I, O, S, R, F>(&mut self, setup: S, routine: R)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> F,
        F: Future<Output = O>,
    {
        self.iter_batched(setup, routine, BatchSize::NumBatches(1))
    }

    pub fn iter_with_large_drop<O, R, F>(&mut self, mut routine: R)
    where
        R: FnMut() -> F,
        F: Future<Output = O>,
    {
        self.iter_batched(|| (), |()| routine(), BatchSize::SmallInput)
    }

    pub fn iter_batched<I, O, S, R, F>(&mut self, setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> F,
        F: Future<Output = O>,
    {
        measure_batches(self, size, setup, |batch, count| {
            self.0.block_on(async {
                for input in batch.inputs.by_ref().take(count) {
                    batch.outputs.push(routine(input).await);
                }
            })
        })
    }

    pub fn iter_batched_ref<I, O, S, R, F>(&mut self, setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> F,
        F: Future<Output = O>,
    {
        measure_batches(self, size, setup, |batch, count| {
            let (inputs, outputs) = batch.lend(count);
            self.0.block_on(async {
                for input in inputs {
                    outputs.push(routine(input).await);
                }
            })
        })
    }
}
