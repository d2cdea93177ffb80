//! Work that writes to a pipe, and where the pipe's reader runs.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use nix::unistd::Pid;
pub use sgx_bench_outside::pipe::{PipeReader, Reading};
use sgx_bench_process::cpus;
use sgx_bench_process::realtime::{self, Policy};
use sgx_bench_workloads::Task;
use sgx_bench_workloads::pipe::Pipe;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone)]
pub struct Piped {
    pub(crate) reading: Reading,
    pub(crate) placement: Placement,
    task: Arc<dyn Fn(Pipe) -> Task + Send + Sync>,
}

impl Piped {
    /// `task` is called once the reader has started.
    pub fn new(
        reading: Reading,
        placement: Placement,
        task: impl Fn(Pipe) -> Task + Send + Sync + 'static,
    ) -> Self {
        Self {
            reading,
            placement,
            task: Arc::new(task),
        }
    }

    pub(crate) fn task(&self, pipe: Pipe) -> Task {
        (self.task)(pipe)
    }

    /// Starts a reader for the runtimes in this process, which share it. A worker starts its own.
    pub fn connect(&self, programs: &Path) -> Result<(PipeReader, Task)> {
        let (reader, pipe) =
            PipeReader::start(programs, self.reading).context("cannot start the pipe's reader")?;
        self.placement
            .apply(Pid::from_raw(reader.process_id() as i32))?;
        Ok((reader, self.task(pipe)))
    }
}
