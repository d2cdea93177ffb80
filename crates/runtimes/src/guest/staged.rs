//! Criterion's batched set-up and deferred drop, which are neither timed nor counted.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use sgx_bench_guest::STAGE;
use sgx_bench_workloads::Answer;

use super::GuestWork;
use crate::runtime::Job;
use crate::timing::{Block, timed};

const ENTERING_SAMPLES: usize = 15;

impl GuestWork {
    pub(crate) fn with_staging(&self, job: Box<dyn Job>) -> Box<dyn Job> {
        match self.staged {
            Some(size) => Box::new(Staged {
                job,
                size,
                left: 0,
                batch: self.batch,
                entering: VecDeque::new(),
            }),
            None => job,
        }
    }
}

struct Staged {
    job: Box<dyn Job>,
    size: u64,
    /// The operations that are set up and have not run.
    left: u64,
    batch: Option<u64>,
    /// What the last empty calls took.
    entering: VecDeque<Duration>,
}

impl Staged {
    /// The time of an empty call, except for reading the clock, which Criterion's time holds too. It is a
    /// median, since taking an interrupted call's time away would make the block look fast.
    fn time_entering(&mut self) -> Result<Duration> {
        let (call, clock) = (self.job.run(1, 0)?, timed(|| Ok(()))?);
        self.entering.truncate(ENTERING_SAMPLES - 1);
        self.entering
            .push_front(call.elapsed.saturating_sub(clock.elapsed));
        let mut samples = Vec::from(self.entering.clone());
        samples.sort_unstable();
        Ok(samples[(samples.len() - 1) / 2])
    }
}

impl Job for Staged {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let (mut wanted, mut whole) = (calls * operations, Block::default());
        let mut entering = Duration::ZERO;
        while wanted > 0 {
            if self.left == 0 {
                self.job.run_untimed(STAGE)?;
                self.job.run_untimed(STAGE + self.size)?;
                self.left = self.size;
            }
            let count = wanted.min(self.left);
            (wanted, self.left) = (wanted - count, self.left - count);
            if let Some(batch) = self.batch {
                whole += self.job.run(count / batch, batch)?;
            } else {
                // Each set-up ends the call that should enclose the whole block, so that call is taken away.
                whole += self.job.run(1, count)?;
                entering += self.time_entering()?;
                whole.counts.ecalls = 0;
            }
        }
        whole.elapsed = whole.elapsed.saturating_sub(entering);
        Ok(whole)
    }

    fn answer(&mut self) -> Result<Answer> {
        self.job.answer()
    }

    fn channel(&self) -> Option<Duration> {
        self.job.channel()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A call takes 1 s, and each operation 1 s more. Every tenth empty call is interrupted.
    struct Interrupted(u64);

    impl Job for Interrupted {
        fn run(&mut self, _: u64, operations: u64) -> Result<Block> {
            self.0 += u64::from(operations == 0);
            let delay = 50 * u64::from(operations == 0 && self.0 % 10 == 5);
            Ok(Block {
                elapsed: Duration::from_secs(1 + operations + delay),
                ..Block::default()
            })
        }

        fn run_untimed(&mut self, _: u64) -> Result<()> {
            Ok(())
        }

        fn answer(&mut self) -> Result<Answer> {
            Ok(Answer::default())
        }
    }

    #[test]
    fn an_interrupted_empty_call_does_not_shorten_the_block() {
        let mut staged = Staged {
            job: Box::new(Interrupted(0)),
            size: 1,
            left: 0,
            batch: None,
            entering: VecDeque::new(),
        };
        let seconds = staged.run(1, 100).unwrap().elapsed.as_secs_f64();
        assert_eq!(seconds.round(), 100.0);
    }
}
