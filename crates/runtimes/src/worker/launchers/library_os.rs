//! What Gramine and Occlum have in common: two modes, an enclave of limited size, and three programs.

use std::path::Path;

use anyhow::{Context, Result};
use sgx_bench_guest::native::FILE_PREFIX;
use sgx_bench_machine::doctor;
use sgx_bench_outside::programs::{HELPER, MINIMAL, WORKER};
use sgx_bench_record::RuntimeKind;

use super::launcher::Missing;
use super::options::Options;
use crate::work::Needs;

/// The least power of two that holds the default sweep of page touch.
const DEFAULT_SIZE_BYTES: u64 = 512 << 20;
/// For the library OS, the programs, their stacks and their heaps.
const RESERVED_BYTES: u64 = 128 << 20;
/// The note on a call to the host.
pub const PLAIN_CALL: &str =
    "Under a library OS this is a plain function call, which leaves no enclave.";
/// The note on a first touch without EDMM.
pub const NO_FAULT: &str = "The enclave's pages were added when it was created, so it takes no \
     fault here. The baseline takes one for each page.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Simulated,
    Hardware,
}

impl Mode {
    pub fn kind(self) -> RuntimeKind {
        match self {
            Self::Simulated => RuntimeKind::Simulated,
            Self::Hardware => RuntimeKind::Hardware,
        }
    }
}

/// Fails unless the machine can load an enclave, and passes these further checks of the doctor's.
pub fn require_hardware(further: &[&str], options: &Options) -> Result<(), Missing> {
    let mut needed = vec!["sgx1", "epc", "device", "device-mount"];
    needed.extend(further);
    needed.extend(options.libos_edmm.then_some("sgx2"));
    let diagnosis = doctor::examine(None).map_err(|error| Missing {
        cause: format!("{error:#}"),
        remedy: "Run `sgx-bench doctor`.".into(),
    })?;
    let mut checks = diagnosis.checks.into_iter();
    match checks.find(|check| !check.ok && needed.contains(&check.name.as_str())) {
        Some(check) => Err(Missing {
            cause: format!("it needs SGX hardware ({}: {})", check.name, check.detail),
            remedy: check.remedy.unwrap_or_default(),
        }),
        None => Ok(()),
    }
}

/// Whether the worker's start is a part of the figure. Latency and a user's code also get a worker each.
pub fn times_start(needs: &Needs) -> bool {
    needs.own_process && needs.sleep.is_zero() && needs.linked.is_none()
}

/// The size that the user has chosen, or else one that has room for the user's code.
pub fn size_bytes(options: &Options) -> u64 {
    let needed = options.room.heap_bytes + options.room.stack_bytes + RESERVED_BYTES;
    let fitted = needed.next_power_of_two().max(DEFAULT_SIZE_BYTES);
    options.libos_size.unwrap_or(fitted)
}

/// Why an enclave of this size cannot hold the task, if it cannot.
pub fn too_large(needs: &Needs, size_bytes: u64) -> Option<String> {
    let needed_bytes = needs.bytes() + RESERVED_BYTES;
    (needed_bytes > size_bytes).then(|| {
        format!(
            "it does not fit an enclave of {} MiB: use --libos-size {}MiB",
            size_bytes >> 20,
            needed_bytes.next_power_of_two() >> 20
        )
    })
}

/// Copies a worker, and the two programs that lie beside it, into a folder.
pub fn copy_programs(worker: &Path, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (source, name) in [
        (worker.to_owned(), WORKER),
        (worker.with_file_name(HELPER), HELPER),
        (worker.with_file_name(MINIMAL), MINIMAL),
    ] {
        std::fs::copy(&source, folder.join(name))
            .with_context(|| format!("cannot copy {}", source.display()))?;
    }
    for entry in worker.with_file_name("").read_dir()? {
        let (source, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if name.to_string_lossy().starts_with(FILE_PREFIX) {
            std::fs::copy(&source, folder.join(name))
                .with_context(|| format!("cannot copy {}", source.display()))?;
        }
    }
    Ok(())
}
