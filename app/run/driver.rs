//! Criterion as the driver of the measuring loop. One of its iterations is one step of a pair, and is
//! given the time of one operation, so that its pages and the record show the same quantity.

use std::fmt;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use criterion::measurement::{Measurement, ValueFormatter, WallTime};
use criterion::{
    AxisScale, BenchmarkFilter, BenchmarkGroup, BenchmarkId, Criterion, PlotConfiguration,
    PlottingBackend, SamplingMode, Throughput,
};

use super::profile::Flamegraphs;
use sgx_bench_harness::Benchmark;
use sgx_bench_harness::Pair;
use sgx_bench_host::streams::Diverted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    Normal,
    Quick,
}

impl Pace {
    pub fn measuring(self) -> Duration {
        Duration::from_millis(if self == Self::Quick { 120 } else { 700 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Criterion's own lines, which are not paired, go to `criterion.log`.
    Quiet,
    /// Under `cargo bench`: Criterion reads its flags from the command line, and prints as usual.
    FromArguments,
}

/// Criterion would not go on, as when a baseline is missing. That is no failure of a benchmark.
#[derive(Debug)]
pub struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Criterion: {}", self.0)
    }
}

impl std::error::Error for Refused {}

/// Wall time that keeps fractions of a nanosecond.
struct Nanoseconds;

impl Measurement for Nanoseconds {
    type Intermediate = Instant;
    type Value = f64;

    fn start(&self) -> Instant {
        Instant::now()
    }

    fn end(&self, start: Instant) -> f64 {
        start.elapsed().as_nanos() as f64
    }

    fn add(&self, one: &f64, other: &f64) -> f64 {
        one + other
    }

    fn zero(&self) -> f64 {
        0.0
    }

    fn to_f64(&self, value: &f64) -> f64 {
        *value
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        WallTime.formatter()
    }
}

/// Calls into Criterion, which reports every problem by panicking.
fn guarded<T>(log: Option<&File>, call: impl FnOnce() -> T) -> Result<T> {
    let _diverted = log.map(Diverted::to).transpose()?;
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    panic::set_hook(hook);
    outcome.map_err(|payload| match payload.downcast::<anyhow::Error>() {
        Ok(error) => *error,
        Err(other) => {
            let text = other
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(other.downcast_ref::<&str>().copied());
            Refused(text.unwrap_or("it failed").into()).into()
        }
    })
}

pub struct Engine {
    criterion: Criterion<Nanoseconds>,
    log: Option<File>,
}

impl Engine {
    pub fn new(folder: &Path, pace: Pace, driver: Driver) -> Result<Self> {
        // Or Criterion would ask Cargo, which an installed binary does not have.
        #[allow(unsafe_code)]
        // SAFETY: no benchmark has started, so this is the only thread.
        unsafe {
            std::env::set_var("CRITERION_HOME", folder)
        };
        let path = folder.join("criterion.log");
        let log =
            File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        let (samples, resamples) = if pace == Pace::Quick {
            (10, 2000)
        } else {
            (20, 10_000)
        };
        let criterion = guarded(Some(&log), || {
            Criterion::default().plotting_backend(PlottingBackend::Plotters)
        })?
        .with_measurement(Nanoseconds)
        .with_profiler(Flamegraphs::default())
        .sample_size(samples)
        .nresamples(resamples)
        .warm_up_time(pace.measuring() / 6)
        .measurement_time(pace.measuring());
        Ok(match driver {
            Driver::Quiet => Self {
                criterion,
                log: Some(log),
            },
            Driver::FromArguments => {
                let criterion = guarded(None, || criterion.configure_from_args())?;
                Self {
                    criterion: criterion.with_benchmark_filter(BenchmarkFilter::AcceptAll),
                    log: None,
                }
            }
        })
    }

    /// Lets `body` sample the benchmarks of one workload, and draws their summary.
    pub fn group(
        &mut self,
        workload: &str,
        body: impl FnOnce(&mut Group) -> Result<()>,
    ) -> Result<()> {
        let mut group = Group {
            inner: self.criterion.benchmark_group(workload),
            log: self.log.as_ref(),
        };
        let logarithmic = PlotConfiguration::default().summary_scale(AxisScale::Logarithmic);
        group
            .inner
            .sampling_mode(SamplingMode::Flat)
            .plot_config(logarithmic);
        let outcome = body(&mut group);
        outcome.and(guarded(group.log, || group.inner.finish()))
    }

    /// Writes the index of Criterion's pages.
    pub fn close(self) -> Result<()> {
        guarded(self.log.as_ref(), || self.criterion.final_summary())
    }
}

pub struct Group<'a> {
    inner: BenchmarkGroup<'a, Nanoseconds>,
    log: Option<&'a File>,
}

impl Group<'_> {
    pub fn sample(&mut self, benchmark: &Benchmark, pair: &mut Pair) -> Result<()> {
        let Benchmark { case, runtime, .. } = benchmark;
        self.inner.throughput(
            case.bytes_per_operation
                .map_or(Throughput::Elements(1), Throughput::Bytes),
        );
        let function = case
            .variant
            .into_iter()
            .chain([runtime.name()])
            .collect::<Vec<_>>()
            .join("/");
        // Criterion has no other way to give a benchmark up than unwinding.
        let mut step = || {
            pair.step()
                .unwrap_or_else(|error| panic::resume_unwind(Box::new(error)))
        };
        let routine = |bencher: &mut criterion::Bencher<Nanoseconds>| {
            bencher.iter_custom(|steps| (0..steps).map(|_| step()).sum())
        };
        guarded(self.log, || match case.size {
            Some((size, _)) => drop(
                self.inner
                    .bench_function(BenchmarkId::new(function, size), routine),
            ),
            None => drop(self.inner.bench_function(function, routine)),
        })
    }
}
