//! Work that writes to a pipe, and where the pipe's reader runs.

use std::path::Path;

use anyhow::{Context, Result};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use sgx_bench_outside::pipe::{PipeReader, Reading};
use sgx_bench_process::cpus;
use sgx_bench_process::realtime::{self, Policy};
use sgx_bench_workloads::Task;
use sgx_bench_workloads::pipe::Pipe;

use crate::runtime::Place;
use crate::work::Work;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placement {
    /// On another core, where each write may have to wake it.
    OtherCpu,
    /// On the writer's CPU under `SCHED_BATCH` at nice 19, so that it runs only when the writer waits.
    WritersCpu,
}

impl Placement {
    /// Places one of the reader's threads.
    pub(crate) fn apply(self, thread: Pid) -> Result<()> {
        match self {
            Self::OtherCpu => cpus::set_affinity(thread, &[cpus::partner()]),
            Self::WritersCpu => {
                cpus::set_affinity(thread, &[cpus::home()])?;
                // At the writer's own priority, a busy machine's scheduler switches to it after most writes.
                realtime::schedule(thread, Policy::Batch, 0)
                    .and_then(|()| realtime::lower_to_nicest(thread))
                    .context("cannot run the pipe's reader under SCHED_BATCH")
            }
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Piped {
    /// The bytes that an operation writes. Without them, it writes a word and reads its echo.
    pub bytes: Option<u64>,
    pub placement: Placement,
}

impl Piped {
    pub(crate) fn reading(&self) -> Reading {
        self.bytes.map_or(Reading::Echo, Reading::Messages)
    }

    pub(crate) fn task(&self, pipe: Pipe) -> Task {
        self.bytes
            .map_or(pipe.round_trip(), |bytes| pipe.write(bytes))
    }
}

/// A process that does a part of some work, for all the runtimes in this process: a pipe's reader.
pub struct Companion {
    reader: PipeReader,
    task: Task,
}

impl Companion {
    /// If the work needs one. A worker starts its own, as the runtime's pipes are what is measured.
    pub fn start(work: &Work, place: Place, programs: &Path) -> Result<Option<Self>> {
        let (Work::Piped(piped), Place::Native | Place::Enclave) = (work, place) else {
            return Ok(None);
        };
        let (reader, pipe) = PipeReader::start(programs, piped.reading())
            .context("cannot start the pipe's reader")?;
        let task = piped.task(pipe);
        let companion = Self { reader, task };
        piped.placement.apply(companion.process_id())?;
        Ok(Some(companion))
    }

    /// What to prepare in place of the work that it was started for.
    pub fn work(&self) -> Work {
        self.task.clone().into()
    }

    pub fn process_id(&self) -> Pid {
        Pid::from_raw(self.reader.process_id() as i32)
    }

    /// Checks that it has done its part of so many operations.
    pub fn finish(&mut self, operations: u64) -> Result<()> {
        Ok(self.reader.finish(operations)?)
    }
}
