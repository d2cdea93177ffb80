//! The enclave runtimes: `sim-builtin`, `sim-intel` and `hw`. A build holds one of them.

mod advice;
mod events;
#[allow(unsafe_code)]
mod fault_handler;
#[allow(unsafe_code)]
mod handle;
mod images;
mod job;
mod notes;
#[allow(unsafe_code)]
mod ocalls;
mod runtime;
mod status;
#[allow(unsafe_code)]
mod urts;

pub use handle::Handle;
pub use job::EnclaveInstance;
pub use runtime::Enclaves;
