//! Writing to a process at the other end of a pipe.

use alloc::boxed::Box;

use crate::buffers::Placed;
use crate::error::Result;
use crate::message::Task;
use crate::outside::Outside;
use crate::repeat::{no_evidence, repeat};
use crate::workload::Workload;

/// The descriptors that lead to the reader and back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pipe {
    pub to: u64,
    pub from: u64,
}

impl Pipe {
    /// An operation writes this many bytes.
    pub fn write(self, bytes: u64) -> Task {
        Task::new("pipe_write", &[bytes, 0, self.to, self.from])
    }

    /// An operation writes one word and reads its echo.
    pub fn round_trip(self) -> Task {
        Task::new("pipe_round_trip", &[0, 0, self.to, self.from])
    }
}

/// What every write of `bytes` holds, so that one reader can check two writers that take turns.
pub fn message(bytes: usize) -> Placed {
    Placed::new(bytes, 0)
}

pub(crate) fn write(
    [bytes, _, to, _]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    let step = move |message: &mut Placed, _| write_all(outside, to, message);
    repeat(message(bytes as usize), step, no_evidence)
}

pub(crate) fn round_trip(
    [_, _, to, from]: [u64; 4],
    outside: &'static dyn Outside,
) -> Result<Box<dyn Workload>> {
    let step = move |_: &mut (), number: u64| {
        let (sent, mut echoed) = (number.to_le_bytes(), [0; 8]);
        write_all(outside, to, &sent)?;
        let mut filled = 0;
        while filled < echoed.len() {
            match outside.read(from, &mut echoed[filled..])? {
                0 => return Err("the echoing process closed its pipe".into()),
                count => filled += count,
            }
        }
        (echoed == sent)
            .then_some(())
            .ok_or_else(|| "the echo differs from what was sent".into())
    };
    repeat((), step, no_evidence)
}

fn write_all(outside: &dyn Outside, descriptor: u64, mut bytes: &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        match outside.write(descriptor, bytes)? {
            0 => return Err("the pipe takes no more bytes".into()),
            count => bytes = &bytes[count..],
        }
    }
    Ok(())
}
