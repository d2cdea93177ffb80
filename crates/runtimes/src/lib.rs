//! Internal to sgx-bench: the places where a workload runs. A runtime opens an instance, an instance
//! prepares a job, and a job is timed.

mod assets;
mod callee;
mod calls;
pub mod channel;
mod choice;
pub mod enclave;
#[allow(unsafe_code)]
mod fault_handler;
pub mod guest;
mod native;
pub mod pipe;
mod reaper;
mod runtime;
mod scratch;
mod switchless;
mod timing;
mod work;
pub mod worker;

pub use assets::{Assets, Backend, Programs};
pub use callee::Callee;
pub use choice::{Choice, Runtimes};
pub use fault_handler::shield_profiler;
pub use pipe::Companion;
pub use runtime::{Instance, Job, NATIVE, NATIVE_WORKER, Place, Runtime};
pub use scratch::Scratch;
pub use timing::{Block, Counts, timed};
pub use work::{Call, Capabilities, Heap, Linked, Needs, Work};
