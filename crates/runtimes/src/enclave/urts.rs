//! The untrusted runtime's C interface. The host links no SGX library, so that it always starts: it
//! defines what `sgx_urts` calls, and forwards to `sim-builtin` or to Intel's library, opened here.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow};
use libloading::Library;
use sgx_types::{sgx_enclave_id_t, sgx_status_t};

use super::status;
use crate::assets::Backend;
use crate::fault_handler::{self, Ecall};
use crate::scratch::Scratch;
use sgx_bench_simulator::{Blueprint, Enclave};

type Create = unsafe extern "C" fn(
    *const c_char,
    c_int,
    *mut c_void,
    *mut c_int,
    *mut sgx_enclave_id_t,
    *mut c_void,
) -> u32;
type Destroy = unsafe extern "C" fn(sgx_enclave_id_t) -> u32;
/// The host's half of an OCALL of the SDK's mutex. It only looks its argument up among the threads.
pub type EventCall = extern "C" fn(u64) -> c_int;

struct Intel {
    simulated: bool,
    create: Create,
    destroy: Destroy,
    ecall: Ecall,
    events: [EventCall; 2],
}

static INTEL: OnceLock<Intel> = OnceLock::new();
/// What `sim-builtin` has in place of signed files.
static BLUEPRINTS: Mutex<BTreeMap<PathBuf, Blueprint>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Why creation failed. `sgx_urts` would take the status for an enum that may lack it.
    static FAILURE: RefCell<Option<anyhow::Error>> = const { RefCell::new(None) };
}

/// Makes the interface ready. It may be called any number of times.
pub fn load(scratch: &Scratch) -> Result<()> {
    // Before the PSW installs its handlers, which pass on what they cannot handle.
    let backend = scratch.assets.backend;
    fault_handler::install()?;
    if backend == Backend::IntelSimulator {
        fault_handler::expect_intel_simulator();
    }
    if backend == Backend::Builtin || INTEL.get().is_some() {
        return Ok(());
    }
    let sdk = scratch.assets.sdk()?;
    let path = if backend == Backend::Hardware {
        sgx_bench_machine::require_hardware(&sdk)?;
        sgx_bench_machine::psw_urts(Some(&sdk))?
    } else {
        scratch.write("loader.so", &[scratch.assets.simulator_loader])?
    };
    // SAFETY: it is Intel's library, whose functions have these signatures. It is never closed.
    let intel = unsafe {
        let library = Box::leak(Box::new(
            Library::new(&path).context("cannot open Intel's SGX library")?,
        ));
        Intel {
            simulated: backend == Backend::IntelSimulator,
            create: *library.get(b"sgx_create_enclave")?,
            destroy: *library.get(b"sgx_destroy_enclave")?,
            ecall: *library.get(b"sgx_ecall")?,
            events: [
                *library.get(b"sgx_thread_wait_untrusted_event_ocall")?,
                *library.get(b"sgx_thread_set_untrusted_event_ocall")?,
            ],
        }
    };
    INTEL.get_or_init(|| intel);
    Ok(())
}

/// Lets `sim-builtin` create enclaves from this path.
pub fn offer(path: &Path, blueprint: Blueprint) {
    BLUEPRINTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .insert(path.into(), blueprint);
}

pub fn take_failure() -> anyhow::Error {
    FAILURE
        .take()
        .unwrap_or_else(|| anyhow!("the image's path is not valid"))
}

/// Intel's functions that wait for a thread's event and that set it.
pub fn events() -> Option<[EventCall; 2]> {
    INTEL.get().map(|intel| intel.events)
}

/// `sgx_ecall`.
pub fn ecall() -> Ecall {
    INTEL.get().map_or(builtin_ecall, |intel| intel.ecall)
}

/// The simulator's enclave behind an id. The id is its address.
///
/// # Safety
/// The id came from `sgx_create_enclave`, and is not destroyed during `'a`.
pub unsafe fn builtin<'a>(id: sgx_enclave_id_t) -> Option<&'a Enclave> {
    // SAFETY: the caller's promise.
    INTEL
        .get()
        .is_none()
        .then(|| unsafe { &*(id as *const Enclave) })
}

unsafe extern "C" fn builtin_ecall(
    id: sgx_enclave_id_t,
    index: c_int,
    table: *const c_void,
    frame: *mut c_void,
) -> u32 {
    // SAFETY: the callers of `sgx_ecall` pass a live id, an OCALL table and a valid frame.
    unsafe { (*(id as *const Enclave)).ecall(index as usize, table, frame) }
}

fn create_builtin(path: &Path) -> Result<sgx_enclave_id_t> {
    let blueprint = BLUEPRINTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .get(path)
        .cloned();
    let blueprint = blueprint.context("no runtime is loaded for this image")?;
    Ok(Box::into_raw(Box::new(Enclave::create(&blueprint)?)) as sgx_enclave_id_t)
}

/// Intel's simulator installs signal handlers as it starts its first enclave. They do not survive a fault
/// inside, so the fault handler takes the signals back before any ECALL.
fn keeping_fault_handler(intel: &Intel, create: impl FnOnce() -> u32) -> u32 {
    static TAKEN_BACK: Mutex<bool> = Mutex::new(false);
    let mut taken_back = TAKEN_BACK.lock().unwrap_or_else(PoisonError::into_inner);
    let status = create();
    if intel.simulated && !*taken_back {
        *taken_back = fault_handler::take_signals().is_ok() && status == status::SUCCESS;
    }
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sgx_create_enclave(
    path: *const c_char,
    debug: c_int,
    token: *mut c_void,
    token_updated: *mut c_int,
    id: *mut sgx_enclave_id_t,
    attributes: *mut c_void,
) -> sgx_status_t {
    // SAFETY: `sgx_urts` passes a C string and valid pointers.
    let outcome = unsafe {
        match INTEL.get() {
            Some(intel) => {
                match keeping_fault_handler(intel, || {
                    (intel.create)(path, debug, token, token_updated, id, attributes)
                }) {
                    status::SUCCESS => Ok(()),
                    other => Err(anyhow!(status::describe(other))),
                }
            }
            None => create_builtin(OsStr::from_bytes(CStr::from_ptr(path).to_bytes()).as_ref())
                .map(|new| *id = new),
        }
    };
    let status = if outcome.is_ok() {
        sgx_status_t::SGX_SUCCESS
    } else {
        sgx_status_t::SGX_ERROR_UNEXPECTED
    };
    FAILURE.set(outcome.err());
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sgx_destroy_enclave(id: sgx_enclave_id_t) -> sgx_status_t {
    // SAFETY: `sgx_urts` passes, once, an id from `sgx_create_enclave` that no thread is using.
    unsafe {
        match INTEL.get() {
            Some(intel) if (intel.destroy)(id) != status::SUCCESS => {
                return sgx_status_t::SGX_ERROR_UNEXPECTED;
            }
            Some(_) => {}
            None => drop(Box::from_raw(id as *mut Enclave)),
        }
    }
    sgx_status_t::SGX_SUCCESS
}
