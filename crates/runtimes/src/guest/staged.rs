//! Criterion's batched set-up and deferred drop, which are neither timed nor counted.

use std::time::Duration;

use anyhow::Result;
use sgx_bench_guest::STAGE;
use sgx_bench_workloads::Answer;

use super::GuestWork;
use crate::runtime::Job;
use crate::timing::{Block, timed};

impl GuestWork {
    pub(crate) fn with_staging(&self, job: Box<dyn Job>) -> Box<dyn Job> {
        match self.staged {
            Some(size) => Box::new(Staged {
                job,
                size,
                left: 0,
                batch: self.batch,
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
}

impl Job for Staged {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let (mut wanted, mut whole) = (calls * operations, Block::default());
        let (mut entering, mut clock) = (Duration::ZERO, Duration::ZERO);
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
                // Each set-up ends the call that should enclose the whole block. So the time of an empty
                // call is taken away, except for reading the clock, which Criterion's time holds too.
                whole += self.job.run(1, count)?;
                entering += self.job.run(1, 0)?.elapsed;
                clock += timed(|| Ok(()))?.elapsed;
                whole.counts.ecalls = 0;
            }
        }
        whole.elapsed = whole.elapsed.saturating_sub(entering) + clock;
        Ok(whole)
    }

    fn answer(&mut self) -> Result<Answer> {
        self.job.answer()
    }

    fn channel(&self) -> Option<Duration> {
        self.job.channel()
    }
}
