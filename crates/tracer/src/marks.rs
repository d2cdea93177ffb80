//! Observes only the part of a run that the traced process marks.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sgx_bench_record::program::{Activity, NativeTimes};

use crate::observer::Phase;
use crate::run::{Run, Streams, times};
use crate::system::{mark, usage_of_this_process};

/// Numbers that no system call has.
pub const BEGIN: u64 = 0x5b00;
pub const END: u64 = 0x5b01;

/// Does the work between the marks that [`observe_marked`] looks for, and times all threads meanwhile.
/// The times mean something only in a process that is not traced.
pub fn between_marks<T>(work: impl FnOnce() -> T) -> (T, NativeTimes) {
    let (before, start) = (usage_of_this_process(), Instant::now());
    mark(BEGIN);
    let value = work();
    mark(END);
    let (elapsed, mut usage) = (start.elapsed(), usage_of_this_process());
    for (time, earlier) in [
        (&mut usage.ru_utime, before.ru_utime),
        (&mut usage.ru_stime, before.ru_stime),
    ] {
        time.tv_sec -= earlier.tv_sec;
        time.tv_usec -= earlier.tv_usec;
    }
    usage.ru_minflt -= before.ru_minflt;
    (value, times(elapsed, &usage))
}

/// Traces a command that calls [`between_marks`], and returns what it did between them. Its standard
/// error is kept for the message if it fails.
///
/// No call counts as raw: how a benchmark is linked says nothing of the program that it stands for.
pub fn observe_marked(command: Command, limit: Duration) -> Result<Activity> {
    let mut run = Run::start(
        "the benchmark",
        command,
        Streams::default(),
        Some(Phase::StartUp),
    )?;
    run.finish(limit, |_| Ok(()))?;
    let mut activity = run.observer().context("the tracer failed")?.finish();
    for resource in &mut activity.resources {
        resource.calls.retain(|calls| !calls.in_start_up);
        resource.calls.iter_mut().for_each(|calls| calls.raw = 0);
    }
    activity
        .resources
        .retain(|resource| !resource.calls.is_empty());
    Ok(activity)
}
