//! The ECALLs. A bridge has checked each `[in]` and `[out]` buffer and copied it into the enclave.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ffi::c_void;
use core::mem::{align_of, size_of};
use core::sync::atomic::{AtomicU64, Ordering};

use sgx_bench_boundary::{PROTOCOL_VERSION, SLOTS};
use sgx_bench_workloads::switchless::Mailbox;
use sgx_bench_workloads::{self as workloads, buffers, List, Result, Task, Workload};
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::ecall_support::{bytes, reporting};
use crate::ocalls::Host;
use crate::{cpu, trts};

#[cfg(feature = "guest")]
extern "Rust" {
    static SGX_BENCH_GUEST_WORKLOADS: &'static List;
}

/// The workloads that only an enclave has.
const ENCLAVE_WORKLOADS: &[&List] = &[
    #[cfg(feature = "probes")]
    crate::probes::WORKLOADS,
    #[cfg(feature = "sdk")]
    crate::sdk::WORKLOADS,
];

#[allow(clippy::let_and_return)]
fn lists() -> Vec<&'static List> {
    let lists = [workloads::ALL, ENCLAVE_WORKLOADS].concat();
    #[cfg(feature = "guest")]
    // SAFETY: the crate that turns this feature on defines the static.
    let lists = [&lists[..], &[unsafe { SGX_BENCH_GUEST_WORKLOADS }]].concat();
    lists
}

/// The running total of EGETKEY and EREPORT.
fn executed() -> u64 {
    #[cfg(feature = "sdk")]
    return crate::sdk::executed();
    #[cfg(not(feature = "sdk"))]
    0
}

type Prepared = Option<Box<dyn Workload>>;

/// Aligned, so that threads share no cache line.
#[repr(align(64))]
struct Slot(SpinMutex<Prepared>);

#[allow(clippy::declare_interior_mutable_const)]
const FREE: Slot = Slot(SpinMutex::new(None));
static PREPARED: [Slot; SLOTS] = [FREE; SLOTS];

static EMPTY_CALLS: AtomicU64 = AtomicU64::new(0);

fn lock(slot: u64) -> Result<SpinMutexGuard<'static, Prepared>> {
    let slot = PREPARED.get(slot as usize).ok_or("there is no such slot")?;
    Ok(slot
        .0
        .try_lock()
        .ok_or("another thread is using the slot")?)
}

fn with_workload<T>(slot: u64, call: impl FnOnce(&mut dyn Workload) -> Result<T>) -> Result<T> {
    call(
        lock(slot)?
            .as_deref_mut()
            .ok_or("no workload is prepared in the slot")?,
    )
}

/// Copies `content` if it fits, and returns its length either way.
fn hand_out(content: &[u8], room: &mut [u8]) -> u64 {
    if let Some(room) = room.get_mut(..content.len()) {
        room.copy_from_slice(content);
    }
    content.len() as u64
}

#[no_mangle]
pub extern "C" fn sgx_bench_version() -> u64 {
    PROTOCOL_VERSION
}

#[no_mangle]
pub unsafe extern "C" fn sgx_bench_workloads(_: u64, names: *mut u8, length: usize) -> u64 {
    let list = workloads::names(&lists()).collect::<Vec<_>>().join("\n");
    // SAFETY: it is the bridge's copy.
    hand_out(list.as_bytes(), unsafe { bytes(names, length) })
}

#[no_mangle]
pub unsafe extern "C" fn sgx_bench_prepare(slot: u64, task: *mut u8, length: usize) -> u64 {
    // SAFETY: it is the bridge's copy.
    let task = Task::from_bytes(unsafe { bytes(task, length) });
    reporting(|| {
        let task = task.ok_or("the task is malformed")?;
        if !cpu::known() {
            return Err("the CPU's features have not been handed in".into());
        }
        *lock(slot)? = Some(workloads::prepare(&lists(), &task, &Host)?);
        Ok(0)
    })
}

#[no_mangle]
pub extern "C" fn sgx_bench_run(slot: u64, operations: u64) -> u64 {
    reporting(|| {
        let before = executed();
        with_workload(slot, |workload| workload.run(operations))?;
        Ok(executed().wrapping_sub(before))
    })
}

#[no_mangle]
pub unsafe extern "C" fn sgx_bench_answer(slot: u64, answer: *mut u8, length: usize) -> u64 {
    // SAFETY: it is the bridge's copy.
    let room = unsafe { bytes(answer, length) };
    reporting(|| {
        Ok(hand_out(
            &with_workload(slot, |workload| workload.answer())?.to_bytes(),
            room,
        ))
    })
}

#[no_mangle]
pub extern "C" fn sgx_bench_release(slot: u64, _: u64) -> u64 {
    reporting(|| {
        *lock(slot)? = None;
        Ok(0)
    })
}

/// Counts without a locked instruction, so the count is exact for one calling thread.
#[no_mangle]
pub extern "C" fn sgx_bench_empty() {
    EMPTY_CALLS.store(EMPTY_CALLS.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
}

#[no_mangle]
pub extern "C" fn sgx_bench_empty_count() -> u64 {
    EMPTY_CALLS.load(Ordering::Relaxed)
}

#[no_mangle]
pub unsafe extern "C" fn sgx_bench_buffer_in(stamp: u64, data: *mut u8, length: usize) -> u64 {
    // SAFETY: it is the bridge's copy.
    buffers::consume(stamp, unsafe { bytes(data, length) })
}

#[no_mangle]
pub unsafe extern "C" fn sgx_bench_buffer_out(stamp: u64, data: *mut u8, length: usize) -> u64 {
    // SAFETY: it is the bridge's copy.
    buffers::produce(stamp, unsafe { bytes(data, length) });
    0
}

#[no_mangle]
pub unsafe extern "C" fn sgx_bench_switchless(
    calls: u64,
    mailbox: *mut c_void,
    length: usize,
) -> u64 {
    reporting(|| {
        let fits = length == size_of::<Mailbox>() && mailbox as usize % align_of::<Mailbox>() == 0;
        if !fits || !trts::is_outside(mailbox, length) {
            return Err("the mailbox is not an aligned cache line outside the enclave".into());
        }
        // SAFETY: it is aligned and no part of the enclave, and every bit pattern is a valid atomic.
        // An unmapped address crashes the enclave, as a hostile host always can.
        let mailbox = unsafe { &*mailbox.cast::<Mailbox>() };
        if calls == 0 {
            mailbox.serve()
        } else {
            mailbox.call(calls)
        }
    })
}
