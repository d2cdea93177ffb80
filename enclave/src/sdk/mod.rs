//! The workloads that call the SDK: sealing, reports and its mutex. They are behind a feature, because
//! not every enclave links those functions.

mod counted;
#[cfg(feature = "image")]
mod mutex;
#[cfg(not(feature = "software-sdk"))]
mod services;

use sgx_bench_workloads::sealing::{self, report_create, report_verify, seal, unseal};
use sgx_bench_workloads::{List, Result};

pub use counted::executed;
use counted::Counted;

#[cfg(not(feature = "software-sdk"))]
fn services() -> Result<Counted<services::Services>> {
    services::Services::new().map(Counted)
}

#[cfg(feature = "software-sdk")]
fn services() -> Result<Counted<sealing::Software>> {
    Ok(Counted(sealing::Software::new(&crate::ocalls::Host)))
}

pub const WORKLOADS: &List = &[
    (sealing::SEAL, |[bytes, ..], _| seal(services()?, bytes)),
    (sealing::UNSEAL, |[bytes, ..], _| unseal(services()?, bytes)),
    (sealing::REPORT_CREATE, |_, _| report_create(services()?)),
    (sealing::REPORT_VERIFY, |_, _| report_verify(services()?)),
    // In someone else's enclave the mutex's OCALLs have indexes that the host does not serve.
    #[cfg(feature = "image")]
    (
        sgx_bench_workloads::locks::Waiting::Sleeping.workload(),
        |[threads, ..], _| mutex::SHARED.contend(threads),
    ),
];
