//! Counting keys into bins: the loop that suffers most when speculative store bypass is disabled, as
//! it is inside a hardware enclave. A load must then wait until the address of each earlier store is
//! known, and here each store's address comes from the load before it.

use alloc::boxed::Box;
use alloc::vec;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::error::Result;
use crate::message::Task;
use crate::outside::Outside;
use crate::repeat::repeat;
use crate::workload::Workload;

pub const BINS: usize = 256;
/// How many keys an operation counts. They fit the first-level cache.
pub const KEYS: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub enum Loop {
    /// Loads a key and counts it.
    Plain,
    /// Loads eight keys, and then counts them.
    Unrolled,
}

impl From<Loop> for Task {
    fn from(kind: Loop) -> Self {
        match kind {
            Loop::Plain => Self::new("histogram/plain", &[]),
            Loop::Unrolled => Self::new("histogram/unrolled", &[]),
        }
    }
}

/// Relaxed atomics are plain loads and stores that the compiler leaves in the order written. Keys and
/// bins share one aligned block, so that they lie alike in every runtime.
#[repr(C, align(4096))]
struct Table {
    keys: [AtomicU32; KEYS],
    bins: [AtomicU32; BINS],
}

/// The same pseudo-random keys in every runtime. A key's bin is its remainder by [`BINS`].
pub fn keys() -> impl Iterator<Item = u32> {
    let mut state = 1_u64;
    (0..KEYS).map(move |_| {
        state = state.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(1);
        (state >> 32) as u32
    })
}

// These two are not generic, so that the loops are compiled with this crate and not with its user.
pub(crate) fn plain(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    count::<1>()
}

pub(crate) fn unrolled(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    count::<8>()
}

/// Loads `AHEAD` keys, and then counts them. The evidence is the bins.
fn count<const AHEAD: usize>() -> Result<Box<dyn Workload>> {
    let table = Box::new(Table {
        keys: core::array::from_fn(|_| 0.into()),
        bins: core::array::from_fn(|_| 0.into()),
    });
    for (place, key) in table.keys.iter().zip(keys()) {
        place.store(key, Relaxed);
    }
    repeat(
        table,
        |table, _| {
            for group in table.keys.chunks_exact(AHEAD) {
                let keys: [u32; AHEAD] = core::array::from_fn(|at| group[at].load(Relaxed));
                for key in keys {
                    let bin = &table.bins[key as usize % BINS];
                    bin.store(bin.load(Relaxed).wrapping_add(1), Relaxed);
                }
            }
            Ok(())
        },
        |table| {
            let counts = table.bins.iter().map(|bin| bin.load(Relaxed));
            Ok(vec![counts.flat_map(u32::to_le_bytes).collect()])
        },
    )
}
