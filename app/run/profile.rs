//! Flamegraphs, by pprof, of the timed work alone.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use criterion::profiler::Profiler;
use pprof::{ProfilerGuard, flamegraph};
use sgx_bench_text::plain;

use super::driver::{Engine, Group, Refused};
use super::{Settings, default_folder, setup};
use sgx_bench_harness::Benchmark;
use sgx_bench_harness::Pair;
use sgx_bench_harness::Selection;
use sgx_bench_host::interrupt;
use sgx_bench_host::streams::{print, tell};
use sgx_bench_simulator::unwinding;

/// A prime, so that samples do not fall in step with the work.
const SAMPLES_A_SECOND: i32 = 997;
/// The function inside which everything that is measured runs.
const TIMED: &str = "sgx_bench_runtimes::timing::timed";

thread_local! {
    /// What became of the last profile. Criterion's profiler can return nothing.
    static WRITTEN: RefCell<Option<Result<PathBuf>>> = const { RefCell::new(None) };
}

/// Profiles each benchmark for the time that Criterion was given. Returns whether any failed.
pub fn profile(selection: &Selection, settings: Settings) -> Result<bool> {
    setup::record(selection, false)?;
    unwinding::enable();
    let folder = settings.out.unwrap_or_else(default_folder);
    fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create the folder {}", folder.display()))?;
    let (mut engine, mut failed) = (Engine::new(&folder, settings.pace, settings.driver)?, false);
    for benchmark in &selection.chosen {
        let obstacle = benchmark
            .runtime
            .unprofilable(&benchmark.case.needs)
            .map(String::from);
        if let Some(reason) = benchmark.refusal().or(obstacle) {
            tell(format_args!("{} is not profiled: {reason}", benchmark.id));
            continue;
        }
        let outcome = engine.group(&benchmark.case.workload, |group| {
            one(benchmark, selection, group)
        });
        interrupt::check()?;
        match outcome {
            Err(error) if error.is::<Refused>() => return Err(error),
            Err(error) => {
                tell(format_args!(
                    "{} failed: {}",
                    benchmark.id,
                    plain(&format!("{error:#}"))
                ));
                failed = true;
            }
            Ok(()) => {}
        }
    }
    Ok(failed)
}

/// Without the twin, whose samples would be mixed in.
fn one(benchmark: &Benchmark, selection: &Selection, group: &mut Group) -> Result<()> {
    let mut pair = Pair::new(benchmark, None, selection.runtimes.scratch.path())?;
    pair.calibrate()?;
    group.sample(benchmark, &mut pair)?;
    pair.finish()?;
    print(format_args!(
        "Flamegraph: {}",
        WRITTEN.take().context("no profile was taken")??.display()
    ))
}

#[derive(Default)]
pub struct Flamegraphs(Option<pprof::Result<ProfilerGuard<'static>>>);

impl Profiler for Flamegraphs {
    fn start_profiling(&mut self, _: &str, _: &Path) {
        // That of a benchmark which failed may still be running.
        self.0 = None;
        self.0 = Some(ProfilerGuard::new(SAMPLES_A_SECOND));
    }

    fn stop_profiling(&mut self, id: &str, folder: &Path) {
        WRITTEN.set(self.0.take().map(|guard| write(guard?, id, folder)));
    }
}

fn write(guard: ProfilerGuard, id: &str, folder: &Path) -> Result<PathBuf> {
    let samples = guard.report().build_unresolved()?.data;
    drop(guard);
    let mut names = HashMap::new();
    let mut lines = Vec::new();
    for (stack, count) in samples {
        let frames = stack.frames.iter().rev().map(|frame| frame.ip() as usize);
        let frames: Vec<String> = frames
            .flat_map(|address| {
                names
                    .entry(address)
                    .or_insert_with(|| functions_at(address))
                    .clone()
            })
            .collect();
        lines.extend(timed_part(&frames).map(|part| format!("{};{} {count}", id, part.join(";"))));
    }
    ensure!(!lines.is_empty(), "no sample fell in the timed work");
    let mut options = flamegraph::Options::default();
    options.title = id.into();
    options.subtitle = id
        .contains(crate::catalog::BUILT)
        .then(|| "Simulated: these are not hardware costs".into());
    let path = folder.join("flamegraph.svg");
    let file = fs::create_dir_all(folder)
        .and_then(|()| File::create(&path))
        .with_context(|| format!("cannot write {}", path.display()))?;
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), file)?;
    Ok(path)
}

/// The names at a return address, the outermost first.
fn functions_at(address: usize) -> Vec<String> {
    let mut names: Vec<_> = unwinding::function_at(address.saturating_sub(1))
        .into_iter()
        .collect();
    if names.is_empty() {
        backtrace::resolve(address as *mut _, |symbol| {
            names.extend(symbol.name().map(|name| format!("{name:#}")))
        });
    }
    names
        .iter()
        .rev()
        .map(|name| name.replace(';', ","))
        .collect()
}

/// The frames between the clock's start and the profiler's own. A stack that could not be followed to
/// its root, as happens in assembly, is kept as it is; any other without the clock is set-up.
fn timed_part(frames: &[String]) -> Option<Vec<&str>> {
    let end = frames
        .iter()
        .position(|name| name.contains("perf_signal_handler") || name == "__restore_rt")
        .unwrap_or(frames.len());
    let frames = frames[..end].iter().map(String::as_str);
    let whole = frames.clone().any(|name| {
        name.starts_with("sgx_bench_harness::") || name.starts_with("sgx_bench::run::")
    });
    let part: Vec<_> = match frames.clone().position(|name| name.starts_with(TIMED)) {
        Some(clock) => frames.skip(clock + 1).collect(),
        None if whole => return None,
        None => ["[partial stack]"].into_iter().chain(frames).collect(),
    };
    Some(part).filter(|part| !part.is_empty())
}
