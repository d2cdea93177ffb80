//! What a runtime's workers have shown of themselves, for notes and failures that come later.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::work::{Capabilities, Needs};

const KEPT_BLOCKS: usize = 128;

#[derive(Clone, Default)]
pub struct Observed(Arc<Mutex<Observations>>);

#[derive(Default)]
pub struct Observations {
    /// Of the channel, as last measured.
    pub round_trip: Option<Duration>,
    /// Why a worker had to be killed when it should have exited.
    pub lingered: Option<String>,
    /// The latest, each with its operations and the share of its time that was not the work's.
    blocks: VecDeque<(u64, f64)>,
}

impl Observations {
    /// Forgets the benchmark before.
    pub fn begin(&mut self) {
        self.lingered = None;
        self.blocks.clear();
    }

    /// The worker's own clock serves only to size and check blocks, and never a figure.
    pub fn add_block(&mut self, operations: u64, by_host: Duration, by_worker: Duration) {
        if self.blocks.len() == KEPT_BLOCKS {
            self.blocks.pop_front();
        }
        let share = 1.0 - by_worker.div_duration_f64(by_host);
        self.blocks.push_back((operations, share));
    }

    /// The median over the blocks of the last one's size. Others sized it or warmed the caches.
    fn channel_share(&self) -> Option<f64> {
        let (last, _) = self.blocks.back()?;
        let alike = self.blocks.iter().filter(|block| block.0 == *last);
        let mut shares: Vec<_> = alike.map(|block| block.1).collect();
        shares.sort_by(f64::total_cmp);
        Some(shares[shares.len() / 2])
    }

    /// What the channel adds to the figure of the task that was measured last.
    pub fn notes(&self, needs: &Needs) -> Vec<String> {
        let round_trip = self
            .round_trip
            .filter(|_| needs.uses(Capabilities::HOST_CALL));
        let round_trip = round_trip.map(|time| {
            let micros = time.as_secs_f64() * 1e6;
            format!("A request to this worker and its reply take {micros:.0} µs.")
        });
        // A worker of its own is timed from its start, and not in blocks.
        let share = self.channel_share().filter(|_| !needs.own_process);
        let exceeded = [50, 10, 1]
            .into_iter()
            .find(|&percent| share.is_some_and(|share| share * 100.0 > f64::from(percent)));
        let share = exceeded.map(|percent| {
            format!("Over {percent}% of this time went on the request to the worker and its reply.")
        });
        round_trip.into_iter().chain(share).collect()
    }
}

impl Observed {
    pub fn lock(&self) -> MutexGuard<'_, Observations> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_channel_that_shows_in_the_measured_blocks_is_noted() {
        let micros = Duration::from_micros;
        for (work_us, words) in [(995, None), (980, Some("Over 1%")), (700, Some("Over 10%"))] {
            let mut seen = Observations::default();
            for _ in 0..100 {
                // A short pass warms each block.
                seen.add_block(1, micros(20), micros(1));
                seen.add_block(64, micros(1000), micros(work_us));
            }
            let notes = seen.notes(&Needs::default());
            assert_eq!(notes.len(), words.iter().count());
            assert!(words.is_none_or(|words| notes[0].starts_with(words)));
        }
    }
}
