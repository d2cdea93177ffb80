//! A guest's system call, and what answers it.

use alloc::format;
use alloc::string::String;
use core::ffi::{CStr, c_int};
use core::fmt;

use sgx_bench_workloads::Error;
use syscalls::Sysno;

use crate::driver::SYSCALL_BYTES;

/// The guest's registers at a system call, as the handler has pushed them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call {
    pub arguments: [usize; 6],
    /// It becomes the result.
    pub number: usize,
    pub rbp: usize,
    /// Where the guest goes on.
    pub(crate) resume: usize,
    flags: usize,
}

/// The bytes below the stack pointer that a function may use without moving it.
pub(crate) const RED_ZONE_BYTES: usize = 128;

impl Call {
    pub fn name(&self) -> Option<Sysno> {
        Sysno::new(self.number)
    }

    /// The guest's stack pointer, and the address in its file of the instruction that was rewritten.
    /// It is right only for the reference that a [`Kernel`] is given.
    pub fn origin(&self) -> (usize, usize) {
        let stack = core::ptr::from_ref(self).addr() + size_of::<Self>() + RED_ZONE_BYTES;
        // SAFETY: `resume` is the end of a trampoline, which has the address at this distance.
        let site = unsafe { ((self.resume - SYSCALL_BYTES - 4) as *const u32).read_unaligned() };
        (stack, site as usize)
    }

    /// The buffer that an argument points to.
    #[allow(clippy::mut_from_ref)]
    pub(crate) fn buffer(&self, argument: usize, length: usize) -> &mut [u8] {
        match self.arguments[argument] {
            0 => &mut [],
            // SAFETY: the guest waits while we use its buffer. A wrong address is a crash of the guest's,
            // which shares all memory with us anyway.
            start => unsafe { core::slice::from_raw_parts_mut(start as *mut u8, length) },
        }
    }

    /// The C string that an argument points to.
    pub(crate) fn text(&self, argument: usize) -> &[u8] {
        match self.arguments[argument] {
            0 => &[],
            // SAFETY: as for `buffer`.
            start => unsafe { CStr::from_ptr(start as _) }.to_bytes(),
        }
    }

    /// What a `write` or `writev` writes, part by part.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let [_, start, count, ..] = self.arguments;
        let vectored = self.name() == Some(Sysno::writev);
        (0..if vectored { count } else { 1 }).filter_map(move |index| {
            // SAFETY: as for `buffer`. An `iovec` is an address and a length.
            unsafe {
                let [start, length] = match vectored {
                    true => *(start as *const [usize; 2]).add(index),
                    false => [start, count],
                };
                (length > 0).then(|| core::slice::from_raw_parts(start as *const u8, length))
            }
        })
    }

    pub(crate) fn refused(&self, reason: &str) -> Stop {
        Stop::Refused(match self.name() {
            Some(name) => format!("it called `{name}`, and {reason}"),
            None => format!("it made the system call {}, and {reason}", self.number),
        })
    }
}

/// The result of a system call that failed.
pub(crate) const fn error(number: c_int) -> isize {
    -(number as isize)
}

/// Why a guest cannot go on.
#[derive(Clone, Debug)]
pub enum Stop {
    Failed(String),
    /// It needs something that our enclave does not offer.
    Refused(String),
    /// It cannot be measured faithfully.
    Skipped(String),
    Exited(c_int),
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Failed(cause) | Self::Refused(cause) | Self::Skipped(cause) => {
                cause.fmt(formatter)
            }
            Self::Exited(status) => write!(formatter, "it called exit({status})"),
        }
    }
}

impl core::error::Error for Stop {}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        Self(format!("{stop}"))
    }
}

/// Answers a guest's system calls. `None` leaves a call to Linux.
pub trait Kernel {
    /// It runs with the host's thread-locals, on the guest's stack.
    fn answer(&self, call: &Call) -> Result<Option<isize>, Stop>;

    /// For a thread that the guest has started, and so without the host's thread-locals or allocator.
    fn answer_other_thread(&self, _: &Call) -> Option<isize> {
        None
    }

    /// The address of the kernel's code for reading clocks without a system call, or 0.
    fn vdso(&self) -> usize {
        0
    }
}
