//! What native work loses when speculative store bypass is disabled, as it is inside an enclave.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use libc::{PR_SPEC_DISABLE, PR_SPEC_ENABLE, PR_SPEC_PRCTL, PR_SPEC_STORE_BYPASS, c_ulong};
use nix::errno::Errno;
use nix::unistd::gettid;
use sgx_bench_process::status;
use sgx_bench_runtimes::Block;

use crate::timings::{Step, Timings};

/// Reads or sets the calling thread's state. A thread that it starts inherits that.
fn control(option: libc::c_int, state: u32) -> nix::Result<u32> {
    let (feature, unused) = (PR_SPEC_STORE_BYPASS as c_ulong, 0 as c_ulong);
    // SAFETY: these two options take only numbers, and change no memory.
    let result = unsafe { libc::prctl(option, feature, c_ulong::from(state), unused, unused) };
    Errno::result(result).map(|state| state as u32)
}

/// Whether this process runs without the bypass, as under some seccomp filters or by the kernel's command
/// line. Such a filter may also forbid asking with `prctl`.
pub fn is_disabled() -> bool {
    status::field(gettid(), "Speculation_Store_Bypass").is_some_and(|state| says_disabled(&state))
}

fn says_disabled(state: &str) -> bool {
    state.ends_with("mitigated")
}

/// Why the ratio cannot be measured in this process, if it cannot.
pub fn obstacle() -> Option<String> {
    match control(libc::PR_GET_SPECULATION_CTRL, 0) {
        _ if is_disabled() => {
            Some("it is already disabled for this process, so every time includes its cost".into())
        }
        Ok(state) if state == PR_SPEC_PRCTL | PR_SPEC_ENABLE => {
            let refused = control(libc::PR_SET_SPECULATION_CTRL, PR_SPEC_ENABLE).err();
            refused.map(|error| format!("the kernel refuses to change it ({error})"))
        }
        Ok(0) => Some("the kernel reports that this CPU does not speculate past stores".into()),
        Ok(_) => Some("the kernel or the CPU offers no control of it".into()),
        Err(error) => Some(format!("the kernel refuses to report it ({error})")),
    }
}

/// The time of a block without the bypass over its time with it, from ABBA groups.
pub(crate) fn ratio(
    time: Duration,
    slow: bool,
    mut block: impl FnMut() -> Result<Block>,
) -> Result<Option<f64>> {
    if obstacle().is_some() {
        return Ok(None);
    }
    let set = |state| {
        control(libc::PR_SET_SPECULATION_CTRL, state)
            .context("cannot control speculative store bypass")
    };
    let (mut timings, start) = (Timings::default(), Instant::now());
    let mut order = [0, 1];
    loop {
        order.reverse();
        if timings.between_groups() {
            fastrand::shuffle(&mut order);
        }
        let mut step = Step::default();
        for side in order {
            set([PR_SPEC_DISABLE, PR_SPEC_ENABLE][side])?;
            let block = block();
            set(PR_SPEC_ENABLE)?;
            let block = block?;
            step.times_ns[side] = block.elapsed.as_nanos() as f64;
            step.disturbed[side] = block.disturbed;
        }
        timings.push(step);
        if timings.may_end(start.elapsed(), time, slow) {
            // Slow work is seldom left wholly undisturbed, and loses only a small share.
            return Ok(timings.ratio().filter(|_| slow || !timings.preempted()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_the_kernels_ways_to_disable_it_is_known() {
        let disabled = [
            "thread force mitigated",
            "thread mitigated",
            "globally mitigated",
        ];
        let others = [
            "thread vulnerable",
            "vulnerable",
            "not vulnerable",
            "unknown",
        ];
        assert_eq!(
            (disabled.map(says_disabled), others.map(says_disabled)),
            ([true; 3], [false; 4])
        );
    }

    #[test]
    fn the_slow_side_runs_with_the_bypass_disabled_and_a_disabled_bypass_gives_no_ratio() {
        let block = || {
            let elapsed = Duration::from_micros(if is_disabled() { 30 } else { 10 });
            Ok(Block {
                elapsed,
                ..Block::default()
            })
        };
        if obstacle().is_none() {
            assert_eq!(ratio(Duration::ZERO, false, block).unwrap(), Some(3.0));
            assert!(!is_disabled());
            control(libc::PR_SET_SPECULATION_CTRL, PR_SPEC_DISABLE).unwrap();
            assert!(obstacle().unwrap().contains("already disabled"));
        }
        assert_eq!(ratio(Duration::ZERO, false, block).unwrap(), None);
    }
}
