//! One system call, from its entry to its return: what it acts on, and how it ends.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use sgx_bench_image::Registers;
use sgx_bench_record::program::Calls;
use syscalls::Sysno::{self, *};

use crate::effect::Effect;
use crate::holdings::Inode;
use crate::resources::{Key, PROCESS, ResourceId};
use crate::scope::Scope;
use crate::system::read_word;
use crate::tracee::{Tracee, path_at};

/// A traced call that takes longer has waited for something else than the tracer.
const SLOW: Duration = Duration::from_micros(100);
/// A thread that has been in one call for longer has nothing to do, whatever the call is.
const ASLEEP: Duration = Duration::from_millis(1);

/// A system call that has been entered.
pub struct Call {
    pub thread: Pid,
    pub number: u64,
    pub name: Option<Sysno>,
    pub arguments: [u64; 6],
    pub registers: Registers,
    pub path: Option<PathBuf>,
    /// `clone`'s flags, which `clone3` keeps in memory.
    pub clone_flags: u64,
    /// The file that loses its last name, or that has none and loses a descriptor.
    pub removed: Option<Inode>,
    /// Whether it opens a file that does not exist yet.
    pub creates: bool,
    resource: ResourceId,
    entered: Instant,
}

impl Call {
    /// Reads what may be gone when the call returns.
    pub fn enter(thread: Pid, registers: &libc::user_regs_struct, scope: &mut Scope) -> Self {
        let &libc::user_regs_struct {
            rdi,
            rsi,
            rdx,
            r10,
            r8,
            r9,
            rip,
            rsp,
            rbp,
            orig_rax,
            ..
        } = registers;
        let name = Sysno::new(orig_rax as usize);
        let by_descriptor = |number| (None, Some(number));
        let (path, descriptor) = match name.unwrap_or(getpid) {
            open | creat | stat | lstat | access | readlink | unlink | rename | mkdir | rmdir
            | chmod | chown | truncate | chdir | statfs | execve => {
                (path_at(thread, libc::AT_FDCWD, rdi), None)
            }
            openat | openat2 | newfstatat | statx | faccessat | faccessat2 | readlinkat
            | unlinkat | renameat | renameat2 | mkdirat | fchmodat | fchownat => {
                (path_at(thread, rdi as i32, rsi), Some(rdi))
            }
            read | write | pread64 | pwrite64 | readv | writev | preadv | pwritev | preadv2
            | pwritev2 | close | fstat | lseek | fsync | fdatasync | ftruncate | fallocate
            | fchmod | fcntl | flock | ioctl | getdents | getdents64 | sendfile | connect
            | bind | listen | accept | accept4 | shutdown | sendto | recvfrom | sendmsg
            | recvmsg | sendmmsg | recvmmsg | setsockopt | getsockopt => by_descriptor(rdi),
            copy_file_range | splice => by_descriptor(rdx),
            mmap if !has(r10, libc::MAP_ANONYMOUS) => by_descriptor(r8),
            _ => (None, None),
        };
        let with_names = |path: PathBuf, names| {
            let file = fs::metadata(path).ok().filter(|file| file.nlink() == names);
            Inode::of(&file?)
        };
        let removed = match name {
            Some(unlink | unlinkat) => path.clone().and_then(|path| with_names(path, 1)),
            Some(close) if scope.descriptor(thread, rdi).file.is_some() => {
                with_names(format!("/proc/{thread}/fd/{}", rdi as i32).into(), 0)
            }
            _ => None,
        };
        let may_create = match name {
            Some(open) => has(rsi, libc::O_CREAT),
            Some(openat) => has(rdx, libc::O_CREAT),
            name => name == Some(creat),
        };
        Self {
            thread,
            removed,
            creates: may_create && path.as_ref().is_some_and(|path| !path.exists()),
            number: orig_rax,
            name,
            arguments: [rdi, rsi, rdx, r10, r8, r9],
            registers: Registers { rip, rsp, rbp },
            clone_flags: match name {
                Some(clone) => rdi,
                Some(clone3) => read_word(thread, rdi).unwrap_or(0),
                _ => 0,
            },
            resource: match (&path, descriptor) {
                (Some(path), _) => scope.resources.at(path),
                (None, Some(number)) => scope.descriptor(thread, number).resource,
                (None, None) => PROCESS,
            },
            path,
            entered: Instant::now(),
        }
    }

    /// Counts the call, and returns the group that it falls in. A negative `result` is an error.
    pub fn exit(&self, result: i64, scope: &mut Scope) -> Key {
        let (mut calls, taken) = (Calls::default(), self.entered.elapsed());
        let mut resource = self.resource;
        let detail = match (self.name, u64::try_from(result)) {
            (Some(name), Ok(result)) => {
                if let Some(path) = &self.path {
                    scope.look_up(path, self.number);
                }
                let effect = Effect {
                    call: self,
                    name,
                    result,
                    scope,
                    calls: &mut calls,
                    resource: &mut resource,
                };
                effect.apply()
            }
            _ => self.failure(-result as i32, scope),
        };
        calls.items += self.watched(scope.tracee);
        calls.count = 1;
        calls.slow_ns = if taken > SLOW {
            taken.as_nanos() as u64
        } else {
            0
        };
        scope.add(resource, self.number, detail, calls)
    }

    fn failure(&self, error: i32, scope: &mut Scope) -> &'static str {
        // What was noted for a descriptor that is not open must not stick to its number.
        if error == libc::EBADF && self.resource == PROCESS {
            scope.tracee.close(self.arguments[0] as i32);
        }
        match self.name {
            Some(futex) if error != libc::EAGAIN && self.futex() == "wait" => "wait",
            Some(connect) if error == libc::EINPROGRESS => {
                scope.name_socket(self.thread, self.arguments[0], self.arguments[1]);
                ""
            }
            // It returns whatever the interrupted code had in its register.
            Some(rt_sigreturn) => "",
            _ if error == libc::ENOENT && self.path.is_some() => "missing",
            _ => "failed",
        }
    }

    /// How many descriptors a poll covers.
    fn watched(&self, tracee: &Tracee) -> u64 {
        match self.name {
            _ if self.is_epoll_wait() => {
                let watched = tracee.watched.get(&(self.arguments[0] as i32));
                watched.map_or(0, |set| set.len() as u64)
            }
            Some(poll | ppoll) => u64::from(self.arguments[1] as u16),
            Some(select | pselect6) => u64::from(self.arguments[0] as u16),
            _ => 0,
        }
    }

    /// Whether its thread has nothing to do until something else happens.
    pub fn waits(&self) -> bool {
        self.is_poll() || self.name == Some(futex) || self.entered.elapsed() > ASLEEP
    }

    pub fn is_poll(&self) -> bool {
        self.is_epoll_wait() || matches!(self.name, Some(poll | ppoll | select | pselect6))
    }

    pub fn is_epoll_wait(&self) -> bool {
        matches!(self.name, Some(epoll_wait | epoll_pwait | epoll_pwait2))
    }

    pub fn futex(&self) -> &'static str {
        match self.arguments[1] as i32 & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET => "wait",
            libc::FUTEX_LOCK_PI | libc::FUTEX_TRYLOCK_PI | libc::FUTEX_UNLOCK_PI => {
                "priority inheritance"
            }
            _ => "wake",
        }
    }
}

/// Whether an argument has any of the flags.
pub fn has(argument: u64, flags: i32) -> bool {
    argument as i32 & flags != 0
}
