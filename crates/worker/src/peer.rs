//! The process at the other end of a pipe: the helper, as a reader or as an echo.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use sgx_bench_workloads::{Task, pipe};

use crate::HELPER;

/// The most that the reader takes at once: a default pipe's capacity.
const READ_BYTES: usize = 64 << 10;
const ECHO_BYTES: usize = 8;

/// A running peer. It is killed on drop.
pub struct Peer {
    child: Child,
    input: Option<ChildStdin>,
    output: ChildStdout,
    bytes_per_operation: u64,
}

/// The role of the peer that a task needs, and the bytes of an operation.
fn role(task: &Task) -> Option<(&'static str, u64)> {
    match task.name.as_str() {
        "pipe_write" => Some(("read", task.arguments[0])),
        "pipe_round_trip" => Some(("echo", ECHO_BYTES as u64)),
        _ => None,
    }
}

impl Peer {
    pub fn is_needed(task: &Task) -> bool {
        role(task).is_some()
    }

    /// Starts the peer that `task` needs, if it needs one.
    pub fn start(programs: &Path, task: &Task) -> io::Result<Option<Self>> {
        let Some((role, bytes)) = role(task) else {
            return Ok(None);
        };
        let mut command = Command::new(programs.join(HELPER));
        let mut child = command
            .args([role, &bytes.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut peer = Self {
            input: child.stdin.take(),
            child,
            output,
            bytes_per_operation: bytes,
        };
        // Its start-up must not fall into the first timed block.
        peer.output.read_exact(&mut [0])?;
        Ok(Some(peer))
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// `task` with this peer's descriptors.
    pub fn connect(&self, task: &Task) -> Task {
        let mut task = task.clone();
        task.arguments[2] = self.input.as_ref().map_or(-1, AsRawFd::as_raw_fd) as u64;
        task.arguments[3] = self.output.as_raw_fd() as u64;
        task
    }

    /// Closes the pipe, and checks that the peer got exactly the bytes of that many operations.
    pub fn finish(&mut self, operations: u64) -> io::Result<()> {
        self.input = None;
        let mut report = String::new();
        self.output.read_to_string(&mut report)?;
        let sent = operations * self.bytes_per_operation;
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

impl Drop for Peer {
    fn drop(&mut self) {
        self.input = None;
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The peer's own side: says that it is ready, works to the end of its input, and writes either how
/// many bytes it got or what was wrong with them.
pub fn play(
    role: &str,
    message_bytes: usize,
    mut input: impl Read,
    mut output: impl Write,
) -> io::Result<()> {
    output.write_all(b"+")?;
    let outcome = match role {
        "read" if message_bytes > 0 => read(message_bytes, &mut input),
        "echo" => echo(&mut input, &mut output),
        _ => Err(io::Error::other("there is no such role")),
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
        play("read", 300, stream, &mut output).unwrap();
        String::from_utf8(output).unwrap()
    }

    #[test]
    fn the_reader_counts_good_bytes_and_notices_a_lost_one() {
        let mut stream = pipe::message(300).repeat(1000);
        assert_eq!(report(&stream), "+300000");
        stream.remove(200_000);
        assert!(report(&stream).contains("wrong bytes"));
    }
}
