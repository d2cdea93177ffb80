//! Where a workload runs. A runtime opens an instance, an instance prepares a job, and a job is timed.

mod calls;
mod choice;
pub mod enclave;
mod native;
mod switchless;
mod timing;
pub mod worker;

use std::time::Duration;

use anyhow::{Result, anyhow};
use nix::unistd::Pid;
use sgx_bench_record::RuntimeInfo;
use sgx_bench_worker::System;
use sgx_bench_workloads::{Answer, Task};

pub use choice::{Choice, Runtimes};
pub use timing::{Block, Counts, timed};

pub const NATIVE: &str = "native";
pub const NATIVE_WORKER: &str = "native-worker";

/// What is to be run.
#[derive(Clone, Debug)]
pub enum Work {
    /// One of the shared workloads.
    Task(Task),
    /// A call across the boundary, which the host itself drives.
    Call(Call),
}

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Empty,
    BufferIn {
        bytes: usize,
    },
    /// `offset` is that of the host's buffer from a page boundary.
    BufferOut {
        bytes: usize,
        offset: usize,
    },
    /// From the host to a thread that waits inside.
    SwitchlessIn,
    /// From inside to a thread that waits in the host.
    SwitchlessOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Heap {
    /// Room for this many bytes of the workload's own.
    Holding(u64),
    /// This size, all committed, because creating it is what is measured.
    Exactly(u64),
}

/// What an instance must offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Needs {
    pub heap: Heap,
    /// How many threads run jobs at once.
    pub threads: u32,
    /// The image with the large static buffer.
    pub static_buffer: bool,
    pub emulated_epc_bytes: Option<u64>,
    /// A worker that is started for this instance, in place of the one that all share.
    pub own_process: bool,
}

impl Default for Needs {
    fn default() -> Self {
        Self {
            heap: Heap::Holding(0),
            threads: 1,
            static_buffer: false,
            emulated_epc_bytes: None,
            own_process: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    InProcess,
    Worker,
}

pub trait Runtime {
    /// As it stands in ids.
    fn name(&self) -> &str;

    fn place(&self) -> Place;

    /// Does the slow set-up that listing does not need. An error is a missing prerequisite.
    fn start(&self) -> Result<RuntimeInfo>;

    /// Why it cannot run this, if it cannot.
    fn refusal(&self, work: &Work, needs: &Needs) -> Option<String>;

    /// What a reader of this work's figure must know of the runtime.
    fn note(&self, _work: &Work) -> Option<String> {
        None
    }

    /// Why a profile of this process would not show the work, if it would not.
    fn unprofilable(&self, work: &Work) -> Option<&'static str>;

    /// Does what must come before an `open` and is no part of its cost, such as signing.
    fn stage(&self, _needs: &Needs) -> Result<()> {
        Ok(())
    }

    fn open(&self, needs: &Needs) -> Result<Box<dyn Instance>>;
}

/// It is closed when it and its jobs have been dropped.
pub trait Instance {
    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>>;

    /// The process that the host started for it, if it is a worker.
    fn process_id(&self) -> Option<Pid> {
        None
    }

    /// Asks the process that runs its jobs to lock all its memory.
    fn lock_memory(&self) -> Result<()> {
        System::lock_memory().map_err(from_workload)
    }
}

pub trait Job: Send {
    /// Makes `calls` calls into the runtime, each of `operations` operations.
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block>;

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

fn from_workload(error: sgx_bench_workloads::Error) -> anyhow::Error {
    anyhow!(error.0)
}

/// Whether the task forks.
pub fn forks(task: &Task) -> bool {
    task.name == "spawn" && task.arguments[0] != sgx_bench_workloads::Spawn::Posix as u64
}

/// Times each of `count` calls of one operation.
fn single_calls(job: &mut dyn Job, count: u64, times: &mut Vec<Duration>) -> Result<u64> {
    for _ in 0..count {
        times.push(job.run(1, 1)?.elapsed);
    }
    Ok(count)
}
