//! Criterion's settings for sampling, plotting and profiling. They are accepted and ignored.

use std::path::Path;
use std::time::Duration;

use crate::{Benchmark, BenchmarkGroup, Criterion, ParameterizedBenchmark};
use measurement::Measurement;

macro_rules! ignored {
    ($receiver:ty: $($setting:ident($($value:ty),*),)*) => {
        $(pub fn $setting(self: $receiver, $(_: $value),*) -> $receiver {
            self
        })*
    };
}

macro_rules! ignored_sampling {
    ($receiver:ty) => {
        ignored! { $receiver:
            sample_size(usize), nresamples(usize), warm_up_time(Duration), measurement_time(Duration),
            noise_threshold(f64), confidence_level(f64), significance_level(f64),
            plot_config(PlotConfiguration), sampling_mode(SamplingMode),
        }
    };
}

impl<M: Measurement> Criterion<M> {
    ignored_sampling!(Self);
    ignored! { Self:
        configure_from_args(), with_plots(), without_plots(), plotting_backend(PlottingBackend),
        with_output_color(bool), output_directory(&Path), profile_time(Option<Duration>),
        save_baseline(String), with_filter(impl Into<String>), with_benchmark_filter(BenchmarkFilter),
        with_profiler(impl Sized),
    }
    #[cfg(criterion = "0.3")]
    ignored! { Self: retain_baseline(String), }
    #[cfg(not(criterion = "0.3"))]
    ignored! { Self: retain_baseline(String, bool), }

    pub fn can_plot(&self) -> bool {
        false
    }

    pub fn final_summary(&self) {}
}

impl<M: Measurement> BenchmarkGroup<'_, M> {
    ignored_sampling!(&mut Self);
}

impl<M: Measurement> Benchmark<M> {
    ignored_sampling!(Self);
}

impl<T, M: Measurement> ParameterizedBenchmark<T, M> {
    ignored_sampling!(Self);
}

#[derive(Clone, Debug, Default)]
pub struct PlotConfiguration(());

impl PlotConfiguration {
    ignored! { Self: summary_scale(AxisScale), }
}

#[derive(Clone, Copy, Debug)]
pub enum AxisScale {
    Linear,
    Logarithmic,
}

#[derive(Clone, Copy, Debug)]
pub enum SamplingMode {
    Auto,
    Linear,
    Flat,
}

#[derive(Clone, Copy, Debug)]
pub enum PlottingBackend {
    Gnuplot,
    Plotters,
    None,
}

#[derive(Clone, Debug)]
pub enum BenchmarkFilter {
    AcceptAll,
    Exact(String),
    RejectAll,
}

/// Other crates implement these traits, so they must exist. Nothing calls them.
pub mod measurement {
    use std::time::{Duration, Instant};

    use crate::Throughput;

    pub trait ValueFormatter {
        fn scale_values(&self, typical: f64, values: &mut [f64]) -> &'static str;
        fn scale_throughputs(
            &self,
            typical: f64,
            of: &Throughput,
            values: &mut [f64],
        ) -> &'static str;
        fn scale_for_machines(&self, values: &mut [f64]) -> &'static str;

        fn format_value(&self, value: f64) -> String {
            value.to_string()
        }

        fn format_throughput(&self, _: &Throughput, value: f64) -> String {
            value.to_string()
        }
    }

    pub trait Measurement {
        type Intermediate;
        type Value;

        fn start(&self) -> Self::Intermediate;
        fn end(&self, start: Self::Intermediate) -> Self::Value;
        fn add(&self, one: &Self::Value, other: &Self::Value) -> Self::Value;
        fn zero(&self) -> Self::Value;
        fn to_f64(&self, value: &Self::Value) -> f64;
        fn formatter(&self) -> &dyn ValueFormatter;
    }

    pub struct WallTime;

    impl Measurement for WallTime {
        type Intermediate = Instant;
        type Value = Duration;

        fn start(&self) -> Instant {
            Instant::now()
        }

        fn end(&self, start: Instant) -> Duration {
            start.elapsed()
        }

        fn add(&self, one: &Duration, other: &Duration) -> Duration {
            *one + *other
        }

        fn zero(&self) -> Duration {
            Duration::default()
        }

        fn to_f64(&self, value: &Duration) -> f64 {
            value.as_nanos() as f64
        }

        fn formatter(&self) -> &dyn ValueFormatter {
            crate::driver::skip("it uses Criterion's formatter of times")
        }
    }
}

pub mod profiler {
    use std::path::Path;

    pub trait Profiler {
        fn start_profiling(&mut self, id: &str, folder: &Path);
        fn stop_profiling(&mut self, id: &str, folder: &Path);
    }

    pub struct ExternalProfiler;

    impl Profiler for ExternalProfiler {
        fn start_profiling(&mut self, _: &str, _: &Path) {}
        fn stop_profiling(&mut self, _: &str, _: &Path) {}
    }
}
