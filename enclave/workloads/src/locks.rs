//! Threads that contend for one lock. Each thread runs a workload of its own, and all share the lock.

use alloc::boxed::Box;
use core::hint::spin_loop;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64};

use crate::error::Result;
use crate::message::{Answer, Task};
use crate::outside::Outside;
use crate::repeat::{no_evidence, repeat};
use crate::workload::Workload;

/// What a thread does while another holds the lock.
#[derive(Clone, Copy, Debug)]
pub enum Waiting {
    /// Each side lists this workload with a mutex of its own.
    Sleeping,
    Spinning,
}

impl Waiting {
    pub const fn workload(self) -> &'static str {
        match self {
            Self::Sleeping => "mutex/sleeping",
            Self::Spinning => "mutex/spinning",
        }
    }
}

/// The work of one of `threads` threads.
#[derive(Clone, Copy, Debug)]
pub struct Contend {
    pub waiting: Waiting,
    pub threads: u64,
}

impl From<Contend> for Task {
    fn from(contend: Contend) -> Self {
        Self::new(contend.waiting.workload(), &[contend.threads])
    }
}

/// Lets the threads start a block together, inside the runtime. Entering an enclave takes long and
/// unevenly, so that one thread could otherwise finish before another has begun.
#[repr(align(128))]
struct Start {
    waiting: AtomicU64,
    starts: AtomicU64,
}

impl Start {
    /// Some tenths of a second. A thread that has failed must not keep the others waiting for ever.
    const MOST_SPINS: u32 = 1 << 24;

    fn wait_for(&self, threads: u64) {
        let starts = self.starts.load(SeqCst);
        if self.waiting.fetch_add(1, SeqCst) + 1 < threads {
            for _ in 0..Self::MOST_SPINS {
                if self.starts.load(SeqCst) != starts {
                    return;
                }
                spin_loop();
            }
        }
        self.waiting.store(0, SeqCst);
        self.starts.fetch_add(1, SeqCst);
    }
}

struct Together {
    start: &'static Start,
    threads: u64,
    work: Box<dyn Workload>,
}

impl Workload for Together {
    fn run(&mut self, operations: u64) -> Result<()> {
        self.start.wait_for(self.threads);
        self.work.run(operations)
    }

    fn answer(&mut self) -> Result<Answer> {
        self.work.answer()
    }
}

pub trait Lock: Sync {
    /// Runs `work` while no other thread holds the lock.
    fn hold<T>(&self, work: impl FnOnce() -> T) -> Result<T>;
}

/// A lock and what it guards, in one cache line that holds nothing else.
#[repr(C, align(128))]
pub struct Guarded<L> {
    lock: L,
    occupied: AtomicBool,
    count: AtomicU64,
    start: Start,
}

impl<L: Lock> Guarded<L> {
    pub const fn new(lock: L) -> Self {
        Self {
            lock,
            occupied: AtomicBool::new(false),
            count: AtomicU64::new(0),
            start: Start {
                waiting: AtomicU64::new(0),
                starts: AtomicU64::new(0),
            },
        }
    }

    /// An operation takes the lock and adds 1 to the count. That takes no atomic instruction, so only
    /// the lock keeps the count right.
    pub fn contend(&'static self, threads: u64) -> Result<Box<dyn Workload>> {
        let add = move || {
            let shared = self.occupied.load(Relaxed);
            self.occupied.store(true, Relaxed);
            let count = self.count.load(Relaxed) + 1;
            self.count.store(count, Relaxed);
            self.occupied.store(false, Relaxed);
            (!shared).then_some(count)
        };
        let step = move |last: &mut u64, _| match self.lock.hold(add)? {
            Some(count) if count > *last => {
                *last = count;
                Ok(())
            }
            _ => Err("two threads held the lock at once".into()),
        };
        Ok(Box::new(Together {
            start: &self.start,
            threads,
            work: repeat(0, step, no_evidence)?,
        }))
    }
}

/// Test and test-and-set, with no back-off.
struct SpinLock(AtomicBool);

impl Lock for SpinLock {
    fn hold<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        while self.0.swap(true, Acquire) {
            while self.0.load(Relaxed) {
                spin_loop();
            }
        }
        let outcome = work();
        self.0.store(false, Release);
        Ok(outcome)
    }
}

pub(crate) fn spinning(
    [threads, ..]: [u64; 4],
    _: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    static SHARED: Guarded<SpinLock> = Guarded::new(SpinLock(AtomicBool::new(false)));
    SHARED.contend(threads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_holder_and_a_lost_update_are_noticed() {
        static SHARED: Guarded<SpinLock> = Guarded::new(SpinLock(AtomicBool::new(false)));
        let mut workload = SHARED.contend(1).unwrap();
        workload.run(5).unwrap();
        assert_eq!(SHARED.count.load(Relaxed), 5);
        SHARED.occupied.store(true, Relaxed);
        assert!(workload.run(1).is_err());
        SHARED.count.store(3, Relaxed);
        assert!(workload.run(1).is_err());
    }

    #[test]
    fn a_thread_that_never_comes_does_not_block_the_others() {
        static SHARED: Guarded<SpinLock> = Guarded::new(SpinLock(AtomicBool::new(false)));
        SHARED.contend(2).unwrap().run(3).unwrap();
        assert_eq!(SHARED.count.load(Relaxed), 3);
        assert_eq!(SHARED.start.waiting.load(Relaxed), 0);
    }
}
