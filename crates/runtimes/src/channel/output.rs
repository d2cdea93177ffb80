//! Telling a process's replies from its other output, of which the end is kept.

use anyhow::{Result, ensure};
use sgx_bench_worker::protocol::MARKER;

/// How much is kept, to be shown when the process fails.
const LOG_BYTES: usize = 600;
const LONGEST_REPLY_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Output {
    /// Standard output that may be, or become, a reply.
    pending: Vec<u8>,
    /// How much of a reply is known to hold no line end.
    searched: usize,
    log: Vec<u8>,
}

impl Output {
    pub fn add_output(&mut self, bytes: &[u8]) {
        self.pending.extend(bytes);
    }

    pub fn add_errors(&mut self, bytes: &[u8]) {
        keep(&mut self.log, bytes);
    }

    /// The next reply, once it is whole.
    pub fn reply(&mut self) -> Result<Option<Vec<u8>>> {
        let marker = MARKER.as_bytes();
        let could_start = |at: &usize| {
            let rest = &self.pending[*at..];
            rest.starts_with(marker) || marker.starts_with(rest)
        };
        let start = (0..=self.pending.len()).find(could_start).unwrap_or(0);
        keep(&mut self.log, self.pending.drain(..start).as_slice());
        let unsearched = &self.pending[self.searched..];
        let Some(length) = unsearched.iter().position(|&byte| byte == b'\n') else {
            if self.pending.starts_with(marker) {
                self.searched = self.pending.len();
            }
            ensure!(self.searched <= LONGEST_REPLY_BYTES, "a reply has no end");
            return Ok(None);
        };
        let end = std::mem::take(&mut self.searched) + length;
        let reply = self.pending[marker.len()..end].into();
        self.pending.drain(..=end);
        Ok(Some(reply))
    }

    /// Whether there is a further reply, which it drops.
    pub fn has_reply(&mut self) -> bool {
        !matches!(self.reply(), Ok(None))
    }

    /// The message, and what the process wrote last, on one line.
    pub fn explain(&mut self, message: String) -> String {
        // What is not a reply moves to the log, and what remains is a broken one.
        while let Ok(Some(_)) = self.reply() {}
        let mut log = self.log.clone();
        log.extend(self.pending.iter().take(LOG_BYTES / 8));
        let log = String::from_utf8_lossy(&log);
        match log.split_whitespace().collect::<Vec<_>>() {
            words if words.is_empty() => message,
            words => format!("{message}; its last output: {}", words.join(" ")),
        }
    }
}

fn keep(log: &mut Vec<u8>, bytes: &[u8]) {
    log.extend(&bytes[bytes.len().saturating_sub(LOG_BYTES)..]);
    log.drain(..log.len().saturating_sub(LOG_BYTES));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_found_however_the_output_is_cut() {
        let stream = b"a @sgx log\n@@sgx-bench:0007\r\nno end @sgx-bench:016e6f\nlast";
        for piece in 1..stream.len() {
            let (mut output, mut replies) = (Output::default(), Vec::new());
            for bytes in stream.chunks(piece) {
                output.add_output(bytes);
                replies.extend(std::iter::from_fn(|| output.reply().unwrap()));
            }
            assert_eq!(replies, [&b"0007\r"[..], b"016e6f"]);
            assert_eq!(
                output.explain("it".into()),
                "it; its last output: a @sgx log @no end last"
            );
        }
    }
}
