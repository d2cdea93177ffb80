//! What a build hands to the runtimes: its images, its programs and its native workloads.

use std::path::Path;

use anyhow::{Context, Result};
use sgx_bench_boundary::CpuFeatures;
use sgx_bench_machine::Sdk;
use sgx_bench_workloads::List;

/// The enclave runtime. A build holds one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Builtin,
    IntelSimulator,
    Hardware,
}

impl Backend {
    pub const ALL: [Self; 3] = [Self::Builtin, Self::IntelSimulator, Self::Hardware];

    /// As it stands in ids.
    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin => "sim-builtin",
            Self::IntelSimulator => "sim-intel",
            Self::Hardware => "hw",
        }
    }
}

/// The files of the programs that a run starts.
#[derive(Clone, Copy, Default)]
pub struct Programs {
    pub helper: &'static [u8],
    pub minimal: &'static [u8],
    pub worker: &'static [u8],
    /// The WebAssembly module.
    pub module: &'static [u8],
    pub wamr: Option<&'static [u8]>,
}

#[derive(Clone, Copy)]
pub struct Assets {
    pub backend: Backend,
    /// The folder of the SDK that the images were linked with, or nothing.
    pub sdk_root: &'static str,
    pub sdk_version: Option<&'static str>,
    /// Whether the build signed the image with the user's key.
    pub key_given: bool,
    /// The enclave image. It must be aligned to 8 bytes, so that it can be read in place.
    pub image: &'static [u8],
    /// What stands before and after the buffer in the image with the large static buffer.
    pub static_buffer_image: [&'static [u8]; 2],
    /// The library that loads Intel's simulator.
    pub simulator_loader: &'static [u8],
    pub programs: Programs,
    /// The workloads of the native runtime.
    pub workloads: &'static [&'static List],
    /// Called before any of those is prepared.
    pub initialise: fn() -> Result<()>,
    /// The CPU's features as the native libraries see them.
    pub cpu_features: fn() -> CpuFeatures,
}

impl Assets {
    pub fn sdk(&self) -> Result<Sdk> {
        Sdk::at(Path::new(self.sdk_root)).context(
            "this sgx-bench needs the SDK that it was built with: put it back, or build again",
        )
    }
}
