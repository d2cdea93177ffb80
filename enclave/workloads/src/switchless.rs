//! Calls through shared memory to a thread that waits on the other side. Neither side trusts what it
//! reads: every value is read once and must be the one expected.

use core::hint::spin_loop;
use core::mem::{align_of, size_of};
use core::sync::atomic::{AtomicU64, Ordering};

use crate::error::Result;

const CLOSED: u64 = u64::MAX;

/// One cache line. Call `n` puts `2n - 1` in it, and the reply is `2n`.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub struct Mailbox(AtomicU64);

const _: () = assert!(size_of::<Mailbox>() == 64 && align_of::<Mailbox>() == 64);

impl Mailbox {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Call it while neither side runs.
    pub fn reset(&self) {
        self.0.store(0, Ordering::Release);
    }

    /// Ends the wait of either side. A side that is still running may overwrite it.
    pub fn close(&self) {
        self.0.store(CLOSED, Ordering::Release);
    }

    /// Replies until the mailbox is closed, and returns how often.
    pub fn serve(&self) -> Result<u64> {
        let mut served = 0;
        loop {
            match self.wait_past(2 * served) {
                CLOSED => return Ok(served),
                request if request == 2 * served + 1 => served += 1,
                _ => return Err("a switchless request is out of sequence".into()),
            }
            self.0.store(2 * served, Ordering::Release);
        }
    }

    /// Makes that many calls, going on from the last.
    pub fn call(&self, calls: u64) -> Result<u64> {
        let mut last = self.0.load(Ordering::Acquire);
        if last % 2 != 0 || calls > (CLOSED - 1 - last) / 2 {
            return Err("the mailbox is closed or out of sequence".into());
        }
        for _ in 0..calls {
            self.0.store(last + 1, Ordering::Release);
            if self.wait_past(last + 1) != last + 2 {
                return Err("a switchless reply is missing or out of sequence".into());
            }
            last += 2;
        }
        Ok(calls)
    }

    fn wait_past(&self, value: u64) -> u64 {
        loop {
            let seen = self.0.load(Ordering::Acquire);
            if seen != value {
                return seen;
            }
            spin_loop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_out_of_sequence_are_refused() {
        assert!(Mailbox(AtomicU64::new(5)).serve().is_err());
        assert!(Mailbox(AtomicU64::new(5)).call(1).is_err());
        assert!(Mailbox(AtomicU64::new(CLOSED - 1)).call(1).is_err());
        assert!(Mailbox(AtomicU64::new(CLOSED)).call(1).is_err());
        assert_eq!(Mailbox(AtomicU64::new(CLOSED)).serve(), Ok(0));
    }
}
