//! What this build can measure: the families, and the images and programs that `build.rs` made.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use sgx_bench_harness::{Filter, Scope, Selection, Stage};
use sgx_bench_runtimes::{Assets, Backend, Programs};
use sgx_bench_user_code::link::Parts;

use crate::{benches, cpu_features};

/// The name of the enclave runtime that this build holds.
pub const BUILT: &str = env!("SGX_BENCH_RUNTIME");

macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

/// An ELF file can be read in place only if it is aligned.
#[repr(C, align(8))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

static IMAGE: &Aligned<[u8]> = &Aligned(*built!("standard.so"));

pub static ASSETS: LazyLock<Assets> = LazyLock::new(|| Assets {
    backend: (Backend::ALL
        .into_iter()
        .find(|backend| backend.name() == BUILT))
    .expect("build.rs names a backend"),
    sdk_root: env!("SGX_BENCH_SDK"),
    sdk_version: Some(env!("SGX_BENCH_SDK_VERSION")).filter(|version| !version.is_empty()),
    key_given: env!("SGX_BENCH_KEY_GIVEN") == "true",
    image: &IMAGE.0,
    static_buffer_image: [built!("lifecycle.head"), built!("lifecycle.tail")],
    simulator_loader: built!("loader.so"),
    programs: Programs {
        helper: built!("sgx-bench-helper"),
        minimal: built!("sgx-bench-minimal"),
        worker: built!("sgx-bench-worker"),
        module: built!("sgx-bench-module.wasm"),
        #[cfg(feature = "wamr")]
        wamr: Some(built!("sgx-bench-wamr")),
        #[cfg(not(feature = "wamr"))]
        wamr: None,
    },
    workloads: [sgx_bench_workloads::ALL, benches::BASELINES]
        .concat()
        .leak(),
    initialise: || {
        sgx_bench_workloads::crypto::openssl::initialise().map_err(|error| anyhow!(error.0))
    },
    cpu_features: cpu_features::of_this_cpu,
});

/// What this build links with a user's own code.
pub static GUEST_PARTS: Parts = Parts {
    enclave: built!("guest-enclave.o"),
    builtin: built!("guest-builtin.o"),
};

pub fn select(scope: &Scope, filter: &Filter) -> Result<Selection> {
    Stage::new(&ASSETS, scope)?.select(filter, |suite| suite.add_families(benches::FAMILIES))
}
