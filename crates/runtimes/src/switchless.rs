//! The job of a switchless call: a server thread on another CPU, for as long as a block lasts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result, anyhow};
use sgx_bench_workloads::Answer;
use sgx_bench_workloads::switchless::Mailbox;

use crate::callee::Callee;
use crate::runtime::{Job, from_workload};
use crate::timing::{Block, timed};
use sgx_bench_process::cpus;

/// The two sides share it, because the time of a round trip depends on where in the cache a line lives.
static MAILBOX: Mutex<Mailbox> = Mutex::new(Mailbox::new());

pub struct Switchless<C> {
    callee: Arc<C>,
    /// Whether the callee is the server.
    inward: bool,
    served: u64,
}

impl<C> Switchless<C> {
    pub fn new(callee: Arc<C>, inward: bool) -> Self {
        Self {
            callee,
            inward,
            served: 0,
        }
    }
}

impl<C: Callee> Job for Switchless<C> {
    fn run(&mut self, calls: u64, operations: u64) -> Result<Block> {
        let mailbox = &*MAILBOX.lock().unwrap_or_else(PoisonError::into_inner);
        mailbox.reset();
        let (callee, inward, finished, cpu) = (
            &*self.callee,
            self.inward,
            AtomicBool::new(false),
            cpus::partner(),
        );
        let call = |calls| {
            if inward {
                mailbox.call(calls).map_err(from_workload)
            } else {
                callee.switchless(calls, mailbox)
            }
        };
        let serve = || {
            let served = cpus::set_affinity(cpus::THIS_THREAD, &[cpu]).and_then(|()| {
                if inward {
                    callee.switchless(0, mailbox)
                } else {
                    mailbox.serve().map_err(from_workload)
                }
            });
            // A server that has failed must not leave the caller waiting.
            while !finished.load(Ordering::Acquire) {
                mailbox.close();
            }
            served
        };
        let (block, served) = thread::scope(|scope| {
            let server = thread::Builder::new().spawn_scoped(scope, serve)?;
            // The new thread starts on this CPU, and must get its turn to leave. The first call, which
            // waits for it, is not timed.
            thread::yield_now();
            let block = call(1).and_then(|_| timed(|| call(calls * operations).map(drop)));
            finished.store(true, Ordering::Release);
            while !server.is_finished() {
                mailbox.close();
                thread::yield_now();
            }
            std::io::Result::Ok((block, server.join()))
        })
        .context("cannot start a thread")?;
        self.served += served
            .map_err(|_| anyhow!("the server thread panicked"))??
            .saturating_sub(1);
        block
    }

    fn answer(&mut self) -> Result<Answer> {
        Ok(Answer {
            operations: self.served,
            evidence: Vec::new(),
        })
    }
}
