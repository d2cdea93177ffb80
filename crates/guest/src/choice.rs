//! Which of a guest's benchmarks is wanted, and finding it among those that Criterion code declares.

use alloc::string::String;
use alloc::vec::Vec;

/// One benchmark of a guest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// The only function of a `criterion_group!` that may run, from 1.
    pub function: u32,
    /// The entry's index. For Criterion, how many benchmarks with the same id come before it.
    pub index: u32,
    /// The size for the set-up. For Criterion, [`Choice::key_of`] the id.
    pub key: u64,
}

impl Choice {
    /// Wants none, so that the guest declares them all and ends.
    pub fn listing(function: u32) -> Self {
        Self {
            function,
            index: u32::MAX,
            key: 0,
        }
    }

    /// FNV-1a.
    pub fn key_of(text: &[u8]) -> u64 {
        text.iter().fold(0xCBF2_9CE4_8422_2325, |hash, &byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
        })
    }

    pub fn to_words(self) -> [u64; 2] {
        [
            u64::from(self.function) << 32 | u64::from(self.index),
            self.key,
        ]
    }

    pub fn from_words([place, key]: [u64; 2]) -> Self {
        Self {
            function: (place >> 32) as u32,
            index: place as u32,
            key,
        }
    }
}

/// What a listing has found.
#[derive(Clone, Default)]
pub struct Declared {
    pub functions: Vec<String>,
    /// Each id, with the bytes of its throughput.
    pub benchmarks: Vec<(String, u64)>,
}

#[derive(Default)]
pub(crate) struct Search {
    pub choice: Choice,
    functions: u32,
    namesakes: u32,
    pub found: bool,
    pub declared: Declared,
}

impl Search {
    fn is_listing(&self) -> bool {
        self.choice.index == u32::MAX
    }

    /// Whether the next function may run.
    pub fn enter(&mut self, name: &[u8]) -> bool {
        if self.is_listing() {
            self.declared
                .functions
                .push(String::from_utf8_lossy(name).into());
        }
        self.functions += 1;
        self.functions == self.choice.function
    }

    /// Whether the next benchmark is the one.
    pub fn declare(&mut self, id: &[u8], bytes: u64) -> bool {
        if self.is_listing() {
            self.declared
                .benchmarks
                .push((String::from_utf8_lossy(id).into(), bytes));
        }
        let same = Choice::key_of(id) == self.choice.key;
        let wanted = same && self.namesakes == self.choice.index;
        self.namesakes += u32::from(same);
        self.found |= wanted;
        wanted
    }
}
