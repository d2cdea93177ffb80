//! Workloads that are one call each.

use alloc::boxed::Box;
use alloc::{format, vec};
use core::hint::black_box;

use crate::error::{Error, Result};
use crate::message::Task;
use crate::outside::{Outside, Spawn, CHILD_EXIT_CODE};
use crate::repeat::{no_evidence, repeat};
use crate::workload::Workload;

/// An operation makes this one call.
#[derive(Clone, Copy, Debug)]
pub enum OneCall {
    Empty,
    /// Leaves the runtime and comes back.
    ToHost,
    /// The cheapest system call.
    ToKernel,
    Random {
        bytes: u64,
    },
    Spawn(Spawn),
}

impl From<OneCall> for Task {
    fn from(call: OneCall) -> Self {
        match call {
            OneCall::Empty => Self::new("empty", &[]),
            OneCall::ToHost => Self::new("call_out", &[]),
            OneCall::ToKernel => Self::new("system_call", &[]),
            OneCall::Random { bytes } => Self::new("random", &[bytes]),
            OneCall::Spawn(how) => Self::new("spawn", &[how as u64]),
        }
    }
}

pub(crate) fn empty(_: [u64; 4], _: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    let step = |_: &mut (), number| {
        black_box(number);
        Ok(())
    };
    repeat((), step, no_evidence)
}

pub(crate) fn call_out(_: [u64; 4], outside: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    repeat((), move |_, _| outside.nothing(), no_evidence)
}

pub(crate) fn system_call(_: [u64; 4], outside: &'static dyn Outside) -> Result<Box<dyn Workload>> {
    repeat((), move |_, _| outside.system_call(), no_evidence)
}

/// The evidence is the last two draws.
pub(crate) fn random(
    [bytes, ..]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    repeat(
        vec![vec![0; bytes as usize]; 2],
        move |draws, number| outside.random(&mut draws[number as usize % 2]),
        |draws| Ok(draws.clone()),
    )
}

pub(crate) fn spawn(
    [how, ..]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    let ways = [Spawn::Fork, Spawn::ForkExec, Spawn::Posix];
    let how = ways
        .into_iter()
        .find(|way| *way as u64 == how)
        .ok_or("no such way to spawn")?;
    let step = move |_: &mut (), _| match outside.spawn(how)? {
        CHILD_EXIT_CODE => Ok(()),
        code => Err(Error(format!(
            "the child exited with {code}, not {CHILD_EXIT_CODE}"
        ))),
    };
    repeat((), step, no_evidence)
}
