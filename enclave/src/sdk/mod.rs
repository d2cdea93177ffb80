//! The workloads that call the SDK: sealing, reports and its mutex. They are behind a feature, because
//! not every enclave links those functions.

mod counted;
#[cfg(feature = "image")]
mod mutex;
#[cfg(not(feature = "software-sdk"))]
mod services;

use sgx_bench_workloads::sealing::{report_create, report_verify, seal, unseal};
use sgx_bench_workloads::{List, Result};

pub use counted::executed;
use counted::Counted;

#[cfg(not(feature = "software-sdk"))]
fn services() -> Result<Counted<services::Services>> {
    services::Services::new().map(Counted)
}

#[cfg(feature = "software-sdk")]
fn services() -> Result<Counted<sgx_bench_workloads::sealing::Software>> {
    let software = sgx_bench_workloads::sealing::Software::new(&crate::ocalls::Host);
    Ok(Counted(software))
}

pub const WORKLOADS: &List = &[
    ("seal", |[bytes, ..], _| seal(services()?, bytes)),
    ("unseal", |[bytes, ..], _| unseal(services()?, bytes)),
    ("report_create", |_, _| report_create(services()?)),
    ("report_verify", |_, _| report_verify(services()?)),
    // In someone else's enclave the mutex's OCALLs have indexes that the host does not serve.
    #[cfg(feature = "image")]
    (sgx_bench_workloads::locks::SLEEPING, |_, _| {
        mutex::SHARED.contend()
    }),
];
