//! An emulated EPC. Only so many pages of an enclave are in memory. To make room the oldest is encrypted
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

/// How many evicted pages the calling thread has brought back. A page's first touch is not one.
#[inline]
pub fn faults() -> u64 {
    FAULTS.get()
}

/// What stands in place of a page's version.
const UNTOUCHED: u64 = 0;
const RESIDENT: u64 = u64::MAX;

/// A real driver sees which pages are in use, such as those of the running code, and keeps them. Here a
/// page that comes back within so many evictions is passed over so many times.
const SOON: u64 = 4;
const REPRIEVES: u8 = 64;

struct State {
    /// For each page, the number of its eviction. These two take no memory while they hold zeros.
    versions: Vec<u64>,
    tags: Vec<[u8; 16]>,
    /// The resident pages with their reprieves, oldest first. It never grows, as a signal handler must
    /// not allocate.
    resident: VecDeque<(usize, u8)>,
    evictions: u64,
}

pub struct Pager {
    parts: Vec<(Range<usize>, Access)>,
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
    /// `parts` and `reserved` are ranges of the enclave's memory that nothing may access yet. The second
    /// is hardly used. It serves one thread.
    pub fn new(
        memory: &Mapping,
        mut parts: Vec<(Range<usize>, Access)>,
        reserved: Range<usize>,
        epc_bytes: u64,
        residency: Residency,
    ) -> Result<Self> {
        let bytes = memory.addresses().len();
        let store = Mapping::sparse(bytes, Access::ReadWrite)
            .context("cannot map the store of evicted pages")?;
        // What fits is never evicted.
        if parts
            .iter()
            .map(|(range, _)| range.len() as u64)
            .sum::<u64>()
            > epc_bytes
        {
            let commit = |(range, _): &(Range<usize>, _)| store.commit(range.clone());
            parts
                .iter()
                .try_for_each(commit)
                .context("cannot commit the store of evicted pages")?;
        }
        parts.push((reserved, Access::ReadWrite));
        parts.retain(|(range, _)| !range.is_empty());
        for (range, access) in &parts {
            residency
                .cover(memory, range.clone(), *access)
                .context("cannot protect the enclave's memory")?;
        }
        let key = generate::<[u8; 16]>(&SystemRandom::new())
            .and_then(|key| UnboundKey::new(&AES_128_GCM, &key.expose()));
        let capacity = epc_bytes as usize / PAGE_BYTES;
        let state = State {
            versions: vec![UNTOUCHED; bytes / PAGE_BYTES],
            tags: vec![[0; 16]; bytes / PAGE_BYTES],
            resident: VecDeque::with_capacity(capacity),
            evictions: 0,
        };
        let key = LessSafeKey::new(key.map_err(|_| anyhow!("cannot make the paging key"))?);
        Ok(Self {
            parts,
            capacity,
            store,
            residency,
            key,
            state: Mutex::new(state),
        })
    }

    /// It is laid out as the enclave is. A page starts with what has been written here.
    pub fn store(&self) -> &Mapping {
        &self.store
    }

    /// Handles a fault at `offset` in the enclave. False when that fails, or paging is not its cause.
    pub fn page_in(&self, memory: &Mapping, offset: usize) -> bool {
        let part = self
            .parts
            .iter()
            .rfind(|(range, _)| range.contains(&offset));
        let (Some((_, access)), Ok(mut state)) = (part, self.state.lock()) else {
            return false;
        };
        self.swap(&mut state, memory, offset / PAGE_BYTES, *access)
            .is_some()
    }

    fn swap(&self, state: &mut State, memory: &Mapping, page: usize, access: Access) -> Option<()> {
        let range = |page: usize| page * PAGE_BYTES..(page + 1) * PAGE_BYTES;
        let stored = |page: usize| {
            // SAFETY: the store is writable, and the enclave's one thread is stopped in this handler.
            unsafe { &mut *self.store.start().cast::<[u8; PAGE_BYTES]>().add(page) }
        };
        let version = Some(state.versions[page]).filter(|&version| version != RESIDENT)?;
        let in_use = version != UNTOUCHED && state.evictions - version < SOON;
        while state.resident.len() == self.capacity {
            let (victim, reprieves) = state.resident.pop_front()?;
            if reprieves > 0 {
                state.resident.push_back((victim, reprieves - 1));
                continue;
            }
            // SAFETY: a resident page is readable.
            *stored(victim) = unsafe { *memory.start().cast::<[u8; PAGE_BYTES]>().add(victim) };
            state.evictions += 1;
            let (nonce, place) = (nonce(state.evictions), Aad::from(victim.to_le_bytes()));
            let tag = self
                .key
                .seal_in_place_separate_tag(nonce, place, stored(victim))
                .ok()?;
            state.versions[victim] = state.evictions;
            state.tags[victim].copy_from_slice(tag.as_ref());
            self.residency.evict(memory, range(victim)).ok()?;
        }
        let mut loaded = *stored(page);
        if version != UNTOUCHED {
            let (place, tag) = (Aad::from(page.to_le_bytes()), Tag::from(state.tags[page]));
            self.key
                .open_in_place_separate_tag(nonce(version), place, tag, &mut loaded, 0..)
                .ok()?;
            FAULTS.set(FAULTS.get() + 1);
        }
        self.residency
            .load(memory, range(page), access, &loaded)
            .ok()?;
        state.versions[page] = RESIDENT;
        state
            .resident
            .push_back((page, if in_use { REPRIEVES } else { 0 }));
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
            vec![(0..pages * PAGE_BYTES, Access::ReadWrite)],
            0..0,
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
            vec![(0..18 * PAGE_BYTES, Access::ReadWrite)],
            0..0,
            16 * PAGE_BYTES as u64,
            residency,
        )
        .unwrap();
        let first = faults();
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
            let before = faults();
            assert!(pager.page_in(&memory, 0));
            assert_eq!(
                (before, faults()),
                (first, first + 1),
                "only a page that comes back is a fault"
            );
            assert_eq!(memory.start().cast::<[u8; 16]>().read(), [7; 16]);
            *pager.store.start().add(PAGE_BYTES) ^= 1;
            assert!(!pager.page_in(&memory, PAGE_BYTES));
        }
    }
}
