//! Flamegraphs, by pprof, of the timed work alone.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pprof::{ProfilerGuard, flamegraph};
use sgx_bench_runtimes::NATIVE;
use sgx_bench_simulator::unwinding;

use crate::benchmark::Benchmark;
use crate::pair::Pair;

/// A prime, so that samples do not fall in step with the work.
const SAMPLES_A_SECOND: i32 = 997;
/// The function inside which everything that is measured runs.
const TIMED: &str = "sgx_bench_runtimes::timing::timed";

/// Profiles a benchmark without its baseline, whose samples would be mixed in. `home` is Criterion's.
pub fn flamegraph(
    benchmark: &Benchmark,
    programs: &Path,
    time: Duration,
    home: &Path,
) -> Result<PathBuf> {
    unwinding::enable();
    let mut pair = Pair::new(benchmark, None, programs)?;
    pair.calibrate()?;
    let guard = ProfilerGuard::new(SAMPLES_A_SECOND)?;
    pair.run_for(time)?;
    let path = write(
        guard,
        benchmark,
        &benchmark.criterion_folder(home).join("profile"),
    )?;
    pair.finish().map(|_| path)
}

fn write(guard: ProfilerGuard, benchmark: &Benchmark, folder: &Path) -> Result<PathBuf> {
    let id = &benchmark.id;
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
    // No profiler sees into a hardware enclave.
    options.subtitle = (benchmark.runtime.name() != NATIVE)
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
    let whole = frames
        .clone()
        .any(|name| name.starts_with("sgx_bench_harness::"));
    let part: Vec<_> = match frames.clone().position(|name| name.starts_with(TIMED)) {
        Some(clock) => frames.skip(clock + 1).collect(),
        None if whole => return None,
        None => ["[partial stack]"].into_iter().chain(frames).collect(),
    };
    Some(part).filter(|part| !part.is_empty())
}
