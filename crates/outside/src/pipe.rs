//! The process at the other end of a pipe, which is the helper program.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use sgx_bench_workloads::pipe::{self, Pipe};

use crate::programs::HELPER;

/// The most that the reader takes at once: a default pipe's capacity.
const READ_BYTES: usize = 64 << 10;
const ECHO_BYTES: usize = 8;

/// What the reader does with its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Checks that it is a series of messages of this many bytes.
    Messages(u64),
    /// Writes it back.
    Echo,
}

impl Reading {
    /// The form in which it is passed to another process.
    pub fn to_word(self) -> u64 {
        match self {
            Self::Messages(bytes) => bytes,
            Self::Echo => 0,
        }
    }

    pub fn from_word(word: u64) -> Self {
        if word == 0 {
            Self::Echo
        } else {
            Self::Messages(word)
        }
    }
}

/// A running reader. It is killed on drop.
pub struct PipeReader {
    child: Child,
    input: Option<ChildStdin>,
    output: ChildStdout,
    reading: Reading,
}

impl PipeReader {
    pub fn start(programs: &Path, reading: Reading) -> io::Result<(Self, Pipe)> {
        let mut child = Command::new(programs.join(HELPER))
            .args(["read", &reading.to_word().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let ends = child.stdin.take().zip(child.stdout.take());
        let (input, output) = ends.ok_or(io::ErrorKind::BrokenPipe)?;
        let pipe = Pipe {
            to: input.as_raw_fd() as u64,
            from: output.as_raw_fd() as u64,
        };
        let mut reader = Self {
            input: Some(input),
            child,
            output,
            reading,
        };
        // Its start-up must not fall into the first timed block.
        reader.output.read_exact(&mut [0])?;
        Ok((reader, pipe))
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// Closes the pipe, and checks that the reader got exactly the bytes of that many operations.
    pub fn finish(&mut self, operations: u64) -> io::Result<()> {
        self.input = None;
        let mut report = String::new();
        self.output.read_to_string(&mut report)?;
        let sent = operations
            * match self.reading {
                Reading::Messages(bytes) => bytes,
                Reading::Echo => ECHO_BYTES as u64,
            };
        match report.trim().parse::<u64>() {
            Ok(received) if received == sent => Ok(()),
            Ok(received) => Err(io::Error::other(format!(
                "the reader got {received} of {sent} bytes"
            ))),
            Err(_) => Err(io::Error::other(format!(
                "the reader failed: {}",
                report.trim()
            ))),
        }
    }
}

impl Drop for PipeReader {
    fn drop(&mut self) {
        self.input = None;
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The reader's own side: says that it is ready, works to the end of its input, and writes either how
/// many bytes it got or what was wrong with them.
pub fn serve(reading: Reading, mut input: impl Read, mut output: impl Write) -> io::Result<()> {
    output.write_all(b"+")?;
    let outcome = match reading {
        Reading::Messages(bytes) => read(bytes as usize, &mut input),
        Reading::Echo => echo(&mut input, &mut output),
    };
    match outcome {
        Ok(bytes) => write!(output, "{bytes}"),
        Err(error) => write!(output, "{error}"),
    }
}

fn read(message_bytes: usize, input: &mut impl Read) -> io::Result<usize> {
    let expected = pipe::message(message_bytes).repeat(READ_BYTES / message_bytes + 2);
    let (mut buffer, mut total) = (vec![0; READ_BYTES], 0);
    loop {
        let count = input.read(&mut buffer)?;
        if count == 0 {
            return Ok(total);
        }
        if buffer[..count] != expected[total % message_bytes..][..count] {
            // Otherwise the writer would fail first, and report only a broken pipe.
            io::copy(input, &mut io::sink())?;
            return Err(io::Error::other(format!(
                "it got wrong bytes after the first {total}"
            )));
        }
        total += count;
    }
}

fn echo(input: &mut impl Read, output: &mut impl Write) -> io::Result<usize> {
    let (mut buffer, mut total) = ([0; ECHO_BYTES], 0);
    loop {
        let count = input.read(&mut buffer)?;
        if count == 0 {
            return Ok(total);
        }
        output.write_all(&buffer[..count])?;
        total += count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(stream: &[u8]) -> String {
        let mut output = Vec::new();
        serve(Reading::Messages(300), stream, &mut output).unwrap();
        String::from_utf8(output).unwrap()
    }

    #[test]
    fn the_reader_counts_good_bytes_and_notices_a_lost_one() {
        let mut stream = pipe::message(300).repeat(1000);
        assert_eq!(report(&stream), "+300000");
        stream.remove(200_000);
        assert!(report(&stream).contains("wrong bytes"));
        let mut unread = &stream[..];
        serve(Reading::Messages(300), &mut unread, io::sink()).unwrap();
        assert!(unread.is_empty(), "the writer must not get a broken pipe");
    }
}
