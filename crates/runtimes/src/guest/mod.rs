//! Running a user's benchmark, which is a part of a guest, in each kind of runtime.

mod crash;
mod enclave;
#[allow(unsafe_code)]
mod native;
mod staged;

use serde::{Deserialize, Serialize};
use sgx_bench_guest::native::Launch;
use sgx_bench_workloads::Task;

pub use crash::{Guarded, Stacks};
pub(crate) use enclave::InEnclave;
pub(crate) use native::InProcess;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GuestWork {
    /// The words of a [`Launch`].
    pub launch: [u64; 4],
    /// The operations in one ECALL. Without it, all stay inside.
    pub batch: Option<u64>,
    /// What each ECALL copies in and out.
    pub input_bytes: u64,
    pub output_bytes: u64,
    /// For how many operations an untimed set-up is made at once. It is a multiple of the batch.
    pub staged: Option<u64>,
}

impl GuestWork {
    fn launch(&self) -> Launch {
        Launch::from_words(self.launch)
    }

    /// For a worker.
    pub(crate) fn task(&self) -> Task {
        Task::new(sgx_bench_guest::WORKLOAD, &self.launch)
    }
}
