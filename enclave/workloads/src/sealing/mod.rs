//! Sealing and reports. Each side lists these workloads with an implementation of its own: an enclave
//! with the SDK's functions, and native code with plain AES-GCM.

mod services;
#[cfg(feature = "ring")]
mod software;
#[cfg(all(test, feature = "ring"))]
mod tests;
mod workloads;

pub use services::{Report, Reporter, Sealer};
#[cfg(feature = "ring")]
pub use software::{PlainGcm, Software};
pub use workloads::*;
