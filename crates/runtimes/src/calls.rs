//! The jobs that the host drives call by call, the same for an enclave and its native baseline.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use sgx_bench_workloads::Answer;
use sgx_bench_workloads::buffers::{self, Placed, WHOLE};

use crate::callee::Callee;
use crate::runtime::{Job, single_calls};
use crate::switchless::Switchless;
use crate::timing::{Block, timed};
use crate::work::Call;

/// A copy's speed depends on where in a cache line its target lies relative to its source, and each
/// side's allocator places the copy differently. So successive calls move the host's buffer through all
/// four places that an allocator can choose, and both sides meet the same four distances.
const PLACES: usize = 4;
const PLACE_BYTES: usize = 16;
const SLACK_BYTES: usize = (PLACES - 1) * PLACE_BYTES;

pub fn prepare<C: Callee>(callee: Arc<C>, call: Call) -> Result<Box<dyn Job>> {
    let buffer = |callee, inward, bytes: usize, offset| {
        Box::new(Buffer {
            callee,
            inward,
            data: Placed::new(bytes + SLACK_BYTES, offset),
            done: 0,
        })
    };
    Ok(match call {
        Call::Empty => Box::new(Empty {
            before: callee.empty_count()?,
            callee,
        }),
        Call::BufferIn { bytes } => buffer(callee, true, bytes, 0),
        Call::BufferOut { bytes, offset } => buffer(callee, false, bytes, offset),
        Call::SwitchlessIn => Box::new(Switchless::new(callee, true)),
        Call::SwitchlessOut => Box::new(Switchless::new(callee, false)),
    })
}

struct Empty<C> {
    callee: Arc<C>,
    before: u64,
}

impl<C: Callee> Job for Empty<C> {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let callee = &*self.callee;
        timed(|| (0..calls * operations).try_for_each(|_| callee.empty()))
    }

    fn answer(&mut self) -> Result<Answer> {
        Ok(Answer {
            operations: self.callee.empty_count()? - self.before,
            evidence: Vec::new(),
        })
    }

    fn laps(&mut self, count: u64, times: &mut Vec<Duration>) -> Result<u64> {
        single_calls(self, count, times)
    }
}

struct Buffer<C> {
    callee: Arc<C>,
    inward: bool,
    data: Placed,
    done: u64,
}

impl<C: Callee> Job for Buffer<C> {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let room = &mut *self.data;
        let last = room.len() - SLACK_BYTES - 1;
        // A call counts when both ends of its own buffer have crossed.
        timed(|| {
            for _ in 0..calls * operations {
                let stamp = self.done + 1;
                let data = &mut room[stamp as usize % PLACES * PLACE_BYTES..][..=last];
                let crossed = if self.inward {
                    (data[0], data[last]) = (stamp as u8, stamp as u8);
                    self.callee.buffer_in(stamp, data)? == 2 * (stamp % 256)
                } else {
                    self.callee.buffer_out(stamp, data)?;
                    [data[0], data[last]] == [stamp as u8; 2]
                };
                self.done += u64::from(crossed);
            }
            Ok(())
        })
    }

    fn answer(&mut self) -> Result<Answer> {
        let data = &mut self.data[SLACK_BYTES..];
        let whole = if self.inward {
            self.callee.buffer_in(WHOLE, data)? == buffers::digest(data)
        } else {
            data.fill(0);
            self.callee.buffer_out(WHOLE, data)?;
            *data == *Placed::new(data.len(), 0)
        };
        ensure!(whole, "the buffer did not cross whole");
        Ok(Answer {
            operations: self.done,
            evidence: Vec::new(),
        })
    }
}
