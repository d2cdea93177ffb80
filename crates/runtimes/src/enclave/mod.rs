//! The enclave runtimes: `sim-builtin`, `sim-intel` and `hw`. A build holds one of them.

mod events;
#[allow(unsafe_code)]
mod handle;
mod images;
mod job;
mod notes;
#[allow(unsafe_code)]
pub(crate) mod ocalls;
mod runtime;
pub(crate) mod status;
#[allow(unsafe_code)]
mod urts;

pub use handle::Handle;
pub use job::EnclaveInstance;
pub use runtime::Enclaves;
