//! The system calls that `nix` does not wrap, or wraps without real-time signals.

use std::ffi::CString;
use std::io::IoSliceMut;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use libc::c_ulong;
use nix::errno::Errno;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::sys::{prctl, ptrace};
use nix::unistd::Pid;

/// Makes the command a tracee of the thread that starts it.
pub fn trace(command: &mut Command) {
    // SAFETY: the closure makes only system calls and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            // The working set is counted in the small pages that an enclave has.
            let _ = prctl::set_thp_disable(true);
            Ok(ptrace::traceme()?)
        });
    }
}

/// Gives the command a slightly lower, unusual limit for stacks. A thread's stack of that size then has the
/// default size, and one of 8 MiB was asked for.
pub fn mark_default_stacks(command: &mut Command) {
    let limits = getrlimit(Resource::RLIMIT_STACK).ok();
    let Some((soft, hard)) = limits.filter(|(soft, _)| (1 << 20..RLIM_INFINITY).contains(soft))
    else {
        return;
    };
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_STACK, soft - (148 << 10), hard)?));
    }
}

/// Disables speculative store bypass in the command and its descendants, as an enclave does.
pub fn disable_store_bypass(command: &mut Command) {
    let [feature, state, unused] = [
        libc::PR_SPEC_STORE_BYPASS as c_ulong,
        libc::PR_SPEC_DISABLE as c_ulong,
        0,
    ];
    // SAFETY: the closure makes one system call, which takes only numbers.
    unsafe {
        command.pre_exec(move || {
            let option = libc::PR_SET_SPECULATION_CTRL;
            Errno::result(libc::prctl(option, feature, state, unused, unused))?;
            Ok(())
        });
    }
}

/// Waits for a child or tracee of this thread to stop or end. `None` if there is none left.
pub fn wait() -> Option<(Pid, ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers.
    let mut usage = unsafe { std::mem::zeroed() };
    loop {
        // SAFETY: both pointers are to live values of the right types.
        let id = unsafe {
            libc::wait4(
                -1,
                &mut status,
                libc::__WALL | libc::__WNOTHREAD,
                &mut usage,
            )
        };
        match Errno::result(id) {
            Ok(id) => return Some((Pid::from_raw(id), ExitStatus::from_raw(status), usage)),
            Err(Errno::EINTR) => {}
            Err(_) => return None,
        }
    }
}

/// What all threads of this process have used so far.
pub fn usage_of_this_process() -> libc::rusage {
    use nix::sys::resource::{UsageWho, getrusage};
    let usage = getrusage(UsageWho::RUSAGE_SELF).expect("RUSAGE_SELF is always valid");
    *usage.as_ref()
}

/// Lets a tracee run to its next system call. It fails only if the tracee has been killed.
pub fn resume(thread: Pid, signal: i32) {
    // SAFETY: this request takes only numbers.
    unsafe {
        libc::ptrace(
            libc::PTRACE_SYSCALL,
            thread.as_raw(),
            0usize,
            signal as usize,
        )
    };
}

/// Makes a system call that does not exist, for a tracer to see.
pub fn mark(number: u64) {
    // SAFETY: the kernel does nothing but return an error.
    unsafe { libc::syscall(number as libc::c_long) };
}

/// Up to `length` bytes of a tracee's memory. It stops at the first page that is not mapped.
pub fn read(process: Pid, address: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    let remote = RemoteIoVec {
        base: address as usize,
        len: length,
    };
    let count = process_vm_readv(process, &mut [IoSliceMut::new(&mut bytes)], &[remote]);
    bytes.truncate(count.unwrap_or(0));
    bytes
}

pub fn read_word(process: Pid, address: u64) -> Option<u64> {
    Some(u64::from_le_bytes(
        *read(process, address, 8).first_chunk()?,
    ))
}

/// Writes whole words into a stopped tracee, even into its code.
pub fn write(thread: Pid, address: u64, bytes: &[u8]) -> Option<()> {
    let (words, _) = bytes.as_chunks();
    for (address, word) in (address..).step_by(8).zip(words) {
        ptrace::write(thread, address as _, i64::from_le_bytes(*word)).ok()?;
    }
    Some(())
}

/// The kernel's name for the protocol of a socket under `/proc`, such as `TCP` or `UNIX-STREAM`.
pub fn socket_protocol(path: &str) -> Option<String> {
    let (path, mut name) = (CString::new(path).ok()?, [0u8; 32]);
    let attribute = c"system.sockprotoname".as_ptr();
    // SAFETY: both strings end in NUL, and the buffer has the length that is given.
    let length = unsafe {
        libc::getxattr(
            path.as_ptr(),
            attribute,
            name.as_mut_ptr().cast(),
            name.len(),
        )
    };
    let name = name.get(..usize::try_from(length).ok()?.checked_sub(1)?)?;
    Some(String::from_utf8_lossy(name).into_owned())
}
