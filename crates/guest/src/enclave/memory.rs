//! A guest's memory in an enclave, where every page exists from the start: `brk` grows from the bottom
//! of the heap, and `mmap` from its top.

use core::ops::Range;

use rangemap::RangeSet;
use sgx_bench_workloads::PAGE_BYTES;

use crate::call::{Stop, error};

pub struct Memory {
    /// What holds only zeros, and is given to nobody.
    free: RangeSet<usize>,
    whole: Range<usize>,
    /// Beyond it lies address space for mappings that do not fit, and that the guest hardly uses.
    heap_end: usize,
    program_break: usize,
    pub mapped_bytes: usize,
    pub peak_bytes: usize,
    pub cleared_bytes: usize,
}

impl Memory {
    /// Linux refuses a larger mapping too, and code that asks for one expects that.
    pub const MOST_BYTES: usize = 1 << 40;

    /// # Safety
    /// `whole` is page-aligned, holds zeros, and is the guest's alone.
    pub unsafe fn new(whole: Range<usize>, heap_bytes: usize) -> Self {
        Self {
            free: [whole.clone()].into(),
            heap_end: whole.start + heap_bytes,
            program_break: whole.start,
            whole,
            mapped_bytes: 0,
            peak_bytes: 0,
            cleared_bytes: 0,
        }
    }

    /// The pages that the guest has now.
    pub fn mapped(&self) -> impl Iterator<Item = Range<usize>> {
        self.free.gaps(&self.whole)
    }

    /// The pages that a call names, as far as they are ours.
    fn pages(&self, start: usize, length: usize) -> Range<usize> {
        let within = |address: usize| {
            address
                .clamp(self.whole.start, self.whole.end)
                .next_multiple_of(PAGE_BYTES)
        };
        within(start)..within(start.saturating_add(length))
    }

    fn free_bytes(&self, pages: &Range<usize>) -> usize {
        let parts = self.free.overlapping(pages);
        parts
            .map(|free| free.end.min(pages.end) - free.start.max(pages.start))
            .sum()
    }

    fn take(&mut self, pages: Range<usize>) {
        if !pages.is_empty() {
            self.mapped_bytes += self.free_bytes(&pages);
            self.peak_bytes = self.peak_bytes.max(self.mapped_bytes);
            self.free.remove(pages);
        }
    }

    /// Returns the break, which stays if there is no room. The C library then turns to `mmap`.
    pub fn set_break(&mut self, wanted: usize) -> usize {
        let old = self.program_break;
        if (self.whole.start..old).contains(&wanted) {
            self.unmap(wanted, old - wanted);
            self.program_break = wanted;
        } else if (old..=self.heap_end).contains(&wanted) {
            let pages = self.pages(old, wanted - old);
            if pages.is_empty() || self.free_bytes(&pages) == pages.len() {
                self.take(pages);
                self.program_break = wanted;
            }
        }
        self.program_break
    }

    /// A lack of room stops the guest, because code that copes with it would do less work than natively.
    pub fn map(&mut self, length: usize) -> Result<isize, Stop> {
        if !(1..Self::MOST_BYTES / 2).contains(&length) {
            return Ok(error(if length == 0 {
                libc::EINVAL
            } else {
                libc::ENOMEM
            }));
        }
        let length = length.next_multiple_of(PAGE_BYTES);
        let below = |limit: usize| {
            let mut parts = self
                .free
                .iter()
                .rev()
                .map(|free| free.start..free.end.min(limit));
            parts
                .find(|part| part.len() >= length)
                .map(|part| part.end - length)
        };
        let start = below(self.heap_end).or_else(|| below(self.whole.end));
        let start = start.ok_or_else(|| Stop::Failed("the enclave's heap is exhausted".into()))?;
        self.take(start..start + length);
        Ok(start as isize)
    }

    pub fn map_at(&mut self, start: usize, length: usize) -> isize {
        let pages = self.pages(start, length);
        if pages.start != start || pages.len() < length {
            return error(libc::ENOMEM);
        }
        self.clear(start, length);
        self.take(pages);
        start as isize
    }

    pub fn unmap(&mut self, start: usize, length: usize) -> isize {
        let pages = self.pages(start, length);
        if !pages.is_empty() {
            self.clear(start, length);
            self.mapped_bytes -= pages.len() - self.free_bytes(&pages);
            self.free.insert(pages);
        }
        0
    }

    /// A page that holds zeros is not written to, so that address space that was never used stays so.
    pub fn clear(&mut self, start: usize, length: usize) -> isize {
        for page in self.pages(start, length).step_by(PAGE_BYTES) {
            self.cleared_bytes += PAGE_BYTES;
            // SAFETY: the page is the guest's, which waits for this call.
            let page = unsafe { &mut *(page as *mut [u64; PAGE_BYTES / 8]) };
            if page[0] != 0 || page.iter().fold(0, |all, word| all | word) != 0 {
                page.fill(0);
            }
        }
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(align(4096))]
    struct Pages([u8; 16 * PAGE_BYTES]);

    #[test]
    fn freed_pages_come_back_as_zeros_and_the_reserve_takes_only_what_does_not_fit() {
        let mut pages = Box::new(Pages([0; 16 * PAGE_BYTES]));
        let start = pages.0.as_mut_ptr() as usize;
        let page = |number: usize| start + number * PAGE_BYTES;
        // SAFETY: the pages are aligned zeros, and are read below only between calls.
        let mut memory = unsafe { Memory::new(start..page(16), 8 * PAGE_BYTES) };
        assert_eq!(memory.set_break(0), start);
        assert_eq!(memory.set_break(page(1) + 5), page(1) + 5);
        assert_eq!(memory.map(4 * PAGE_BYTES - 1).unwrap() as usize, page(4));
        assert_eq!(memory.set_break(page(5)), page(1) + 5);
        assert_eq!(memory.map(8 * PAGE_BYTES).unwrap() as usize, page(8));
        assert!(memory.map(3 * PAGE_BYTES).is_err());

        let byte = (page(7) + 99) as *mut u8;
        // SAFETY: it lies in the pages.
        unsafe { *byte = 1 };
        for _ in 0..2 {
            memory.unmap(page(6), 2 * PAGE_BYTES);
        }
        assert_eq!(
            (memory.mapped_bytes, memory.peak_bytes),
            (12 * PAGE_BYTES, 14 * PAGE_BYTES)
        );
        assert_eq!(memory.map(1).unwrap() as usize, page(7));
        // SAFETY: as above.
        assert_eq!(unsafe { *byte }, 0);
    }
}
