//! What every runtime offers.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, anyhow};
use nix::unistd::Pid;
use serde_json::Value;
use sgx_bench_outside::System;
use sgx_bench_record::RuntimeInfo;
use sgx_bench_workloads::Answer;

use crate::timing::Block;
use crate::work::{Needs, Work};

pub const NATIVE: &str = "native";
pub const NATIVE_WORKER: &str = "native-worker";

/// Where a runtime runs its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the measuring process.
    Native,
    /// In an enclave of the measuring process.
    Enclave,
    /// In another process.
    Worker,
}

pub trait Runtime {
    /// As it stands in ids.
    fn name(&self) -> &str;

    fn place(&self) -> Place;

    /// Whether other runtimes are compared with it.
    fn is_baseline(&self) -> bool {
        false
    }

    /// Does the slow set-up that listing does not need. An error is a missing prerequisite.
    fn start(&self) -> Result<RuntimeInfo>;

    /// The part of [`Runtime::start`] that a run does once for all its rounds, such as packaging. It
    /// leaves nothing running.
    fn package(&self) -> Result<RuntimeInfo> {
        self.start()
    }

    /// The settings that differ from those of [`Runtime::start`] for work with these needs.
    fn settings(&self, _needs: &Needs) -> Result<BTreeMap<String, Value>> {
        Ok(BTreeMap::new())
    }

    /// Why it cannot run this, if it cannot.
    fn refusal(&self, work: &Work, needs: &Needs) -> Option<String>;

    /// What a reader of the figure of such work must know of the runtime.
    fn note(&self, _needs: &Needs) -> Option<String> {
        None
    }

    /// Why a profile of this process would not show the work, if it would not.
    fn unprofilable(&self, needs: &Needs) -> Option<&'static str>;

    /// Does what must come before an `open` and is no part of its cost, such as signing.
    fn stage(&self, _needs: &Needs) -> Result<()> {
        Ok(())
    }

    fn open(&self, needs: &Needs) -> Result<Box<dyn Instance>>;

    /// Fails if an instance that was dropped has not closed by itself, so that its time means nothing.
    fn closed(&self) -> Result<()> {
        Ok(())
    }
}

/// It is closed when it and its jobs have been dropped.
pub trait Instance {
    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>>;

    /// The process that the host started for it, if it is a worker.
    fn process_id(&self) -> Option<Pid> {
        None
    }

    /// The memory in which a leak would show: an enclave's heap, or a process's resident memory.
    fn memory_in_use(&self) -> Result<Option<u64>> {
        Ok(sgx_bench_process::status::bytes(
            self.process_id().unwrap_or_else(Pid::this),
            "VmRSS",
        ))
    }

    /// Asks the process that runs its jobs to lock all its memory.
    fn lock_memory(&self) -> Result<()> {
        System::lock_memory().map_err(from_workload)
    }
}

pub trait Job: Send {
    /// Makes `calls` calls into the runtime, each of `operations` operations.
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block>;

    /// Passes a request to the workload in place of a number of operations. It is not timed or counted.
    fn run_untimed(&mut self, _request: u64) -> Result<()> {
        Err(anyhow!("this job takes only operations"))
    }

    fn answer(&mut self) -> Result<Answer>;

    /// Times operations that loop inside the runtime one by one. It returns how many it ran, which may
    /// be more than it timed, and 0 where the host cannot see single operations.
    fn laps(&mut self, _count: u64, _times: &mut Vec<Duration>) -> Result<u64> {
        Ok(0)
    }

    /// What a call costs that is no part of the work: the round trip to a worker.
    fn channel(&self) -> Option<Duration> {
        None
    }
}

pub(crate) fn from_workload(error: sgx_bench_workloads::Error) -> anyhow::Error {
    anyhow!(error.0)
}

/// Times each of `count` calls of one operation.
pub(crate) fn single_calls(
    job: &mut dyn Job,
    count: u64,
    times: &mut Vec<Duration>,
) -> Result<u64> {
    for _ in 0..count {
        times.push(job.run(1, 1)?.elapsed);
    }
    Ok(count)
}
