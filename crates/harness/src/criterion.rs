//! Criterion's analysis, pages and baselines, with the rounds as its samples.
//!
//! Criterion takes its flags from the command line and its folder from the environment, and reports
//! problems by panicking. So it runs in a process of its own, which gets the samples on standard input.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use criterion::measurement::{Measurement, ValueFormatter, WallTime};
use criterion::{
    AxisScale, Bencher, BenchmarkId, Criterion, PlotConfiguration, PlottingBackend, SamplingMode,
    Throughput,
};
use serde::{Deserialize, Serialize};
use sgx_bench_process::child::Owned;
use sgx_bench_process::myself;
use sgx_bench_process::streams::tell;

use crate::benchmark::Benchmark;

/// Marks the process that runs Criterion.
const VARIABLE: &str = "SGX_BENCH_CRITERION";
/// Criterion replaces these in the name of a folder, and cuts the name at so many bytes.
const REPLACED: &str = r#"?"/\*<>:|^"#;
const FOLDER_BYTES: usize = 64;
/// Criterion takes no fewer.
pub const FEWEST_SAMPLES: usize = 10;

/// One benchmark, as Criterion is told of it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    group: String,
    function: String,
    size: Option<u64>,
    bytes: Option<u64>,
    /// Empty when Criterion is to load a baseline.
    samples_ns: Vec<f64>,
}

impl Entry {
    pub fn new(benchmark: &Benchmark, samples_ns: Vec<f64>) -> Self {
        let name = &benchmark.case.name;
        let function = name.variant.into_iter().chain([benchmark.runtime.name()]);
        Self {
            group: group_name(&name.workload),
            function: function.collect::<Vec<_>>().join("/"),
            size: name.size.map(|(size, _)| size),
            bytes: benchmark.described().benchmark.bytes_per_operation,
            samples_ns,
        }
    }
}

/// Criterion makes a folder of a group's name. A name that could not be told from another there, or that
/// has a meaning of its own, gets a checksum.
fn group_name(workload: &str) -> String {
    let reserved = ["", ".", "..", "report", "records"].contains(&workload.trim());
    let unsafe_in_path = |c: char| c.is_control() || (c != '/' && REPLACED.contains(c));
    if !reserved && workload.len() <= FOLDER_BYTES && !workload.contains(unsafe_in_path) {
        return workload.into();
    }
    let checksum = workload.bytes().fold(0_u32, |sum, byte| {
        sum.wrapping_mul(16_777_619) ^ u32::from(byte)
    });
    let start = cut(workload, FOLDER_BYTES - 9).replace(char::is_control, " ");
    format!("{start}~{checksum:08x}")
}

fn cut(text: &str, bytes: usize) -> &str {
    (0..=bytes)
        .rev()
        .find_map(|end| text.get(..end))
        .unwrap_or_default()
}

/// Criterion's folder for a benchmark, below `home`.
pub fn folder(benchmark: &Benchmark, home: &Path) -> PathBuf {
    let entry = Entry::new(benchmark, Vec::new());
    let name = |text: &str| cut(text, FOLDER_BYTES).replace(|c| REPLACED.contains(c), "_");
    let mut folder = home.join(name(&entry.group)).join(name(&entry.function));
    folder.extend(entry.size.map(|size| size.to_string()));
    folder
}

/// How Criterion is called.
pub struct Call<'a> {
    pub home: &'a Path,
    /// Criterion's own. Without any, its lines go to `criterion.log`.
    pub flags: Option<&'a [String]>,
    pub resamples: usize,
}

