//! Each thread's interval, CPU and priority, as cyclictest derives them from its options.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::time::ClockId;
use sgx_bench_process::cpus;
use sgx_bench_process::realtime::Policy;
use sgx_bench_process::streams::warn;

use super::flags::Flags;

const MAX_THREADS: usize = 1000;
const DEFAULT_DISTANCE_US: u64 = 500;
const HIGHEST_PRIORITY: i32 = 99;

#[derive(Clone, Copy, Debug)]
pub struct ThreadPlan {
    pub interval: Duration,
    /// Wake-ups are due when the clock, modulo the interval, has this value.
    pub phase_ns: Option<u64>,
    pub cpu: Option<usize>,
    pub policy: Policy,
    pub priority: i32,
}

impl Flags {
    pub(super) fn thread_plans(&self) -> Result<Vec<ThreadPlan>> {
        let list = self.affinity.as_deref().or(self.smp.then_some("all"));
        let pinned = list.map(usable_cpus).transpose()?;
        let count = match self.threads.unwrap_or(usize::from(!self.smp)) {
            0 => pinned.as_ref().map_or(cpus::allowed().len(), Vec::len),
            count @ ..=MAX_THREADS => count,
            _ => bail!("there can be at most {MAX_THREADS} threads"),
        };
        let mut distance = self.distance.unwrap_or(DEFAULT_DISTANCE_US);
        if self.histofall.or(self.histogram).is_some() {
            if self.distance > Some(0) {
                warn("-d is ignored, because all threads of a histogram have the same interval");
            }
            distance = 0;
        }
        let ((policy, highest), alignment) = (self.scheduling(count), self.alignment()?);
        let thread = |index: usize| {
            let priority = (highest - if self.priospread { index as i32 } else { 0 }).max(0);
            let interval = Duration::from_micros(self.interval + distance * index as u64);
            let first = alignment.map(|(origin, step)| origin + step * index as u32);
            let is_ordinary = priority == 0 && policy.is_real_time();
            ThreadPlan {
                interval,
                phase_ns: first.map(|time| (time.as_nanos() % interval.as_nanos()) as u64),
                cpu: pinned.as_ref().map(|cpus| cpus[index % cpus.len()]),
                policy: if is_ordinary { Policy::Other } else { policy },
                priority,
            }
        };
        Ok((0..count).map(thread).collect())
    }

    /// The time from which the first thread's schedule counts, and the step to each further thread's.
    fn alignment(&self) -> Result<Option<(Duration, Duration)>> {
        let Some(offset) = self.aligned.or(self.secaligned) else {
            return Ok(None);
        };
        if self.relative {
            warn("the alignment is ignored, because relative sleeps (-r) keep to no schedule");
            return Ok(None);
        }
        let clock = [ClockId::CLOCK_MONOTONIC, ClockId::CLOCK_REALTIME][usize::from(self.clock)];
        let (now, offset) = (Duration::from(clock.now()?), Duration::from_micros(offset));
        Ok(Some(match self.aligned {
            Some(_) => (now, offset),
            None => (Duration::from_secs(now.as_secs()) + offset, Duration::ZERO),
        }))
    }

    /// The policy and the highest priority. Where the two conflict, cyclictest's rules decide.
    fn scheduling(&self, threads: usize) -> (Policy, i32) {
        let wants_priority = self.priority > 0 || self.priospread;
        let policy = match self.policy {
            Some(policy) if policy.is_real_time() => policy,
            policy if !wants_priority => return (policy.unwrap_or(Policy::Other), 0),
            Some(policy) => {
                let name = policy.name();
                warn(format!("the policy {name} has no priorities: fifo is used"));
                Policy::Fifo
            }
            None => Policy::Fifo,
        };
        if self.priority > 0 {
            return (policy, self.priority);
        }
        let priority = (threads as i32 + 1).min(HIGHEST_PRIORITY);
        warn(format_args!("no priority was given, so {priority} is used"));
        (policy, priority)
    }
}

/// Reads a list in libnuma's syntax, and checks that this process may use each CPU. `!` inverts the
/// list, and `+` makes its numbers count within the CPUs that this process has.
pub fn usable_cpus(text: &str) -> Result<Vec<usize>> {
    let allowed = cpus::allowed();
    let list = text.strip_prefix('!').unwrap_or(text);
    let mut chosen = match list.strip_prefix('+') {
        _ if list == "all" => allowed.to_vec(),
        Some(positions) => cpus::parse_list(positions)?
            .into_iter()
            .map(|position| allowed.get(position).copied())
            .collect::<Option<_>>()
            .with_context(|| format!("{text:?} counts past the {} CPUs", allowed.len()))?,
        None => cpus::parse_list(list)?,
    };
    if text.starts_with('!') {
        let others = allowed.iter().filter(|cpu| !chosen.contains(cpu));
        chosen = others.copied().collect();
    }
    ensure!(!chosen.is_empty(), "{text:?} leaves no CPU");
    let tried = cpus::set_affinity(cpus::THIS_THREAD, &chosen);
    cpus::set_affinity(cpus::THIS_THREAD, allowed)?;
    tried.map(|()| chosen)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    #[command(disable_help_flag = true)]
    struct Line {
        #[command(flatten)]
        flags: Flags,
    }

    /// Each thread's interval in microseconds, policy and priority.
    fn threads(line: &str) -> Vec<(u128, Policy, i32)> {
        let flags = Line::parse_from(["latency"].into_iter().chain(line.split(' '))).flags;
        let threads = flags.thread_plans().unwrap().into_iter();
        threads
            .map(|thread| (thread.interval.as_micros(), thread.policy, thread.priority))
            .collect()
    }

    #[test]
    fn intervals_and_priorities_are_those_of_cyclictest() {
        use Policy::{Batch, Fifo, Other, Rr};
        assert_eq!(threads("-t2 -p5"), [(1000, Fifo, 5), (1500, Fifo, 5)]);
        assert_eq!(threads("-t 2 -i100 -d 7 -h 9"), [(100, Other, 0); 2]);
        assert_eq!(
            threads("--threads=3 -d0 -p 2 --priospread"),
            [(1000, Fifo, 2), (1000, Fifo, 1), (1000, Other, 0)]
        );
        assert_eq!(threads("--policy RR"), [(1000, Rr, 2)]);
        assert_eq!(threads("--policy=batch"), [(1000, Batch, 0)]);
        assert_eq!(threads("--policy normal -p 5"), [(1000, Fifo, 5)]);
        assert_eq!(threads("-a").len(), 1);
        assert_eq!(threads("-a -t").len(), cpus::allowed().len());
        assert_eq!(threads(&format!("-t -a{}", cpus::allowed()[0])).len(), 1);
        assert_eq!(usable_cpus("+0").unwrap(), cpus::allowed()[..1]);
    }
}
