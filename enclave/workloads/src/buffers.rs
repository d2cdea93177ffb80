//! Buffers, and the bodies of the calls that carry one. Those touch only its two ends, so that what is
//! timed is the copy across the boundary.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use crate::pages::PAGE_BYTES;

/// Bytes that [`fill`] has written, at a chosen distance from a page boundary. Where an allocator puts
/// a buffer changes the speed of vector code, and the two sides have different allocators.
pub struct Placed {
    memory: Vec<u8>,
    start: usize,
}

impl Placed {
    pub fn new(bytes: usize, offset: usize) -> Self {
        let mut memory = vec![0; bytes + PAGE_BYTES + offset];
        let start = (memory.as_ptr() as usize).wrapping_neg() % PAGE_BYTES + offset;
        memory.truncate(start + bytes);
        fill(&mut memory[start..]);
        Self { memory, start }
    }
}

impl Deref for Placed {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.start..]
    }
}

impl DerefMut for Placed {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..]
    }
}

/// The stamp that makes a call go through every byte. The host uses it once, untimed.
pub const WHOLE: u64 = 0;

/// Takes a buffer in, and returns what it saw.
#[inline(never)]
pub fn consume(stamp: u64, data: &[u8]) -> u64 {
    if stamp == WHOLE {
        return digest(data);
    }
    let ends = data.first().zip(data.last());
    ends.map_or(0, |(first, last)| u64::from(*first) + u64::from(*last))
}

/// Hands a buffer out.
#[inline(never)]
pub fn produce(stamp: u64, data: &mut [u8]) {
    if stamp == WHOLE {
        fill(data);
    } else if let [first, .., last] = data {
        (*first, *last) = (stamp as u8, stamp as u8);
    }
}

/// Writes bytes that repeat at no power of two, so that a shifted or partial copy shows.
pub fn fill(data: &mut [u8]) {
    for (index, byte) in data.iter_mut().enumerate() {
        *byte = (index % 251) as u8 + 1;
    }
}

/// FNV-1a, less one bit so that it is never the value that means failure.
pub fn digest(data: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01B3);
    data.iter().fold(0xCBF2_9CE4_8422_2325, step) >> 1
}