impl Call<'_> {
    /// With no entries it only checks the flags.
    pub fn analyse(&self, entries: &[Entry]) -> Result<()> {
        let (mut input, mut errors) = (
            tempfile::tempfile_in(self.home)?,
            tempfile::tempfile_in(self.home)?,
        );
        serde_json::to_writer(&input, &(self.resamples, entries))?;
        input.rewind()?;
        let mut command = Command::new(myself::FILE);
        command.arg("--bench").args(self.flags.unwrap_or_default());
        command.env(VARIABLE, "1").env("CRITERION_HOME", self.home);
        if entries.is_empty() {
            // cargo-criterion accepts one connection.
            command.env_remove("CARGO_CRITERION_PORT");
        }
        let output = match self.flags {
            Some(_) => Stdio::inherit(),
            None => File::create(self.home.join("criterion.log"))?.into(),
        };
        command
            .stdin(input)
            .stdout(output)
            .stderr(errors.try_clone()?);
        let process = Owned::spawn(&mut command).context("cannot start Criterion's process")?;
        let status = process.wait(Duration::MAX)?;
        errors.rewind()?;
        let text = io::read_to_string(errors)?;
        // Its lines on warming up and collecting describe no real measurement.
        let lines = text
            .lines()
            .filter(|line| !line.starts_with("Benchmarking ") && !line.trim().is_empty());
        let text = lines.collect::<Vec<_>>().join("\n");
        ensure!(
            status.is_some_and(|status| status.success()),
            "Criterion: {text}"
        );
        if self.flags.is_some() && !entries.is_empty() && !text.is_empty() {
            tell(text);
        }
        Ok(())
    }
}

/// Removes a benchmark's empty baseline folders, which CI caches leave and Criterion cannot load.
pub fn remove_empty_baselines(benchmark: &Benchmark, home: &Path) {
    for entry in fs::read_dir(folder(benchmark, home))
        .into_iter()
        .flatten()
        .flatten()
    {
        // It fails unless the folder is empty.
        let _ = fs::remove_dir(entry.path());
    }
}

/// Whether [`Call::analyse`] has started this process, which must then call [`serve`].
pub fn is_this_process() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

pub fn serve() -> Result<()> {
    std::panic::set_hook(Box::new(|panic| {
        let payload = panic.payload();
        let text = payload.downcast_ref::<String>().map(String::as_str);
        tell(
            text.or(payload.downcast_ref::<&str>().copied())
                .unwrap_or("it failed"),
        );
    }));
    let (resamples, entries): (usize, Vec<Entry>) =
        serde_json::from_reader(std::io::stdin().lock())?;
    let mut criterion = Criterion::default()
        .plotting_backend(PlottingBackend::Plotters)
        .with_measurement(Nanoseconds)
        .nresamples(resamples)
        .configure_from_args();
    for entries in entries.chunk_by(|one, other| one.group == other.group) {
        let mut group = criterion.benchmark_group(&entries[0].group);
        let logarithmic = PlotConfiguration::default().summary_scale(AxisScale::Logarithmic);
        group
            .sampling_mode(SamplingMode::Flat)
            .plot_config(logarithmic)
            .warm_up_time(Duration::from_nanos(1));
        for entry in entries {
            group.sample_size(entry.samples_ns.len().max(FEWEST_SAMPLES));
            group.throughput(
                entry
                    .bytes
                    .map_or(Throughput::Elements(1), Throughput::Bytes),
            );
            // The first call is the whole warm-up, because it outlasts the warm-up time.
            let mut samples = [1.0].into_iter().chain(entry.samples_ns.iter().copied());
            let replay = |bencher: &mut Bencher<Nanoseconds>| {
                bencher.iter_custom(|iterations| {
                    std::thread::sleep(Duration::from_micros(100));
                    iterations as f64 * samples.next().expect("Criterion asks for each sample once")
                })
            };
            match entry.size {
                Some(size) => group.bench_function(BenchmarkId::new(&entry.function, size), replay),
                None => group.bench_function(&entry.function, replay),
            };
        }
    }
    if !entries.is_empty() {
        criterion.final_summary();
    }
    Ok(())
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_would_share_a_folder_or_leave_it_are_told_apart() {
        assert_eq!(group_name("parse/größe 1"), "parse/größe 1");
        let long = "é".repeat(40);
        let names = [
            "..",
            "report",
            "a<b",
            "a>b",
            &(long.clone() + "1"),
            &(long + "2"),
        ]
        .map(group_name);
        let checksums: std::collections::HashSet<_> = names
            .iter()
            .map(|name| name.rsplit_once('~').unwrap().1)
            .collect();
        assert_eq!(checksums.len(), names.len());
        assert!(names.iter().all(|name| name.len() <= FOLDER_BYTES));
    }
}
