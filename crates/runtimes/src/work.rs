//! What is to be run, and what it needs of a runtime.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sgx_bench_boundary::STATIC_BUFFER_BYTES;
use sgx_bench_workloads::Task;
use sgx_bench_workloads::pipe::Pipe;

use crate::guest::GuestWork;
use crate::pipe::Piped;

/// What is to be run.
#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    /// One of the shared workloads.
    Task(#[serde(with = "TaskFields")] Task),
    /// A call across the boundary, which the host itself drives.
    Call(Call),
    /// A workload that writes to another process.
    Piped(Piped),
    /// A user's benchmark.
    Guest(GuestWork),
}

/// The workloads' crate has no serde.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Task")]
struct TaskFields {
    name: String,
    arguments: [u64; 4],
}

impl Work {
    /// Whether each operation is an ECALL, however the operations are grouped.
    pub fn is_one_ecall(&self) -> bool {
        matches!(
            self,
            Self::Call(Call::Empty | Call::BufferIn { .. } | Call::BufferOut { .. })
        )
    }

    /// The name under which an image or a worker lists it.
    pub fn task_name(&self) -> Option<String> {
        match self {
            Self::Task(task) => Some(task.name.clone()),
            Self::Piped(piped) => Some(piped.task(Pipe::default()).name),
            Self::Guest(work) => Some(work.task().name),
            Self::Call(_) => None,
        }
    }
}

impl<T: Into<Task>> From<T> for Work {
    fn from(task: T) -> Self {
        Self::Task(task.into())
    }
}

impl From<Call> for Work {
    fn from(call: Call) -> Self {
        Self::Call(call)
    }
}

impl From<Piped> for Work {
    fn from(piped: Piped) -> Self {
        Self::Piped(piped)
    }
}

/// What work uses of its surroundings. A runtime refuses work, and adds notes to it, by these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Capabilities(u32);

bitflags::bitflags! {
    impl Capabilities: u32 {
        const FORK = 1;
        /// Starting a child process, by any means.
        const CHILD_PROCESS = 1 << 1;
        const PIPE = 1 << 2;
        /// A system call that does nothing.
        const SYSTEM_CALL = 1 << 3;
        /// A call that only leaves the runtime and comes back.
        const HOST_CALL = 1 << 4;
        const RANDOM_NUMBERS = 1 << 5;
        /// Memory that nothing has touched, so that a first touch may fault.
        const UNTOUCHED_PAGES = 1 << 6;
        const SEALING = 1 << 7;
        /// Creating or verifying the reports of local attestation.
        const REPORTS = 1 << 8;
        /// A mutex whose waiters sleep, which in an enclave takes OCALLs.
        const SLEEPING_MUTEX = 1 << 9;
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Heap {
    /// Room for this many bytes of the workload's own.
    Holding(u64),
    /// This size, all committed, because creating it is what is measured.
    Exactly(u64),
}

/// The guest in an instance, and the limits of its enclave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Linked {
    pub program: u32,
    pub heap_bytes: u64,
    /// More of the heap, for address space that the guest reserves and hardly uses.
    pub reserved_bytes: u64,
    pub stack_bytes: u64,
}

/// What an instance must offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Needs {
    pub capabilities: Capabilities,
    pub heap: Heap,
    /// How many threads run jobs at once.
    pub threads: u32,
    /// The image with the large static buffer.
    pub static_buffer: bool,
    /// The image of a user's own code, in place of the suite's.
    pub linked: Option<Linked>,
    /// The longest that an operation is meant to sleep.
    pub sleep: Duration,
    pub emulated_epc_bytes: Option<u64>,
    /// A worker that is started for this instance, in place of the one that all share.
    pub own_process: bool,
}

impl Default for Needs {
    fn default() -> Self {
        Self {
            capabilities: Capabilities::empty(),
            sleep: Duration::ZERO,
            heap: Heap::Holding(0),
            threads: 1,
            static_buffer: false,
            linked: None,
            emulated_epc_bytes: None,
            own_process: false,
        }
    }
}

impl Needs {
    /// The memory that an instance must have for the work.
    pub fn bytes(&self) -> u64 {
        let (Heap::Holding(heap) | Heap::Exactly(heap)) = self.heap;
        let linked = self
            .linked
            .map_or(0, |linked| linked.heap_bytes + linked.stack_bytes);
        heap + linked + STATIC_BUFFER_BYTES as u64 * u64::from(self.static_buffer)
    }

    /// Whether the work uses any of these.
    pub fn uses(&self, capabilities: Capabilities) -> bool {
        self.capabilities.intersects(capabilities)
    }
}
