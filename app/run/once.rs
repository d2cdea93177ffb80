//! Running each benchmark once without a record: to test it, or to profile it.

use std::time::Duration;

use anyhow::Result;
use sgx_bench_harness::Selection;
use sgx_bench_harness::rounds::{Action, Executor, Reply, Request, RoundProcess};
use sgx_bench_process::streams::{print, tell};
use sgx_bench_text::plain;

use super::setup;

/// Returns whether any benchmark failed.
pub fn each(
    selection: &Selection,
    action: Action,
    measuring: Duration,
    timeout: Duration,
) -> Result<bool> {
    setup::record(selection, true)?;
    let (mut process, mut failed) = (
        RoundProcess::new(selection.runtimes.scratch.path(), timeout),
        false,
    );
    for benchmark in &selection.chosen {
        let id = &benchmark.id;
        let request = Request {
            id: id.clone(),
            action: action.clone(),
            warm_up: Duration::ZERO,
            measuring,
        };
        match process.ask(&request)? {
            Reply::Failed(reason) => {
                tell(format_args!("{id} failed: {reason}"));
                failed = true;
            }
            Reply::Skipped(reason) => print(format_args!("{id}: skipped: {}", plain(&reason)))?,
            Reply::Profiled(path) => print(format_args!(
                "Flamegraph: {}",
                plain(&path.to_string_lossy())
            ))?,
            _ => print(format_args!("{id}: ok"))?,
        }
    }
    process.end_round();
    Ok(failed)
}
