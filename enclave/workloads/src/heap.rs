//! Finding out how much of an enclave's heap is free, with any allocator: by allocating all of it.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::mem::size_of;

use crate::error::Result;
use crate::message::{Answer, Task};
use crate::outside::Outside;
use crate::repeat::repeat;
use crate::workload::Workload;

/// Only for a heap of a fixed size. It has no operations, only an answer.
pub struct FreeHeap;

impl From<FreeHeap> for Task {
    fn from(_: FreeHeap) -> Self {
        Self::new("free_heap", &[])
    }
}

impl FreeHeap {
    pub fn bytes(answer: &Answer) -> Option<u64> {
        Some(u64::from_le_bytes(
            answer.evidence.first()?[..].try_into().ok()?,
        ))
    }
}

/// An allocation whose first element holds the one before it, so that the list needs no other memory.
struct Chunk(Vec<Chunk>);

fn free_bytes() -> u64 {
    let (mut last, mut bytes) = (Chunk(Vec::new()), 0);
    for elements in (1..32).rev().map(|power| 1 << power) {
        let mut next = Vec::new();
        while next.try_reserve_exact(elements).is_ok() {
            next.push(last);
            last = Chunk(core::mem::take(&mut next));
            bytes += (elements * size_of::<Chunk>()) as u64;
        }
    }
    // One at a time, because dropping the whole list would recurse.
    while let Some(before) = last.0.pop() {
        last = before;
    }
    bytes
}

pub(crate) fn free_heap(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    repeat(
        (),
        |_, _| Ok(()),
        |_| {
            let bytes = free_bytes();
            Ok(vec![bytes.to_le_bytes().to_vec()])
        },
    )
}
