//! Everything that the doctor learns from the machine, as plain data.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::device::Device;
use crate::cpuid::Cpu;
use crate::facts::Facts;
use crate::prerequisites::{check_builtin_cpu, check_temp_folder};
use crate::psw::Psw;
use crate::sdk::Sdk;

#[derive(Clone, Debug)]
pub(crate) struct Survey {
    pub(super) cpu: Cpu,
    pub(super) device: Option<Device>,
    pub(super) sdk: SdkState,
    pub(super) psw: Psw,
    pub(super) facts: Facts,
    /// Why this machine's own CPU cannot run sim-builtin, if it cannot.
    pub(super) builtin_obstacle: Option<String>,
    pub(super) temp_folder: Result<PathBuf, String>,
}

#[derive(Clone, Debug)]
pub(super) enum SdkState {
    Found {
        root: PathBuf,
        version: Option<String>,
        has_simulator: bool,
    },
    /// `SGX_SDK` names something else, for this reason.
    Misnamed(String),
    Absent,
}

impl Survey {
    pub(crate) fn collect(cpu: Cpu, sdk: Result<Option<Sdk>>) -> Survey {
        Survey {
            builtin_obstacle: check_builtin_cpu(&Cpu::this_one())
                .err()
                .map(|cause| cause.to_string()),
            temp_folder: check_temp_folder().map_err(|cause| cause.to_string()),
            device: Device::find(Path::new("/")),
            psw: Psw::find(sdk.as_ref().ok().and_then(Option::as_ref)),
            sdk: match sdk {
                Ok(Some(sdk)) => SdkState::Found {
                    root: sdk.root().to_owned(),
                    version: sdk.version(),
                    has_simulator: sdk.lib_dir().join("libsgx_urts_sim.so").is_file(),
                },
                Ok(None) => SdkState::Absent,
                Err(error) => SdkState::Misnamed(error.to_string()),
            },
            facts: Facts {
                virtual_machine: cpu.hypervisor,
                ..Facts::collect()
            },
            cpu,
        }
    }
}
