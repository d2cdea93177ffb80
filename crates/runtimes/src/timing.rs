//! Timing a piece of work from the host, and counting the transitions in it.

use std::cell::Cell;
use std::ops::AddAssign;
use std::thread::LocalKey;
use std::time::{Duration, Instant};

use anyhow::Result;

use sgx_bench_simulator as simulator;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Counts {
    pub ecalls: u64,
    pub ocalls: u64,
    /// The bytes of buffers that were copied into an enclave.
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// The time that the host spent in the system calls of a guest.
    pub outside_ns: u64,
    /// The pages of the enclaves that were created.
    pub committed_pages: u64,
    /// Of the emulated EPC.
    pub faults: u64,
    /// The SGX instructions of sealing and reports.
    pub egetkey: u64,
    pub ereport: u64,
}

impl Counts {
    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            ecalls: operation(self.ecalls, other.ecalls),
            ocalls: operation(self.ocalls, other.ocalls),
            bytes_in: operation(self.bytes_in, other.bytes_in),
            bytes_out: operation(self.bytes_out, other.bytes_out),
            outside_ns: operation(self.outside_ns, other.outside_ns),
            committed_pages: operation(self.committed_pages, other.committed_pages),
            faults: operation(self.faults, other.faults),
            egetkey: operation(self.egetkey, other.egetkey),
            ereport: operation(self.ereport, other.ereport),
        }
    }

    /// All that the calling thread has counted.
    fn so_far() -> Self {
        Self {
            ecalls: ECALLS.get(),
            ocalls: OCALLS.get(),
            bytes_in: BYTES_IN.get(),
            bytes_out: BYTES_OUT.get(),
            outside_ns: OUTSIDE_NS.get(),
            committed_pages: COMMITTED_PAGES.get(),
            faults: simulator::faults(),
            // The enclave counts the rest, and its job adds them.
            ..Self::default()
        }
    }
}

/// One timed stretch of work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    pub elapsed: Duration,
    pub counts: Counts,
    /// Whether something else had the CPU for a part of it.
    pub disturbed: bool,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::wrapping_add);
    }
}

impl AddAssign for Block {
    fn add_assign(&mut self, other: Self) {
        self.elapsed += other.elapsed;
        self.counts += other.counts;
        self.disturbed |= other.disturbed;
    }
}

thread_local! {
    pub(crate) static ECALLS: Cell<u64> = const { Cell::new(0) };
    pub(crate) static OCALLS: Cell<u64> = const { Cell::new(0) };
    pub(crate) static BYTES_IN: Cell<u64> = const { Cell::new(0) };
    pub(crate) static BYTES_OUT: Cell<u64> = const { Cell::new(0) };
    pub(crate) static OUTSIDE_NS: Cell<u64> = const { Cell::new(0) };
    pub(crate) static COMMITTED_PAGES: Cell<u64> = const { Cell::new(0) };
}

#[inline(always)]
pub(crate) fn count(counter: &'static LocalKey<Cell<u64>>, amount: u64) {
    counter.set(counter.get() + amount);
}

/// Everything that is measured runs inside this function, which is how a flamegraph tells it from set-up.
#[inline(never)]
pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<Block> {
    let before = Counts::so_far();
    let start = Instant::now();
    let outcome = work();
    let elapsed = start.elapsed();
    let counts = Counts::so_far().combine(before, u64::wrapping_sub);
    outcome.map(|()| Block {
        elapsed,
        counts,
        disturbed: false,
    })
}
