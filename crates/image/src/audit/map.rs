//! What is known so far of each executable byte.

use std::ops::Range;

use crate::elf::{Region, region_at};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Byte {
    Unknown,
    /// The first byte of an instruction.
    Start,
    /// A later byte of an instruction.
    Inside,
    Data,
}

pub(super) struct Map<'a> {
    regions: &'a [Region<'a>],
    known: Vec<Vec<Byte>>,
    /// The declared bounds of functions, in address order and disjoint.
    functions: Vec<Range<u64>>,
}

impl<'a> Map<'a> {
    pub fn new(regions: &'a [Region<'a>], functions: Vec<Range<u64>>) -> Self {
        let known = regions
            .iter()
            .map(|region| vec![Byte::Unknown; region.bytes.len()])
            .collect();
        Self {
            regions,
            known,
            functions: merged(functions),
        }
    }

    /// `None` outside the executable regions.
    pub fn get(&self, address: u64) -> Option<Byte> {
        self.known_from(address).first().copied()
    }

    /// What is known from `address` to the end of its region.
    pub fn known_from(&self, address: u64) -> &[Byte] {
        self.locate(address)
            .map_or(&[], |(region, offset)| &self.known[region][offset..])
    }

    /// The bytes from `address` to the end of its region.
    pub fn bytes_from(&self, address: u64) -> &'a [u8] {
        self.locate(address).map_or(&[], |(region, offset)| {
            &self.regions[region].bytes[offset..]
        })
    }

    /// The end of the declared function that holds `address`.
    pub fn function_end(&self, address: u64) -> Option<u64> {
        let after = self
            .functions
            .partition_point(|range| range.start <= address);
        Some(self.functions[after.checked_sub(1)?].end).filter(|&end| address < end)
    }

    pub fn mark_instruction(&mut self, address: u64, length: usize) {
        if let Some((first, rest)) = self.slice_mut(address, length).split_first_mut() {
            *first = Byte::Start;
            fill_unknown(rest, Byte::Inside);
        }
    }

    pub fn forget_instruction(&mut self, address: u64, length: usize) {
        self.slice_mut(address, length).fill(Byte::Unknown);
    }

    pub fn mark_data(&mut self, range: Range<u64>) {
        fill_unknown(
            self.slice_mut(range.start, (range.end - range.start) as usize),
            Byte::Data,
        );
    }

    fn slice_mut(&mut self, address: u64, length: usize) -> &mut [Byte] {
        let Some((region, offset)) = self.locate(address) else {
            return &mut [];
        };
        let rest = &mut self.known[region][offset..];
        let length = length.min(rest.len());
        &mut rest[..length]
    }

    fn locate(&self, address: u64) -> Option<(usize, usize)> {
        let region = region_at(self.regions, address)?;
        Some((region, (address - self.regions[region].address) as usize))
    }
}

fn fill_unknown(bytes: &mut [Byte], value: Byte) {
    for byte in bytes.iter_mut().filter(|byte| **byte == Byte::Unknown) {
        *byte = value;
    }
}

/// Sorts ranges and joins those that overlap. Those that merely touch stay apart.
pub(super) fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}
