//! Running a benchmark's operations for a short while, as a round will.

use std::ops::Range;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sgx_bench_guest::{Benchmark, STAGE, Stop};

/// How long operations run after the first.
const RUNNING_TIME: Duration = Duration::from_millis(20);
/// After a first operation that takes longer, no second is tried.
pub const SLOW: Duration = Duration::from_secs(1);
/// Operations go on while they touch fresh memory, for at most this long and up to this much of it.
const SETTLING_TIME: Duration = Duration::from_secs(2);
const SETTLING_BYTES: Range<u64> = 1 << 20..1 << 30;

/// Its times are by the wall clock, with any untimed set-up of the operations.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Exercise {
    pub set_up: Duration,
    pub first_operation: Duration,
    pub operation: Duration,
    /// How many the counts are for.
    pub operations: u64,
    /// For how many operations an untimed set-up is made at once, if the benchmark has one.
    pub staged: Option<u64>,
    /// How many it takes until they stop touching memory that the set-up mapped and left untouched.
    /// It is `None` if they did not stop.
    pub settling: Option<u64>,
}

/// What is told of the operations.
#[derive(PartialEq)]
pub enum Moment {
    /// A part that a round would time begins.
    Begin,
    End,
    /// Forget the counts so far: they hold what happens only once, such as a lazy initialisation.
    Warm,
}

/// Runs so many operations, with their untimed set-up around `timed`.
pub fn staged<T>(
    benchmark: &mut Benchmark,
    count: u64,
    timed: impl FnOnce(&mut Benchmark) -> Result<T, Stop>,
) -> Result<T, Stop> {
    benchmark.perform(STAGE + count)?;
    let value = timed(benchmark)?;
    benchmark.perform(STAGE).map(|()| value)
}

/// `touched` tells how much of the set-up's memory has first been touched since [`Moment::Warm`].
pub fn run(
    benchmark: &mut Benchmark,
    set_up: Duration,
    tell: impl Fn(Moment),
    touched: impl Fn() -> u64,
) -> Result<Exercise, Stop> {
    let repeat = |benchmark: &mut Benchmark, count| {
        let start = Instant::now();
        staged(benchmark, count, |benchmark| {
            tell(Moment::Begin);
            benchmark.perform(count).map(|()| tell(Moment::End))
        })?;
        Ok(start.elapsed())
    };
    let first_operation = repeat(benchmark, 1)?;
    let (mut operations, mut spent, mut most) = (1, first_operation, 1);
    if first_operation < SLOW {
        tell(Moment::Warm);
        (operations, spent) = (0, Duration::ZERO);
    }
    let (mut touched_bytes, mut settling) = (0, 0);
    // The limit is for operations that the compiler has removed.
    while operations < 1 << 40 {
        let settles = settling == operations && SETTLING_BYTES.contains(&touched_bytes);
        if spent >= if settles { SETTLING_TIME } else { RUNNING_TIME } {
            break;
        }
        let fitting = benchmark.staged(spent.as_nanos() as u64 / operations.max(1));
        // Powers of two, so that noise seldom changes how many are set up together.
        let count = 1 << operations.clamp(1, fitting.unwrap_or(u64::MAX)).ilog2();
        spent += repeat(benchmark, count)?;
        (operations, most) = (operations + count, most.max(count));
        let before = std::mem::replace(&mut touched_bytes, touched());
        if touched_bytes < SETTLING_BYTES.start {
            settling = 0;
        } else if touched_bytes > before + before / 500 {
            settling = operations;
        }
    }
    Ok(Exercise {
        set_up,
        first_operation,
        operation: spent.div_f64(operations as f64),
        operations,
        staged: benchmark.staged(1).map(|_| most),
        settling: (settling < operations).then_some(settling),
    })
}
