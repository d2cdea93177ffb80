//! Workloads prepared in an enclave.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sgx_bench_boundary::{Ecall, Instructions, SLOTS};
use sgx_bench_workloads::Answer;
use sgx_bench_workloads::heap::FreeHeap;

use super::handle::Handle;
use super::ocalls;
use crate::calls;
use crate::runtime::{Instance, Job};
use crate::timing::{Block, timed};
use crate::work::Work;

pub struct EnclaveInstance {
    handle: Arc<Handle>,
    greeted: Cell<bool>,
    next_slot: Cell<u64>,
    pub(super) heap_bytes: Option<u64>,
}

impl EnclaveInstance {
    pub fn new(handle: Arc<Handle>) -> Self {
        Self {
            handle,
            greeted: Cell::new(false),
            next_slot: Cell::new(0),
            heap_bytes: None,
        }
    }
}

impl Instance for EnclaveInstance {
    /// Every page is resident from the start, so a leak shows only in what is left of the heap.
    fn memory_in_use(&self) -> Result<Option<u64>> {
        // An image from an earlier release cannot tell.
        let Ok(mut job) = self.prepare(&FreeHeap.into()) else {
            return Ok(None);
        };
        let free_bytes = FreeHeap::bytes(&job.answer()?);
        Ok(self
            .heap_bytes
            .zip(free_bytes)
            .map(|(heap, free)| heap.saturating_sub(free)))
    }

    fn prepare(&self, work: &Work) -> Result<Box<dyn Job>> {
        // Not in `open`, whose time is that of creation alone.
        if !self.greeted.replace(true) {
            self.handle.greet()?;
        }
        match work {
            Work::Call(call) => calls::prepare(self.handle.clone(), *call),
            Work::Piped(_) => bail!("the pipe is not connected"),
            Work::Guest(_) => bail!("the image has no guest"),
            Work::Task(task) => {
                let slot = self
                    .next_slot
                    .replace((self.next_slot.get() + 1) % SLOTS as u64);
                self.handle.send(Ecall::Prepare, slot, &task.to_bytes())?;
                Ok(Box::new(EnclaveJob {
                    handle: self.handle.clone(),
                    slot,
                }))
            }
        }
    }
}

struct EnclaveJob {
    handle: Arc<Handle>,
    slot: u64,
}

impl Job for EnclaveJob {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let (handle, slot) = (&*self.handle, self.slot);
        let mut executed = 0_u64;
        let mut block = timed(|| {
            for _ in 0..calls {
                executed = executed.wrapping_add(handle.run(slot, operations)?);
            }
            Ok(())
        })?;
        let Instructions { egetkey, ereport } = Instructions::from_word(executed);
        (block.counts.egetkey, block.counts.ereport) = (egetkey.into(), ereport.into());
        Ok(block)
    }

    fn run_untimed(&mut self, request: u64) -> Result<()> {
        self.handle.run(self.slot, request).map(drop)
    }

    fn answer(&mut self) -> Result<Answer> {
        Answer::from_bytes(&self.handle.fetch(Ecall::Answer, self.slot)?)
            .context("the enclave's answer is malformed")
    }

    /// From one operation's first OCALL to the next one's.
    fn laps(&mut self, count: u64, times: &mut Vec<Duration>) -> Result<u64> {
        let (operations, mut outcome) = (count + 1, Ok(Block::default()));
        let arrivals = ocalls::laps(operations as usize, || outcome = self.run(1, operations));
        if arrivals.len() as u64 == operations {
            times.extend(arrivals.windows(2).map(|pair| pair[1] - pair[0]));
        }
        outcome.map(|_| operations)
    }
}

impl Drop for EnclaveJob {
    fn drop(&mut self) {
        let _ = self.handle.release(self.slot);
    }
}
