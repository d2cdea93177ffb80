//! What one system call acted on, and how much it moved.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use nix::unistd::Pid;
use sgx_bench_image::Registers;
use sgx_bench_process::status;
use sgx_bench_record::program::{Calls, ResourceKind};
use syscalls::Sysno::{self, *};

use crate::resources::{Key, PROCESS, ResourceId};
use crate::scope::Scope;
use crate::system::read_word;
use crate::tracee::{CHUNK_BYTES, Descriptor, Tracee, path_at};

/// The piece in which a copy between two descriptors passes through a buffer.
const COPY_PIECE_BYTES: u64 = 64 << 10;

/// A system call that has been entered.
pub struct Call {
    pub thread: Pid,
    pub number: u64,
    pub name: Option<Sysno>,
    pub arguments: [u64; 6],
    pub registers: Registers,
    pub path: Option<PathBuf>,
    /// `clone`'s flags, which `clone3` keeps in memory.
    clone_flags: u64,
    resource: ResourceId,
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
        Self {
            thread,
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
        }
    }

    /// Counts the call, and returns the group that it falls in. A negative `result` is an error.
    pub fn exit(&self, result: i64, scope: &mut Scope) -> Key {
        let mut calls = Calls::default();
        let mut resource = self.resource;
        let detail = match (self.name, u64::try_from(result)) {
            (Some(name), Ok(result)) => {
                if let Some(path) = &self.path {
                    scope.look_up(path, self.number);
                }
                let mut effect = Effect {
                    call: self,
                    name,
                    result,
                    scope,
                    calls: &mut calls,
                    resource: &mut resource,
                };
                effect.on_descriptors();
                effect.on_files();
                effect
                    .on_memory()
                    .or_else(|| effect.variety())
                    .unwrap_or("")
            }
            _ => self.failure(-result as i32, scope),
        };
        calls.items += self.watched(scope.tracee);
        calls.count = 1;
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

    pub fn is_epoll_wait(&self) -> bool {
        matches!(self.name, Some(epoll_wait | epoll_pwait | epoll_pwait2))
    }

    fn futex(&self) -> &'static str {
        match self.arguments[1] as i32 & libc::FUTEX_CMD_MASK {
            libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET => "wait",
            libc::FUTEX_LOCK_PI | libc::FUTEX_TRYLOCK_PI | libc::FUTEX_UNLOCK_PI => {
                "priority inheritance"
            }
            _ => "wake",
        }
    }
}

/// A call that has succeeded.
struct Effect<'a, 'b> {
    call: &'a Call,
    name: Sysno,
    result: u64,
    scope: &'a mut Scope<'b>,
    calls: &'a mut Calls,
    resource: &'a mut ResourceId,
}

impl Effect<'_, '_> {
    fn on_descriptors(&mut self) {
        let Call {
            thread,
            arguments: [first, second, third, ..],
            ..
        } = *self.call;
        let (scope, new) = (&mut *self.scope, self.result as i32);
        let duplicates = matches!(second as i32, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC);
        match self.name {
            open | creat | openat | openat2 => {
                let metadata = self
                    .call
                    .path
                    .as_ref()
                    .and_then(|path| fs::metadata(path).ok());
                if metadata.is_some_and(|metadata| metadata.file_type().is_fifo()) {
                    *self.resource = scope.resources.named(ResourceKind::Pipe, "pipe");
                }
                scope
                    .tracee
                    .descriptors
                    .insert(new, Descriptor::to(*self.resource));
            }
            dup | dup2 | dup3 | fcntl if self.name != fcntl || duplicates => {
                let mut copy = *scope.descriptor(thread, first);
                copy.is_accepted = false;
                scope.tracee.descriptors.insert(new, copy);
            }
            socket => {
                scope.tracee.close(new);
                *self.resource = scope.descriptor(thread, self.result).resource;
            }
            bind | connect => *self.resource = scope.name_socket(thread, first, second),
            accept | accept4 => {
                let mut connection = Descriptor::to(*self.resource);
                connection.is_accepted = true;
                scope.tracee.descriptors.insert(new, connection);
            }
            close => drop(scope.tracee.close(first as i32)),
            close_range if !has(third, libc::CLOSE_RANGE_CLOEXEC as i32) => {
                let range = first as u32..=second as u32;
                scope
                    .tracee
                    .descriptors
                    .retain(|number, _| !range.contains(&(*number as u32)));
            }
            epoll_ctl => {
                let watched = scope.tracee.watched.entry(first as i32).or_default();
                match second as i32 {
                    libc::EPOLL_CTL_DEL => watched.remove(&(third as i32)),
                    _ => watched.insert(third as i32),
                };
            }
            lseek => scope.descriptor(thread, first).position = self.result,
            _ => {}
        }
    }

