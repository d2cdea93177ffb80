//! Touching pages.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::error::Result;
use crate::message::{Answer, Task};
use crate::outside::Outside;
use crate::pages::{Pages, PAGE_BYTES};
use crate::repeat::{no_evidence, repeat};
use crate::workload::Workload;

const PAGE_WORDS: usize = PAGE_BYTES / 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Sequential,
    Random,
}

/// What an operation does to a buffer of this many bytes.
#[derive(Clone, Copy, Debug)]
pub enum Touch {
    /// Reads and writes the next page of a cycle through all pages.
    Again(u64, Order),
    /// Writes to the next page that nothing has touched.
    First(u64),
    /// Writes every byte of the static buffer twice.
    Overwrite(u64),
}

impl From<Touch> for Task {
    fn from(touch: Touch) -> Self {
        match touch {
            Touch::Again(bytes, order) => Self::new("touch", &[bytes, order as u64]),
            Touch::First(bytes) => Self::new("first_touch", &[bytes]),
            Touch::Overwrite(bytes) => Self::new("overwrite", &[bytes]),
        }
    }
}

/// The word that is touched in a page. Its cache line varies, or all would share one cache set.
fn word_of(page: usize) -> usize {
    page * PAGE_WORDS + (page ^ page >> 6 ^ page >> 12) % 64 * 8
}

fn allocate(bytes: u64, outside: &dyn Outside) -> Result<Pages> {
    if bytes == 0 || bytes % PAGE_BYTES as u64 != 0 {
        return Err("the size is not a whole number of pages".into());
    }
    outside.pages(bytes as usize)
}

/// Follows a cycle through all pages. Each touch needs the one before it, so none overlap, and counts
/// itself in the page, so that the page is dirty and the answer comes from the memory.
struct Cycle {
    pages: Pages,
    at: usize,
}

pub(crate) fn touch(
    [bytes, order, ..]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    let mut pages = allocate(bytes, outside)?;
    let count = pages.words() / PAGE_WORDS;
    let mut visits: Vec<u32> = (0..count as u32).collect();
    if order == Order::Random as u64 {
        shuffle(&mut visits);
    }
    let mut next = visits[0];
    for &page in visits.iter().rev() {
        pages.write(word_of(page as usize), word_of(next as usize) as u64);
        pages.write(word_of(page as usize) + 1, 0);
        next = page;
    }
    Ok(Box::new(Cycle {
        pages,
        at: word_of(next as usize),
    }))
}

/// With a fixed seed, so that every runtime visits the pages in the same order.
fn shuffle(values: &mut [u32]) {
    let mut state = 0x9E37_79B9_7F4A_7C15_u64;
    for index in (1..values.len()).rev() {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        values.swap(index, (state % (index as u64 + 1)) as usize);
    }
}

impl Workload for Cycle {
    fn run(&mut self, operations: u64) -> Result<()> {
        let mut at = self.at;
        for _ in 0..operations {
            let touches = self.pages.read(at + 1);
            self.pages.write(at + 1, touches + 1);
            at = self.pages.read(at) as usize;
        }
        self.at = at;
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        let count = self.pages.words() / PAGE_WORDS;
        // In one scan, because each page may have to be paged in.
        let (mut least, mut most, mut operations) = (u64::MAX, 0, 0);
        for touches in (0..count).map(|page| self.pages.read(word_of(page) + 1)) {
            (least, most) = (least.min(touches), most.max(touches));
            operations += touches;
        }
        if most - least > 1 {
            return Err("the pages were not touched evenly".into());
        }
        Ok(Answer {
            operations,
            evidence: Vec::new(),
        })
    }
}

pub(crate) fn first_touch(
    [bytes, ..]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    let step = |(pages, touched): &mut (Pages, usize), _| {
        if *touched == pages.words() / PAGE_WORDS {
            return Err("every page has been touched".into());
        }
        pages.write(word_of(*touched), *touched as u64);
        *touched += 1;
        Ok(())
    };
    repeat((allocate(bytes, outside)?, 0), step, |state| {
        match (0..state.1).all(|page| state.0.read(word_of(page)) == page as u64) {
            true => no_evidence(state),
            false => Err("a page lost what was written to it".into()),
        }
    })
}

pub(crate) fn overwrite(
    [bytes, ..]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    const VALUES: [u64; 2] = [0x0101_0101_0101_0101, 0x0202_0202_0202_0202];
    let step = |(pages, written): &mut (Pages, usize), _| {
        for value in VALUES {
            (0..pages.words()).for_each(|word| pages.write(word, value));
        }
        *written = pages.words();
        Ok(())
    };
    repeat(
        (outside.static_buffer(bytes as usize)?, 0),
        step,
        |state| match (0..state.1)
            .step_by(PAGE_WORDS - 1)
            .all(|word| state.0.read(word) == VALUES[1])
        {
            true => no_evidence(state),
            false => Err("the buffer does not hold what was written last".into()),
        },
    )
}
