//! The run's side of a round's process: starting it, asking it, and ending it.

use std::time::Duration;

use anyhow::{Context, Result};
use sgx_bench_process::{cpus, interrupt, myself};
use sgx_bench_record::Status;
use sgx_bench_runtimes::Runtimes;
use sgx_bench_runtimes::channel::{Channel, Peer};
use sgx_bench_workloads::PAGE_BYTES;

use super::protocol::{Action, FOLDER, Reply, Request, Stage};
use crate::benchmark::{Benchmark, check_answers};

const PEER: Peer = Peer {
    name: "its process",
    limit_option: "--timeout",
};
/// Hardware takes tens of microseconds to add a page to an enclave, and as long to page it back in.
const LIMIT_FOR_A_PAGE: Duration = Duration::from_micros(100);

/// Carries out the requests of a round.
pub trait Executor {
    /// `sides` is a benchmark, and what it is paired with. The answers in a report have been checked.
    ///
    /// An error ends the run. The failure of a benchmark is a reply.
    fn ask(&mut self, sides: &[&Benchmark], action: Action) -> Result<Reply>;

    /// The next request goes to a fresh process.
    fn end_round(&mut self);
}

/// Starts a process when it needs one, and leaves none behind.
pub struct RoundProcess<'a> {
    runtimes: &'a Runtimes,
    /// How long a request may take, beyond what its work is known to need.
    timeout: Duration,
    running: Option<Channel>,
}

impl<'a> RoundProcess<'a> {
    pub fn new(runtimes: &'a Runtimes, timeout: Duration) -> Self {
        Self {
            runtimes,
            timeout,
            running: None,
        }
    }

    fn start(&self) -> Result<Channel> {
        let mut command = myself::again()?;
        command.env(FOLDER, self.runtimes.scratch.path());
        Channel::open(&mut command, PEER, self.timeout, None)
    }

    fn request(&self, sides: &[&Benchmark], action: Action) -> Result<String> {
        let side = |side: &&Benchmark| (side.runtime.name().into(), side.case.trial.clone());
        let request = Request {
            stage: Stage {
                cpu: cpus::home(),
                runtimes: self.runtimes.choice.clone(),
            },
            id: sides[0].id.clone(),
            sides: sides.iter().map(side).collect(),
            action,
        };
        Ok(serde_json::to_string(&request)? + "\n")
    }
}

/// The time that does not count against the limit: what the request may need if nothing hangs.
fn allowance(sides: &[&Benchmark], action: Action) -> Duration {
    let needs = &sides[0].case.trial.needs;
    // The limits of a user's code mean nothing natively.
    let counts = needs.linked.is_none() || !sides[0].runtime.is_baseline();
    let pages = needs.bytes() / PAGE_BYTES as u64 * u64::from(counts);
    let memory = LIMIT_FOR_A_PAGE.saturating_mul(pages.try_into().unwrap_or(u32::MAX));
    let allowance = action
        .plan()
        .length(sides)
        .saturating_mul(4)
        .saturating_add(memory);
    Duration::from_secs(allowance.as_secs())
}

impl Drop for RoundProcess<'_> {
    fn drop(&mut self) {
        self.end_round();
    }
}

impl Executor for RoundProcess<'_> {
    fn ask(&mut self, sides: &[&Benchmark], action: Action) -> Result<Reply> {
        interrupt::check()?;
        match sides.iter().find_map(|side| side.obstacle()) {
            Some((Status::Failed, reason)) => return Ok(Reply::Failed(reason)),
            Some((_, reason)) => return Ok(Reply::Skipped(reason)),
            None => {}
        }
        let request = self.request(sides, action)?;
        let running = self.running.take().map_or_else(|| self.start(), Ok);
        let channel = self
            .running
            .insert(running.context("cannot start the process of a round")?);
        // What another benchmark printed must not be shown with the failure of this one.
        channel.forget_output();
        let decode = |line: &[u8]| serde_json::from_slice(line).ok();
        let reply = channel.ask(&request, allowance(sides, action), decode);
        interrupt::check()?;
        let reply = reply.and_then(|mut reply| {
            if let Reply::Done(report) = &mut reply {
                check_answers(sides, &mut report.sample)?;
            }
            Ok(reply)
        });
        let reply = reply.unwrap_or_else(|error| Reply::Failed(format!("{error:#}")));
        // A failure may have left the process in any state.
        if matches!(reply, Reply::Failed(_)) || sides[0].case.trial.footprint.spoils_process {
            self.end_round();
        }
        Ok(reply)
    }

    /// Lets the process close its workers and enclaves in good order.
    fn end_round(&mut self) {
        if let Some(mut channel) = self.running.take() {
            let _ = channel.close();
        }
    }
}
