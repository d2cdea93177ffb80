//! An emulated EPC. Only so many pages of the heap are in memory. To make room the oldest is encrypted
//! into a store and unmapped, and a touch of it faults, verifies and decrypts it.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, Tag, UnboundKey};
use ring::rand::{SystemRandom, generate};
use sgx_bench_system::{Access, Mapping};
use sgx_bench_workloads::PAGE_BYTES;

/// One instruction may need several pages at once.
const LEAST_EPC_BYTES: u64 = 64 << 10;
/// The mappings that the rest of the process may need.
const SPARE_MAPPINGS: u64 = 2000;

thread_local! {
    static FAULTS: Cell<u64> = const { Cell::new(0) };
}

/// How many faults the calling thread has taken.
#[inline]
pub fn faults() -> u64 {
    FAULTS.get()
}

/// Refuses a size that cannot be emulated. Each page in memory may split a mapping in two, and the
/// kernel limits how many a process has.
pub fn check_epc_size(bytes: u64) -> Result<()> {
    let limit = std::fs::read_to_string("/proc/sys/vm/max_map_count")
        .ok()
        .and_then(|text| text.trim().parse().ok());
    check_size_against(bytes, limit.unwrap_or(65_530))
}

fn check_size_against(bytes: u64, most_mappings: u64) -> Result<()> {
    let most_bytes = most_mappings.saturating_sub(SPARE_MAPPINGS) / 2 * PAGE_BYTES as u64;
    ensure!(
        bytes >= LEAST_EPC_BYTES && bytes.is_multiple_of(4 * PAGE_BYTES as u64),
        "an emulated EPC must be a multiple of 16 KiB, and 64 KiB or more"
    );
    ensure!(
        bytes <= most_bytes,
        "an emulated EPC can be at most {} MiB here: choose a smaller one, or raise vm.max_map_count",
        most_bytes >> 20
    );
    Ok(())
}

#[derive(Clone, Copy)]
enum Page {
    Untouched,
    Resident,
    Evicted { version: u64, tag: Tag },
}

struct State {
    pages: Vec<Page>,
    /// The resident pages, oldest first. It never grows, as a signal handler must not allocate.
    resident: VecDeque<usize>,
    evictions: u64,
}

pub struct Pager {
    heap: Range<usize>,
    capacity: usize,
    store: Mapping,
    key: LessSafeKey,
    /// Enclave code never holds this lock, so the handler of its fault may take it.
    state: Mutex<State>,
}

fn nonce(version: u64) -> Nonce {
    Nonce::assume_unique_for_key(sgx_bench_workloads::crypto::nonce(version))
}

impl Pager {
    /// `heap` is a range of the enclave's memory that nothing may access yet. It serves one thread.
    pub fn new(heap: Range<usize>, epc_bytes: u64) -> Result<Self> {
        check_epc_size(epc_bytes)?;
        let store = Mapping::new(heap.len(), Access::None)
            .context("cannot map the store of evicted pages")?;
        store
            .commit(0..heap.len())
            .context("cannot commit the store of evicted pages")?;
        let key = generate::<[u8; 16]>(&SystemRandom::new())
            .and_then(|key| UnboundKey::new(&AES_128_GCM, &key.expose()));
        let capacity = epc_bytes as usize / PAGE_BYTES;
        let state = State {
            pages: vec![Page::Untouched; heap.len() / PAGE_BYTES],
            resident: VecDeque::with_capacity(capacity),
            evictions: 0,
        };
        let key = LessSafeKey::new(key.map_err(|_| anyhow!("cannot make the paging key"))?);
        Ok(Self {
            heap,
            capacity,
            store,
            key,
            state: Mutex::new(state),
        })
    }

    /// Handles a fault at `offset` in the heap. False when that fails, or the page was there.
    pub fn page_in(&self, memory: &Mapping, offset: usize) -> bool {
        let Ok(mut state) = self.state.lock() else {
            return false;
        };
        self.swap(&mut state, memory, (offset - self.heap.start) / PAGE_BYTES)
            .is_some()
    }

    fn swap(&self, state: &mut State, memory: &Mapping, page: usize) -> Option<()> {
        let range = |page: usize| {
            self.heap.start + page * PAGE_BYTES..self.heap.start + (page + 1) * PAGE_BYTES
        };
        let bytes = |mapping: &Mapping, offset: usize| {
            // SAFETY: each use is of a page that is mapped writable at the time, while the enclave's one
            // thread is stopped in this handler.
            unsafe { std::slice::from_raw_parts_mut(mapping.start().add(offset), PAGE_BYTES) }
        };
        if matches!(state.pages[page], Page::Resident) {
            return None;
        }
        if state.resident.len() == self.capacity {
            let victim = state.resident.pop_front()?;
            let stored = bytes(&self.store, victim * PAGE_BYTES);
            stored.copy_from_slice(bytes(memory, range(victim).start));
            state.evictions += 1;
            let version = state.evictions;
            let tag = self
                .key
                .seal_in_place_separate_tag(nonce(version), Aad::from(victim.to_le_bytes()), stored)
                .ok()?;
            state.pages[victim] = Page::Evicted { version, tag };
            memory.decommit(range(victim)).ok()?;
        }
        memory.commit(range(page)).ok()?;
        if let Page::Evicted { version, tag } = state.pages[page] {
            let loaded = bytes(memory, range(page).start);
            loaded.copy_from_slice(bytes(&self.store, page * PAGE_BYTES));
            self.key
                .open_in_place_separate_tag(
                    nonce(version),
                    Aad::from(page.to_le_bytes()),
                    tag,
                    loaded,
                    0..,
                )
                .ok()?;
        }
        state.pages[page] = Page::Resident;
        state.resident.push_back(page);
        FAULTS.set(FAULTS.get() + 1);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_cannot_be_held_is_refused() {
        assert!(check_size_against(32 << 20, 65_530).is_ok());
        for bytes in [0, 4096, (1 << 20) + 1, 128 << 20] {
            assert!(check_size_against(bytes, 65_530).is_err(), "{bytes}");
        }
    }

    #[test]
    fn an_evicted_page_is_encrypted_and_comes_back_only_unaltered() {
        let memory = Mapping::new(18 * PAGE_BYTES, Access::None).unwrap();
        let pager = Pager::new(0..18 * PAGE_BYTES, LEAST_EPC_BYTES).unwrap();
        // SAFETY: each page is accessed only just after it was paged in, and the store is writable.
        unsafe {
            for page in 0..18 {
                assert!(pager.page_in(&memory, page * PAGE_BYTES));
                memory
                    .start()
                    .add(page * PAGE_BYTES)
                    .write_bytes(7, PAGE_BYTES);
            }
            let stored = pager.store.start().cast::<[u8; 16]>().read();
            assert!(stored != [7; 16] && stored != [0; 16]);
            assert!(pager.page_in(&memory, 0));
            assert_eq!(memory.start().cast::<[u8; 16]>().read(), [7; 16]);
            *pager.store.start().add(PAGE_BYTES) ^= 1;
            assert!(!pager.page_in(&memory, PAGE_BYTES));
        }
    }
}
