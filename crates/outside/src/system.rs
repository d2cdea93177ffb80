//! [`Outside`] by system calls. Natively the workloads call it, and from an enclave the OCALLs do.

use std::ffi::CString;
use std::hint::black_box;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use sgx_bench_workloads::{CHILD_EXIT_CODE, Error, Outside, Pages, Result, Spawn, Wake};

use crate::mapping::Mapping;
use crate::programs::MINIMAL;

const NANOSECONDS: u64 = 1_000_000_000;

pub struct System {
    minimal: CString,
}

fn failure(call: &str, error: io::Error) -> Error {
    Error(format!("{call} failed: {error}"))
}

/// Makes a call that returns -1 and sets errno, again when a signal interrupts it.
#[inline]
fn retry(name: &str, mut call: impl FnMut() -> isize) -> Result<usize> {
    loop {
        if let Ok(result) = usize::try_from(call()) {
            return Ok(result);
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(failure(name, error));
        }
    }
}

/// For a call that returns its error number.
fn by_number(name: &str, number: libc::c_int) -> Result<()> {
    if number == 0 {
        Ok(())
    } else {
        Err(failure(name, io::Error::from_raw_os_error(number)))
    }
}

impl System {
    /// `programs` is the folder that holds the minimal program.
    pub fn new(programs: &Path) -> Self {
        // A path holds no NUL.
        Self {
            minimal: CString::new(programs.join(MINIMAL).into_os_string().into_vec())
                .unwrap_or_default(),
        }
    }

    /// Locks the process's present and future memory.
    pub fn lock_memory() -> Result<()> {
        retry(
            "mlockall",
            // SAFETY: it takes only flags.
            || unsafe { libc::mlockall(libc::MCL_CURRENT | libc::MCL_FUTURE) } as isize,
        )
        .map(drop)
    }

    fn start(&self, how: Spawn) -> Result<libc::pid_t> {
        let path = self.minimal.as_ptr();
        let (arguments, environment) = ([path, null()], [null::<libc::c_char>()]);
        if how == Spawn::Posix {
            let mut child = 0;
            // SAFETY: the path is a C string, and both lists end in null.
            let number = unsafe {
                libc::posix_spawn(
                    &mut child,
                    path,
                    null(),
                    null(),
                    arguments.as_ptr().cast(),
                    environment.as_ptr().cast(),
                )
            };
            return by_number("posix_spawn", number).map(|()| child);
        }
        // SAFETY: the child calls only `execve` and `_exit`, which are async-signal-safe.
        unsafe {
            match retry("fork", || libc::fork() as isize)? {
                0 if how == Spawn::Fork => libc::_exit(CHILD_EXIT_CODE.into()),
                0 => {
                    libc::execve(path, arguments.as_ptr(), environment.as_ptr());
                    libc::_exit(127)
                }
                child => Ok(child as libc::pid_t),
            }
        }
    }
}

impl Outside for System {
    #[inline(never)]
    fn nothing(&self) -> Result<()> {
        black_box(());
        Ok(())
    }

    fn system_call(&self) -> Result<()> {
        // SAFETY: it takes nothing. No C library caches its result.
        retry("getppid", || unsafe { libc::getppid() } as isize).map(drop)
    }

    fn random(&self, mut bytes: &mut [u8]) -> Result<()> {
        while !bytes.is_empty() {
            // SAFETY: the length goes with the buffer.
            let count = retry("getrandom", || unsafe {
                libc::getrandom(bytes.as_mut_ptr().cast(), bytes.len(), 0)
            })?;
            bytes = &mut bytes[count..];
        }
        Ok(())
    }

    fn write(&self, descriptor: u64, bytes: &[u8]) -> Result<usize> {
        // SAFETY: the length goes with the buffer.
        retry("write", || unsafe {
            libc::write(descriptor as i32, bytes.as_ptr().cast(), bytes.len())
        })
    }

    fn read(&self, descriptor: u64, bytes: &mut [u8]) -> Result<usize> {
        // SAFETY: the length goes with the buffer.
        retry("read", || unsafe {
            libc::read(descriptor as i32, bytes.as_mut_ptr().cast(), bytes.len())
        })
    }

    fn spawn(&self, how: Spawn) -> Result<u8> {
        let (child, mut status) = (self.start(how)?, 0);
        retry(
            "waitpid",
            // SAFETY: it writes one int through the reference.
            || unsafe { libc::waitpid(child, &mut status, 0) } as isize,
        )?;
        if !libc::WIFEXITED(status) {
            return Err(Error(format!(
                "the child was killed by signal {}",
                libc::WTERMSIG(status)
            )));
        }
        Ok(libc::WEXITSTATUS(status) as u8)
    }

    fn now_ns(&self) -> Result<u64> {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        retry(
            "clock_gettime",
            // SAFETY: it writes one timespec through the reference.
            || unsafe { libc::clock_gettime(crate::clock::id(), &mut time) } as isize,
        )?;
        Ok(time.tv_sec as u64 * NANOSECONDS + time.tv_nsec as u64)
    }

    fn sleep(&self, wake: Wake) -> Result<()> {
        let (flags, nanoseconds) = match wake {
            Wake::At(time) => (libc::TIMER_ABSTIME, time),
            Wake::After(time) => (0, time),
        };
        let mut time = libc::timespec {
            tv_sec: (nanoseconds / NANOSECONDS) as _,
            tv_nsec: (nanoseconds % NANOSECONDS) as _,
        };
        loop {
            let asked = time;
            let remaining = if flags == 0 {
                &raw mut time
            } else {
                null_mut()
            };
            // SAFETY: it reads one timespec, and writes one unless that pointer is null.
            match unsafe { libc::clock_nanosleep(crate::clock::id(), flags, &asked, remaining) } {
                libc::EINTR => {}
                number => return by_number("clock_nanosleep", number),
            }
        }
    }

    fn pages(&self, bytes: usize) -> Result<Pages> {
        Mapping::pages(bytes).map_err(|error| failure("mmap", error))
    }
}
