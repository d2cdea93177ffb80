//! The shape that most workloads have.

use alloc::boxed::Box;

use crate::error::Result;
use crate::message::{Answer, Evidence};
use crate::workload::Workload;

/// The usual workload: one step, repeated on some state. A step gets its number, and counts only
/// when it has succeeded.
pub fn repeat<S: Send + 'static>(
    state: S,
    step: impl Fn(&mut S, u64) -> Result<()> + Send + 'static,
    evidence: fn(&mut S) -> Result<Evidence>,
) -> Result<Box<dyn Workload>> {
    Ok(Box::new(Repeat {
        state,
        step,
        evidence,
        done: 0,
    }))
}

/// For [`repeat`], where each step checks itself.
pub fn no_evidence<S>(_: &mut S) -> Result<Evidence> {
    Ok(Evidence::new())
}

/// Aligned, so that the counts of two threads never share a cache line.
#[repr(align(128))]
struct Repeat<S, F> {
    state: S,
    step: F,
    evidence: fn(&mut S) -> Result<Evidence>,
    done: u64,
}

impl<S: Send, F: Fn(&mut S, u64) -> Result<()> + Send> Workload for Repeat<S, F> {
    fn run(&mut self, operations: u64) -> Result<()> {
        for _ in 0..operations {
            (self.step)(&mut self.state, self.done)?;
            self.done += 1;
        }
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer> {
        Ok(Answer {
            operations: self.done,
            evidence: (self.evidence)(&mut self.state)?,
        })
    }
}
