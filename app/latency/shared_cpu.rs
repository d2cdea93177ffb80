//! Keeps the threads of one CPU from measuring while one of them sends its figures. That work would
//! otherwise show up as the others' latency.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// This is not an `RwLock`, which a real-time thread would take again before a waiting one could run.
#[derive(Default)]
pub struct SharedCpu {
    counts: Mutex<Counts>,
    changed: Condvar,
}

#[derive(Default)]
struct Counts {
    measuring: usize,
    /// Includes the threads that are waiting to send.
    sending: usize,
}

impl SharedCpu {
    /// Waits until no thread wants to send, and then does the work.
    pub fn measure<T>(&self, work: impl FnOnce() -> T) -> T {
        self.when(|counts| counts.sending == 0).measuring += 1;
        let outcome = work();
        self.counts().measuring -= 1;
        self.changed.notify_all();
        outcome
    }

    /// Waits until the other threads have finished their current calls, and then does the work.
    pub fn send<T>(&self, work: impl FnOnce() -> T) -> T {
        self.counts().sending += 1;
        drop(self.when(|counts| counts.measuring == 0));
        let outcome = work();
        self.counts().sending -= 1;
        self.changed.notify_all();
        outcome
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn when(&self, condition: fn(&Counts) -> bool) -> MutexGuard<'_, Counts> {
        self.changed
            .wait_while(self.counts(), |counts| !condition(counts))
            .unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn a_waiting_sender_goes_between_two_calls_of_another_thread() {
        let (cpu, sent) = (SharedCpu::default(), AtomicBool::new(false));
        thread::scope(|scope| {
            let sent_during_call = cpu.measure(|| {
                scope.spawn(|| cpu.send(|| sent.store(true, SeqCst)));
                while cpu.counts().sending == 0 && !sent.load(SeqCst) {
                    thread::yield_now();
                }
                sent.load(SeqCst)
            });
            assert!(!sent_during_call);
            assert!(cpu.measure(|| sent.load(SeqCst)));
        });
    }
}
