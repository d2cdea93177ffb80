//! Noticing that the kernel gave the measuring thread's CPU to something else.

use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::resource::{Usage, UsageWho, getrusage};
use nix::time::ClockId;
use nix::unistd::Pid;

use sgx_bench_runtimes::Block;

/// The share of a block that may be lost before it counts as disturbed.
pub const TOLERATED: f64 = 0.02;
/// The most that one preemption is taken to cost, where the work also sleeps.
const LONGEST_WAIT: Duration = Duration::from_millis(20);

fn switches_and_cpu_time() -> Result<(Usage, Duration)> {
    let usage = getrusage(UsageWho::RUSAGE_THREAD)?;
    Ok((usage, ClockId::CLOCK_THREAD_CPUTIME_ID.now()?.into()))
}

/// Runs a block, and marks it if the thread was preempted and lost time. Time that the work itself
/// spends asleep, as in paging, marks nothing.
pub fn watch(work: impl FnOnce() -> Result<Block>) -> Result<Block> {
    let (before, start) = (switches_and_cpu_time()?, Instant::now());
    let mut block = work()?;
    let (elapsed, after) = (start.elapsed(), switches_and_cpu_time()?);
    let new = |count: fn(&Usage) -> i64| (count(&after.0) - count(&before.0)) as u32;
    let preemptions = new(Usage::involuntary_context_switches);
    let mut lost = elapsed.saturating_sub(after.1 - before.1);
    if preemptions == 0 || new(Usage::voluntary_context_switches) > 0 {
        lost = lost.min(LONGEST_WAIT * preemptions);
    }
    block.disturbed |= lost > elapsed.mul_f64(TOLERATED);
    Ok(block)
}

/// For work that this thread and another process do in turns on one CPU. It marks the block if neither
/// had the CPU for a tenth of it. Less may be lost in switching between the two.
pub fn watch_with(companion: Pid, work: impl FnOnce() -> Result<Block>) -> Result<Block> {
    let clocks = [
        ClockId::CLOCK_THREAD_CPUTIME_ID,
        ClockId::pid_cpu_clock_id(companion)?,
    ];
    let used = || {
        clocks
            .iter()
            .map(|clock| clock.now().map(Duration::from))
            .sum::<nix::Result<Duration>>()
    };
    let (before, start) = (used()?, Instant::now());
    let mut block = work()?;
    let lost = start.elapsed().saturating_sub(used()? - before);
    block.disturbed |= lost > block.elapsed / 10;
    Ok(block)
}
