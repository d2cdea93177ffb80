//! An emulated EPC. Only so many pages of the heap are in memory. To make room the oldest is encrypted
//! into a store and unmapped, and a touch of it faults, verifies and decrypts it.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, Tag, UnboundKey};
use ring::rand::{SystemRandom, generate};
use sgx_bench_outside::{Access, Mapping};
use sgx_bench_workloads::PAGE_BYTES;

use crate::residency::Residency;

thread_local! {
    static FAULTS: Cell<u64> = const { Cell::new(0) };
}

/// How many faults the calling thread has taken.
#[inline]
pub fn faults() -> u64 {
    FAULTS.get()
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
    residency: Residency,
    key: LessSafeKey,
    /// Enclave code never holds this lock, so the handler of its fault may take it.
    state: Mutex<State>,
}

fn nonce(version: u64) -> Nonce {
    Nonce::assume_unique_for_key(sgx_bench_workloads::crypto::nonce(version))
}

impl Pager {
    /// `heap` is a range of the enclave's memory that nothing may access yet. It serves one thread.
    pub fn new(
        memory: &Mapping,
        heap: Range<usize>,
        epc_bytes: u64,
        residency: Residency,
    ) -> Result<Self> {
        residency
            .cover(memory, heap.clone())
            .context("cannot protect the enclave's heap")?;
        let store = Mapping::new(heap.len(), Access::None)
            .context("cannot map the store of evicted pages")?;
        // A heap that fits is never evicted.
        if heap.len() as u64 > epc_bytes {
            store
                .commit(0..heap.len())
                .context("cannot commit the store of evicted pages")?;
        }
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
            residency,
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
            self.residency.evict(memory, range(victim)).ok()?;
        }
        let mut loaded = [0; PAGE_BYTES];
        if let Page::Evicted { version, tag } = state.pages[page] {
            loaded.copy_from_slice(bytes(&self.store, page * PAGE_BYTES));
            self.key
                .open_in_place_separate_tag(
                    nonce(version),
                    Aad::from(page.to_le_bytes()),
                    tag,
                    &mut loaded,
                    0..,
                )
                .ok()?;
        }
        self.residency.load(memory, range(page), &loaded).ok()?;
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
        assert!(Residency::for_size(32 << 20).is_ok());
        for bytes in [0, 4096, (1 << 20) + 1, 2 << 30] {
            assert!(Residency::for_size(bytes).is_err(), "{bytes}");
        }
    }

    #[test]
    fn scattered_resident_pages_take_at_most_two_mappings_each() {
        let (pages, resident) = (4096, 256);
        let memory = Mapping::new(pages * PAGE_BYTES, Access::None).unwrap();
        let epc_bytes = (resident * PAGE_BYTES) as u64;
        let pager = Pager::new(
            &memory,
            0..pages * PAGE_BYTES,
            epc_bytes,
            Residency::Protection,
        )
        .unwrap();
        for step in 0..2 * pages {
            assert!(pager.page_in(&memory, step * 1237 % pages * PAGE_BYTES));
        }
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let starts = maps
            .lines()
            .filter_map(|line| usize::from_str_radix(line.split('-').next()?, 16).ok());
        assert!(
            starts
                .filter(|start| memory.addresses().contains(start))
                .count()
                <= 2 * resident + 1
        );
    }

    #[test]
    fn an_evicted_page_is_encrypted_and_comes_back_only_unaltered() {
        evict_and_load(Residency::Protection);
        match Residency::userfault() {
            Ok(residency) => evict_and_load(residency),
            Err(error) => eprintln!("skipped with userfaultfd, which this kernel refuses: {error}"),
        }
    }

    fn evict_and_load(residency: Residency) {
        let memory = Mapping::new(18 * PAGE_BYTES, Access::None).unwrap();
        let pager = Pager::new(
            &memory,
            0..18 * PAGE_BYTES,
            16 * PAGE_BYTES as u64,
            residency,
        )
        .unwrap();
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
