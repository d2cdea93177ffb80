//! A loaded enclave: its address range, its threads, and the ways in and out.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use sgx_bench_boundary::builtin::{THREAD_BYTES, Thread, Transition, region_bytes};
use sgx_bench_link::Limits;
use sgx_bench_outside::{Access, Mapping};
use sgx_bench_workloads::PAGE_BYTES;
use sgx_types::sgx_status_t;

use crate::image::Image;
use crate::paging::Pager;
use crate::residency::Residency;
use crate::transition;
use crate::unwinding::{self, Registration};

/// What stands for a signed image: the image, and the limits that `sgx_sign` would write into it.
#[derive(Clone)]
pub struct Blueprint {
    pub image: Arc<Image>,
    pub limits: Limits,
    /// How much of the heap's end gets memory only when it is used.
    pub reserved_bytes: u64,
    /// How much of the enclave may be in memory at once.
    pub emulated_epc_bytes: Option<u64>,
}

/// Whether a thread is in use. Aligned, so that threads share no cache line.
#[derive(Default)]
#[repr(align(128))]
struct Busy(AtomicBool);

/// In order of address: the image, a guard page, the heap, and a guarded region for each thread.
pub struct Enclave {
    // Before the memory, so that it is dropped first.
    _unwinding: Option<Registration>,
    memory: Mapping,
    image: Arc<Image>,
    heap: Range<usize>,
    first_region: usize,
    region_bytes: usize,
    threads: Vec<Busy>,
    pager: Option<Pager>,
    refused_bytes: AtomicUsize,
}

thread_local! {
    /// The enclave thread that this one used last, which is most likely free and in its cache.
    static LAST_USED: Cell<usize> = const { Cell::new(0) };
}

impl Enclave {
    /// Commits every page, as hardware without EDMM does.
    pub fn create(blueprint: &Blueprint) -> Result<Self> {
        transition::prepare()?;
        let Blueprint {
            image,
            limits,
            reserved_bytes,
            emulated_epc_bytes,
        } = blueprint;
        let (heap_bytes, stack_bytes) = (limits.heap_bytes as usize, limits.stack_bytes as usize);
        ensure!(
            stack_bytes % PAGE_BYTES == 0,
            "the stack is not a whole number of pages"
        );
        let region_bytes = region_bytes(stack_bytes);
        // The pager copies pages that it assumes nothing else to be using.
        let threads = if emulated_epc_bytes.is_some() {
            1
        } else {
            limits.threads as usize
        };
        let heap_start = image.size_bytes() + PAGE_BYTES;
        let heap = heap_start..heap_start + heap_bytes.next_multiple_of(PAGE_BYTES);
        let bytes = heap.end + (threads + 1) * region_bytes;
        let memory = Mapping::sparse(bytes, Access::None)
            .context("cannot reserve the enclave's addresses")?;
        let base = memory.start() as usize;
        let first_region = (base + heap.end).next_multiple_of(region_bytes) - base;

        let tops = (1..=threads).map(|count| first_region + count * region_bytes - THREAD_BYTES);
        let reserved = heap.end - *reserved_bytes as usize..heap.end;
        let mut parts = image.segments.clone();
        parts.push((heap.start..reserved.start, Access::ReadWrite));
        parts.extend(
            tops.clone()
                .map(|top| (top - stack_bytes..top, Access::ReadWrite)),
        );
        // A profiler's signal needs the stack and the unwind tables at any moment.
        let (paged, fixed): (Vec<_>, Vec<_>) = parts.into_iter().partition(|(range, access)| {
            let is_data = *access == Access::ReadWrite && range.start < heap.end;
            emulated_epc_bytes.is_some() && (is_data || !unwinding::is_enabled())
        });
        memory.protect(heap.clone(), Access::ReadWrite)?;
        for (range, access) in fixed {
            memory
                .commit(range.clone())
                .context("cannot commit the enclave's memory")?;
            load(&memory, &range, base, image);
            memory.protect(range, access)?;
        }
        let pager = emulated_epc_bytes.map(|epc_bytes| {
            let pager = Pager::new(
                &memory,
                paged.clone(),
                reserved,
                epc_bytes,
                Residency::for_size(epc_bytes)?,
            )?;
            paged
                .iter()
                .for_each(|(range, _)| load(pager.store(), range, base, image));
            anyhow::Ok(pager)
        });
        let pager = pager.transpose()?;
        for top in tops {
            memory
                .commit(top..top + PAGE_BYTES)
                .context("cannot commit a thread's page")?;
            let thread = Thread {
                enclave_start: base,
                enclave_end: base + bytes,
                heap_start: base + heap.start,
                heap_bytes: heap.len(),
                region_bytes,
                outside_top: 0,
                outside_taken: 0,
                leave,
                ocall_table: std::ptr::null(),
                refused_bytes: 0,
                errno: 0,
            };
            // SAFETY: the page at `top` was just committed, and a `Thread` fits in it.
            unsafe { memory.start().add(top).cast::<Thread>().write(thread) };
        }
        Ok(Self {
            // SAFETY: the image is loaded at `base`, and the field is dropped before the memory.
            _unwinding: unsafe {
                Registration::if_wanted(base, &image.unwind_tables, &image.symbols)
            },
            memory,
            image: image.clone(),
            heap,
            first_region,
            region_bytes,
            threads: (0..threads).map(|_| Busy::default()).collect(),
            pager,
            refused_bytes: AtomicUsize::new(0),
        })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.memory.addresses()
    }