    fn on_files(&mut self) {
        let Call {
            thread,
            number,
            arguments: [first, second, third, fourth, ..],
            ..
        } = *self.call;
        let (scope, bytes) = (&mut *self.scope, self.result);
        let opens_to_write = |flags| has(flags, libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT);
        scope.resources.list[*self.resource].is_written |= match self.name {
            open => opens_to_write(second),
            openat => opens_to_write(third),
            creat | unlink | unlinkat | rename | renameat | renameat2 | truncate => true,
            _ => false,
        };
        match self.name {
            read | write | readv | writev | sendto | recvfrom | sendmsg | recvmsg => {
                *self.calls = scope.transfer(thread, first, None, bytes);
            }
            pread64 | pwrite64 | preadv | pwritev | preadv2 | pwritev2 => {
                let offset = Some(fourth).filter(|offset| *offset != u64::MAX);
                *self.calls = scope.transfer(thread, first, offset, bytes);
            }
            sendfile | copy_file_range | splice => {
                let (from, offset, to) = match self.name {
                    sendfile => (second, third, first),
                    _ => (first, second, third),
                };
                let offset = read_word(thread, offset).map(|end| end.saturating_sub(bytes));
                let mut source = scope.transfer(thread, from, offset, bytes);
                *self.calls = scope.transfer(thread, to, None, bytes);
                source.items = bytes.div_ceil(COPY_PIECE_BYTES);
                self.calls.items = source.items;
                let resource = scope.descriptor(thread, from).resource;
                scope.add(resource, number, "source", source);
            }
            sendmmsg | recvmmsg => {
                let length = |index| {
                    read_word(thread, second + 64 * index + 56).map(|word| word & 0xffff_ffff)
                };
                *self.calls = scope.transfer(
                    thread,
                    first,
                    None,
                    (0..self.result).filter_map(length).sum(),
                );
                self.calls.items = self.result;
            }
            getrandom => self.calls.bytes = bytes,
            getdents | getdents64 if bytes > 0 => {
                if let Ok(folder) = fs::read_link(format!("/proc/{thread}/fd/{first}")) {
                    scope.list(&folder, number);
                }
            }
            _ => {}
        }
    }

    /// Returns the detail of a call that maps or copies memory.
    fn on_memory(&mut self) -> Option<&'static str> {
        let [_, length, third, flags, ..] = self.call.arguments;
        let (bytes, detail) = match self.name {
            mmap => {
                if has(third, libc::PROT_EXEC) {
                    self.scope.tracee.code = Default::default();
                    self.scope.resources.list[*self.resource].is_code = true;
                }
                let detail = if has(flags, libc::MAP_SHARED) && has(third, libc::PROT_WRITE) {
                    "shared"
                } else if *self.resource == PROCESS
                    && (third == 0 || has(flags, libc::MAP_NORESERVE))
                {
                    "reserved"
                } else {
                    ""
                };
                (length, detail)
            }
            mremap => (if third > length { third } else { 0 }, ""),
            brk => {
                let before = self.scope.tracee.heap_end.replace(self.result);
                (self.result.saturating_sub(before?), "")
            }
            madvise if third as i32 == libc::MADV_DONTNEED => (length, "discard"),
            clone | clone3 if has(self.call.clone_flags, libc::CLONE_THREAD) => (0, "thread"),
            clone | clone3 | fork | vfork => {
                let size = |name| status::bytes(self.call.thread, name).unwrap_or(0);
                (size("VmData") + size("VmStk"), "process")
            }
            _ => return None,
        };
        self.calls.bytes = bytes;
        self.calls.chunks = bytes.div_ceil(CHUNK_BYTES);
        Some(detail)
    }

    /// The detail of a call that does different jobs.
    fn variety(&mut self) -> Option<&'static str> {
        let [first, second, ..] = self.call.arguments.map(|argument| argument as i32);
        let kind = self.scope.resources.list[*self.resource].kind;
        Some(match self.name {
            futex => {
                self.calls.items = self.result;
                self.call.futex()
            }
            fcntl if second == libc::F_SETFL => "set flags",
            fcntl if matches!(second, libc::F_GETLK | libc::F_SETLK | libc::F_SETLKW) => "lock",
            ioctl if second == libc::FIONBIO as i32 => "set flags",
            ioctl if second == libc::FIONREAD as i32 => "query",
            clock_gettime
                if first < 0
                    || matches!(
                        first,
                        libc::CLOCK_PROCESS_CPUTIME_ID | libc::CLOCK_THREAD_CPUTIME_ID
                    ) =>
            {
                "CPU time"
            }
            socket | socketpair if first == libc::AF_UNIX && second & 0xf != libc::SOCK_STREAM => {
                "Unix datagrams"
            }
            socket if !matches!(first, libc::AF_UNIX | libc::AF_INET | libc::AF_INET6) => {
                "other family"
            }
            sendmsg if kind == ResourceKind::UnixSocket => {
                let control_length = self.call.arguments[1]
                    + std::mem::offset_of!(libc::msghdr, msg_controllen) as u64;
                (read_word(self.call.thread, control_length)? > 0).then_some("descriptors")?
            }
            _ => return None,
        })
    }
}

/// Whether an argument has any of the flags.
fn has(argument: u64, flags: i32) -> bool {
    argument as i32 & flags != 0
}
