//! A guest's standard output and standard error. Both go to `/dev/null`, and the end of the second is
//! kept to explain a failure.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

const KEPT_BYTES: usize = 600;

pub struct Console {
    null: File,
    /// It never grows, since a guest's other threads cannot use the host's allocator.
    errors: Mutex<VecDeque<u8>>,
}

impl Console {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            null: File::options().write(true).open("/dev/null")?,
            errors: VecDeque::with_capacity(2 * KEPT_BYTES).into(),
        })
    }

    fn errors(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&self, descriptor: usize, bytes: &[u8]) -> isize {
        if descriptor == libc::STDERR_FILENO as usize {
            let mut errors = self.errors();
            errors.extend(&bytes[bytes.len().saturating_sub(KEPT_BYTES)..]);
            let excess = errors.len().saturating_sub(KEPT_BYTES);
            errors.drain(..excess);
        }
        // SAFETY: the length goes with the buffer. Unlike `write`, this function uses no thread-local
        // when it succeeds.
        unsafe {
            libc::syscall(
                libc::SYS_write,
                self.null.as_raw_fd(),
                bytes.as_ptr(),
                bytes.len(),
            )
        };
        bytes.len() as isize
    }

    /// The cause of a failure, then what the guest last wrote to standard error, on one line.
    pub fn explain(&self, cause: impl Display) -> String {
        let errors = String::from_utf8_lossy(self.errors().make_contiguous()).into_owned();
        let lines = errors
            .lines()
            .filter(|line| !line.contains("RUST_BACKTRACE=1"));
        let words: Vec<_> = lines
            .flat_map(|line| line.split(char::is_control))
            .flat_map(str::split_whitespace)
            .collect();
        match words.is_empty() {
            true => cause.to_string(),
            false => format!("{cause}. Its last output: {}", words.join(" ")),
        }
    }
}