    /// `sgx_ecall`. A fault inside raises a signal, from which the caller must recover. This function
    /// holds nothing that needs dropping, so that its frame can be abandoned.
    ///
    /// # Safety
    /// `ocall_table` is a count followed by that many OCALL bridges, and the frame's buffers are valid.
    pub unsafe fn ecall(
        &self,
        index: usize,
        ocall_table: *const c_void,
        frame: *mut c_void,
    ) -> u32 {
        let take = |&slot: &usize| {
            self.threads
                .get(slot)
                .is_some_and(|busy| !busy.0.swap(true, Ordering::Acquire))
        };
        let Some(slot) = Some(LAST_USED.get())
            .filter(take)
            .or_else(|| (0..self.threads.len()).find(take))
        else {
            return sgx_status_t::SGX_ERROR_OUT_OF_TCS as u32;
        };
        LAST_USED.set(slot);
        let thread = self.thread(slot);
        // SAFETY: the slot is ours, so its `Thread` and the stack below it are too. The image's entry
        // point is a `Transition`.
        let status = unsafe {
            (*thread).ocall_table = ocall_table;
            let entry = std::mem::transmute::<*mut u8, Transition>(
                self.memory.start().add(self.image.entry),
            );
            let status = transition::cross(
                thread,
                index,
                frame,
                entry,
                thread as usize,
                &raw mut (*thread).outside_top,
            );
            if (*thread).refused_bytes != 0 {
                self.refused_bytes.store(
                    std::mem::take(&mut (*thread).refused_bytes),
                    Ordering::Relaxed,
                );
            }
            status
        };
        self.threads[slot].0.store(false, Ordering::Release);
        status
    }

    fn thread(&self, slot: usize) -> *mut Thread {
        self.memory
            .start()
            .wrapping_add(self.first_region + (slot + 1) * self.region_bytes - THREAD_BYTES)
            .cast()
    }

    /// Brings the page of a faulting address into the emulated EPC. False when the fault is a real one.
    pub fn page_in(&self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.addresses().start);
        self.pager
            .as_ref()
            .is_some_and(|pager| pager.page_in(&self.memory, offset))
    }

    /// Says in words what the instruction at `instruction` did wrong, given the address that faulted.
    pub fn explain_fault(&self, instruction: usize, address: usize) -> String {
        let offset = instruction.wrapping_sub(self.addresses().start);
        let function = self
            .image
            .function_at(offset)
            .unwrap_or("an unknown function");
        let regions = self.first_region..self.first_region + self.threads.len() * self.region_bytes;
        if let Some(name) = self.image.trap_at(offset) {
            format!(
                "{} in {function} is illegal in an enclave",
                name.to_uppercase()
            )
        } else if regions.contains(&address.wrapping_sub(self.addresses().start)) {
            format!("the stack overflowed in {function}")
        } else {
            format!("in {function}, at address {address:#x}")
        }
    }

    /// Says so if the heap has refused an allocation. `crashed` is this thread's last ECALL.
    pub fn explain_heap(&self, crashed: bool) -> Option<String> {
        let slot = Some(LAST_USED.get()).filter(|&slot| crashed && slot < self.threads.len());
        // SAFETY: a crashed ECALL keeps its slot for good, so nothing writes to that `Thread`.
        let unreported = slot.map_or(0, |slot| unsafe { (*self.thread(slot)).refused_bytes });
        let bytes = self
            .refused_bytes
            .swap(0, Ordering::Relaxed)
            .max(unreported);
        (bytes != 0).then(|| format!("its heap of {} bytes is exhausted", self.heap.len()))
    }
}

/// Writes what the image has in these pages to `target`, as it must be for the address `base`.
fn load(target: &Mapping, pages: &Range<usize>, base: usize, image: &Image) {
    let content = image
        .bytes
        .get(pages.start..pages.end.min(image.bytes.len()))
        .unwrap_or_default();
    // SAFETY: the callers have made the pages writable there.
    unsafe {
        target
            .start()
            .add(pages.start)
            .copy_from_nonoverlapping(content.as_ptr(), content.len());
        for &(place, address) in image
            .relocations
            .iter()
            .filter(|(place, _)| pages.contains(place))
        {
            target
                .start()
                .add(place)
                .cast::<usize>()
                .write_unaligned(base.wrapping_add(address));
        }
    }
}

/// `sgx_ocall`: back to the host's stack, below what `sgx_ocalloc` has taken.
unsafe extern "C" fn leave(thread: *mut Thread, index: usize, frame: *mut c_void) -> u32 {
    // SAFETY: the host's stack is free below that point until the ECALL returns.
    unsafe {
        transition::cross(
            thread,
            index,
            frame,
            dispatch,
            (*thread).outside_top - (*thread).outside_taken,
            &mut 0,
        )
    }
}

unsafe extern "C" fn dispatch(thread: *mut Thread, index: usize, frame: *mut c_void) -> u32 {
    // SAFETY: `ecall` was promised a count followed by that many bridges.
    unsafe {
        let table = (*thread).ocall_table.cast::<usize>();
        if index >= *table {
            return sgx_status_t::SGX_ERROR_INVALID_FUNCTION as u32;
        }
        (*table
            .add(1 + index)
            .cast::<unsafe extern "C" fn(*mut c_void) -> u32>())(frame)
    }
}
