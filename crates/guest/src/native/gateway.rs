//! The host's side of a guest's OCALLs.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::{Arc, Mutex, PoisonError};

use syscalls::Sysno;

use super::console::Console;
use crate::call::error;
use crate::enclave::Frame;

pub struct Gateway {
    pub console: Arc<Console>,
    /// What the guest has opened. It can use no other descriptor of the host's.
    files: Mutex<Vec<OwnedFd>>,
}

/// Makes a system call through the C library, and returns what Linux did.
///
/// # Safety
/// As for that call.
pub(super) unsafe fn system_call(number: usize, [a, b, c, d, e, f]: [usize; 6]) -> isize {
    // SAFETY: the caller's promise. The C library reads clocks without entering the kernel.
    let result = unsafe {
        match Sysno::new(number) {
            Some(Sysno::clock_gettime) => libc::clock_gettime(a as _, b as _).into(),
            Some(Sysno::gettimeofday) => libc::gettimeofday(a as _, b as _).into(),
            Some(Sysno::time) => libc::time(a as _),
            _ => libc::syscall(number as _, a, b, c, d, e, f),
        }
    };
    match result {
        -1 => error(
            std::io::Error::last_os_error()
                .raw_os_error()
                .unwrap_or(libc::EIO),
        ),
        result => result as isize,
    }
}

impl Gateway {
    pub fn new(console: Arc<Console>) -> Self {
        Self {
            console,
            files: Mutex::default(),
        }
    }

    /// Makes the call, and writes its result into the frame.
    ///
    /// # Safety
    /// The frame was made by a `Request`, and its buffers are where it says.
    pub unsafe fn serve(&self, frame: &mut Frame) {
        use Sysno::*;
        let (name, [first, second, ..]) = (Sysno::new(frame.number), frame.arguments);
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let place = files
            .iter()
            .position(|file| file.as_raw_fd() == first as RawFd);
        // SAFETY: the caller's promise. A request changes nothing but its room and the guest's own files,
        // and `open` gives a new descriptor.
        unsafe {
            frame.result = match (name, place) {
                (Some(write), _) => self.console.write(
                    first,
                    std::slice::from_raw_parts(second as _, frame.sent_bytes),
                ),
                (Some(close), Some(place)) => {
                    files.swap_remove(place);
                    0
                }
                (Some(close | read | pread64 | lseek | getdents64 | fstat), None) => {
                    error(libc::EBADF)
                }
                _ => system_call(frame.number, frame.arguments),
            };
            if matches!(name, Some(open | openat)) && frame.result >= 0 {
                files.push(OwnedFd::from_raw_fd(frame.result as RawFd));
            }
        }
    }
}
