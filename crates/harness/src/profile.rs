//! Flamegraphs, by pprof, of the timed work alone.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use pprof::{ProfilerGuard, flamegraph};
use sgx_bench_runtimes::Place;
use sgx_bench_simulator::unwinding;

use crate::pair::Pair;
use crate::sample::Sample;

/// A prime, so that samples do not fall in step with the work.
const SAMPLES_A_SECOND: i32 = 997;
/// The function inside which everything that is measured runs.
const TIMED: &str = "sgx_bench_runtimes::timing::timed";

/// Profiles a pair that has only one side, as a baseline's samples would be mixed in. Returns the SVG.
pub fn flamegraph(
    open: impl FnOnce() -> Result<Pair>,
    id: &str,
    place: Place,
    time: Duration,
) -> Result<(Sample, String)> {
    unwinding::enable();
    let mut pair = open()?;
    pair.warm_up(Duration::ZERO)?;
    let guard = ProfilerGuard::new(SAMPLES_A_SECOND)?;
    sgx_bench_runtimes::shield_profiler()?;
    pair.run_for(time)?;
    let svg = draw(guard, id, place)?;
    Ok((pair.finish()?, svg))
}

fn draw(guard: ProfilerGuard, id: &str, place: Place) -> Result<String> {
    let root = id.replace(';', ",").replace(char::is_control, " ");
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
        lines.extend(timed_part(&frames).map(|part| format!("{root};{} {count}", part.join(";"))));
    }
    ensure!(!lines.is_empty(), "no sample fell in the timed work");
    let mut options = flamegraph::Options::default();
    options.title = root;
    // No profiler sees into a hardware enclave.
    options.subtitle =
        (place != Place::Native).then(|| "Simulated: these are not hardware costs".into());
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
    Ok(String::from_utf8(svg)?)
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
