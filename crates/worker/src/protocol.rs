//! What the host and a worker say to each other, over standard input and output.
//!
//! Each message is one line of lower-case hexadecimal, so that it survives any wrapper that passes
//! text on. A request starts with a byte for its kind and one for its slot, a reply with a byte for its
//! kind. Words are 64 bits and little-endian. A reply stands after
//! [`MARKER`], anywhere in a line; all other output is taken for a runtime's log.

use std::time::Duration;

use sgx_bench_outside::pipe::Reading;
use sgx_bench_workloads::Task;
use sgx_bench_workloads::pipe::Pipe;

/// Changes whenever a message, a task or an answer changes its meaning.
pub const VERSION: u64 = 1;

pub const MARKER: &str = "@sgx-bench:";

/// A worker holds one prepared workload in each slot, and exits at the end of its input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// 0. The reply is a [`Greeting`].
    Hello,
    /// 1, then the task.
    Prepare(Task),
    /// 2, then the number of operations. The reply is empty, or the [`Duration`] by the worker's clock.
    Run(u64),
    /// 3. The reply is the answer. It ends a pipe workload.
    Answer,
    /// 4.
    Release,
    /// 5.
    LockMemory,
    /// 6, then what the reader does. The reply is its [`Pipe`].
    StartReader(Reading),
}

/// 0 and the payload, or 1 and the cause of a failure.
pub type Reply = Result<Vec<u8>, String>;

/// What a reply holds, in the form in which it crosses.
pub trait Payload: Sized {
    fn encode(&self) -> Vec<u8>;
    fn decode(bytes: &[u8]) -> Option<Self>;
}

/// [`VERSION`], then the names of the workloads, one a line.
pub struct Greeting(pub Vec<String>);

impl Payload for Greeting {
    fn encode(&self) -> Vec<u8> {
        [&VERSION.to_le_bytes(), self.0.join("\n").as_bytes()].concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let names = String::from_utf8_lossy(bytes.strip_prefix(&VERSION.to_le_bytes())?);
        Some(Self(names.lines().map(String::from).collect()))
    }
}

impl Payload for Duration {
    fn encode(&self) -> Vec<u8> {
        (self.as_nanos() as u64).to_le_bytes().into()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        word(bytes).map(Self::from_nanos)
    }
}

impl Payload for Pipe {
    fn encode(&self) -> Vec<u8> {
        [self.to, self.from].map(u64::to_le_bytes).concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (to, from) = bytes.split_at_checked(8)?;
        word(to).zip(word(from)).map(|(to, from)| Self { to, from })
    }
}

fn word(bytes: &[u8]) -> Option<u64> {
    bytes.try_into().ok().map(u64::from_le_bytes)
}

impl Request {
    pub fn to_line(&self, slot: u8) -> String {
        let (kind, payload) = match self {
            Self::Hello => (0, Vec::new()),
            Self::Prepare(task) => (1, task.to_bytes()),
            Self::Run(operations) => (2, operations.to_le_bytes().into()),
            Self::Answer => (3, Vec::new()),
            Self::Release => (4, Vec::new()),
            Self::LockMemory => (5, Vec::new()),
            Self::StartReader(reading) => (6, reading.to_word().to_le_bytes().into()),
        };
        format!("{kind:02x}{slot:02x}{}\n", hex::encode(payload))
    }

    pub fn from_line(line: &str) -> Option<(Self, u8)> {
        let bytes = hex::decode(line.trim()).ok()?;
        let [kind, slot, payload @ ..] = &bytes[..] else {
            return None;
        };
        let request = match (kind, payload) {
            (0, []) => Self::Hello,
            (1, task) => Self::Prepare(Task::from_bytes(task)?),
            (2, operations) => Self::Run(word(operations)?),
            (3, []) => Self::Answer,
            (4, []) => Self::Release,
            (5, []) => Self::LockMemory,
            (6, reading) => Self::StartReader(Reading::from_word(word(reading)?)),
            _ => return None,
        };
        Some((request, *slot))
    }
}

pub fn reply_line(reply: &Reply) -> String {
    match reply {
        Ok(payload) => format!("{MARKER}00{}\n", hex::encode(payload)),
        Err(cause) => format!("{MARKER}01{}\n", hex::encode(cause)),
    }
}

/// Decodes what follows the marker in a line.
pub fn decode_reply(text: &[u8]) -> Option<Reply> {
    match hex::decode(text.trim_ascii()).ok()?.split_first()? {
        (0, payload) => Some(Ok(payload.into())),
        (1, cause) => Some(Err(String::from_utf8_lossy(cause).into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_round_trip() {
        let prepare = Request::Prepare(Task::new("touch", &[4096]));
        for request in [
            Request::Hello,
            prepare,
            Request::Run(9),
            Request::Answer,
            Request::Release,
            Request::StartReader(Reading::Echo),
        ] {
            assert_eq!(Request::from_line(&request.to_line(3)), Some((request, 3)));
        }
        for reply in [Ok(vec![1, 2]), Err("no".to_owned())] {
            let line = reply_line(&reply).replace('\n', "\r\n");
            assert_eq!(decode_reply(&line.as_bytes()[MARKER.len()..]), Some(reply));
        }
    }

    #[test]
    fn malformed_messages_are_refused() {
        for line in ["", "0", "zz", "0900", "020001"] {
            assert_eq!(Request::from_line(line), None, "{line}");
        }
        assert_eq!(decode_reply(b"07"), None);
    }
}
