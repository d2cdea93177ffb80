//! What answers a guest's system calls in an enclave. It is no library OS: it answers a few calls itself,
//! sends a few out as OCALLs, and refuses the rest.

mod crossing;
#[cfg(feature = "image")]
mod image;
mod memory;
mod ocall;

use alloc::vec::Vec;
use core::cell::RefCell;

use syscalls::Sysno;

use crate::call::{Call, Kernel, Stop, error};
use crate::paths::{Lookup, Paths};
use crate::process;

pub use crossing::{Exchange, with_copies};
pub use memory::Memory;
pub use ocall::{Frame, Host, Request};

/// The descriptor of `/dev/urandom`, which no file of the host's has.
const RANDOM: usize = 1 << 30;
const ONE_THREAD: &str = "sgx-bench's enclave runs only one thread";
const NO_WRITING: &str = "sgx-bench's enclave writes no files";

pub struct Enclave<H> {
    pub memory: RefCell<Memory>,
    pub host: H,
    paths: Paths,
}

impl<H: Host> Kernel for Enclave<H> {
    fn answer(&self, call: &Call) -> Result<Option<isize>, Stop> {
        match process::answer(call)? {
            Some(result) => Ok(Some(result)),
            None => self.result_of(call).map(Some),
        }
    }
}

impl<H: Host> Enclave<H> {
    pub fn new(driver: &crate::driver::Driver, memory: Memory, host: H) -> Self {
        Self {
            memory: memory.into(),
            host,
            paths: Paths::of(driver),
        }
    }

    fn result_of(&self, call: &Call) -> Result<isize, Stop> {
        use Sysno::*;
        let [first, second, third, ..] = call.arguments;
        if let Some(lookup) = self.paths.look_up(call) {
            let opens = matches!(call.name(), Some(open | openat));
            return match lookup {
                Lookup::Readable(path) => ocall::forward(&self.host, call, Some(&path)),
                Lookup::Random if opens => Ok(RANDOM as isize),
                Lookup::Null if opens => Ok(libc::STDOUT_FILENO as isize),
                Lookup::Writing => Err(call.refused(NO_WRITING)),
                _ => Ok(error(libc::ENOENT)),
            };
        }
        let Some(name) = call.name() else {
            return Ok(error(libc::ENOSYS));
        };
        Ok(match name {
            brk => self.memory.borrow_mut().set_break(first) as isize,
            mmap | mprotect if third as i32 & libc::PROT_EXEC != 0 => {
                return Err(call.refused("sgx-bench's enclave cannot make memory executable"));
            }
            mmap => self.map(call)?,
            munmap => self.memory.borrow_mut().unmap(first, second),
            madvise if third as i32 == libc::MADV_DONTNEED => {
                self.memory.borrow_mut().clear(first, second)
            }
            madvise | mprotect | mlock | munlock | mlockall | munlockall | msync => 0,
            getrandom => self.random(call.buffer(0, second))?,
            read if first == RANDOM => self.random(call.buffer(1, third))?,
            _ if first == RANDOM => process::as_device(call).unwrap_or(error(libc::EINVAL)),
            futex => self.futex(call)?,
            poll if second > 0 => Self::poll(call),
            getpid | gettid | getppid | set_tid_address => 1,
            getuid | geteuid | getgid | getegid | rt_sigprocmask | sched_yield | fadvise64 => 0,
            fcntl | ioctl => process::as_device(call).unwrap_or(0),
            sched_getaffinity | getcwd => process::describe(call, &self.paths),
            // The C library and others do without these.
            mremap | prlimit64 | getrlimit | prctl | arch_prctl | getcpu | membarrier | mincore => {
                error(libc::ENOSYS)
            }
            write | writev if first <= 2 => {
                let bytes: Vec<u8> = call
                    .parts()
                    .flatten()
                    .copied()
                    .take(ocall::MOST_BYTES)
                    .collect();
                self.host
                    .ocall(Request::new(write, &[first, 0, bytes.len()]).sending(1, &bytes))?
            }
            clone | clone3 => {
                return Err(call.refused("sgx-bench's enclave starts no threads or processes"));
            }
            _ => ocall::forward(&self.host, call, None)?,
        })
    }

    fn random(&self, bytes: &mut [u8]) -> Result<isize, Stop> {
        self.host.random(bytes).map(|()| bytes.len() as isize)
    }

    /// A file is read into the mapping.
    fn map(&self, call: &Call) -> Result<isize, Stop> {
        let [wanted, length, _, flags, descriptor, offset] = call.arguments;
        let start = match flags as i32 & libc::MAP_FIXED {
            0 => self.memory.borrow_mut().map(length)?,
            _ => self.memory.borrow_mut().map_at(wanted, length),
        };
        if flags as i32 & libc::MAP_ANONYMOUS == 0 && start > 0 {
            let mut reading = *call;
            reading.number = Sysno::pread64 as usize;
            reading.arguments = [descriptor, start as usize, length, offset, 0, 0];
            let read = ocall::forward(&self.host, &reading, None)?;
            if read < 0 {
                self.memory.borrow_mut().unmap(start as usize, length);
                return Ok(read);
            }
        }
        Ok(start)
    }

    /// With one thread there is nobody to wake, and a wait can only time out.
    fn futex(&self, call: &Call) -> Result<isize, Stop> {
        let (operation, expected) = (call.arguments[1] as i32, call.arguments[2] as u32);
        let absolute = match operation & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT => false,
            libc::FUTEX_WAIT_BITSET => true,
            _ => return Ok(0),
        };
        let limit = call.buffer(3, size_of::<libc::timespec>());
        if *call.buffer(0, 4) != expected.to_le_bytes() {
            return Ok(error(libc::EAGAIN));
        } else if limit.is_empty() {
            return Err(call.refused(ONE_THREAD));
        }
        let monotonic = operation & libc::FUTEX_CLOCK_REALTIME == 0;
        let sleep = Request::new(Sysno::clock_nanosleep, &[monotonic.into(), absolute.into()]);
        self.host
            .ocall(sleep.sending(2, limit))
            .map(|_| error(libc::ETIMEDOUT))
    }

    /// Files and devices are always ready.
    fn poll(call: &Call) -> isize {
        let count = call.arguments[1];
        for entry in call
            .buffer(0, count * size_of::<libc::pollfd>())
            .chunks_mut(8)
        {
            entry.copy_within(4..6, 6);
        }
        count as isize
    }
}
