//! What a system call that has succeeded did to descriptors, files and memory.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::FileTypeExt;

use sgx_bench_record::program::{Calls, Resource, ResourceKind};
use syscalls::Sysno::{self, *};

use crate::calls::{Call, has};
use crate::memory::STACK_SLACK_BYTES;
use crate::resources::{PROCESS, ResourceId};
use crate::scope::Scope;
use crate::system::read_word;
use crate::tracee::{CHUNK_BYTES, Descriptor};

/// The piece in which a copy between two descriptors passes through a buffer.
const COPY_PIECE_BYTES: u64 = 64 << 10;

/// A call that has succeeded.
pub struct Effect<'a, 'b> {
    pub call: &'a Call,
    pub name: Sysno,
    pub result: u64,
    pub scope: &'a mut Scope<'b>,
    pub calls: &'a mut Calls,
    pub resource: &'a mut ResourceId,
}

impl Effect<'_, '_> {
    /// Fills in `calls` and `resource`, and returns the call's detail.
    pub fn apply(mut self) -> &'static str {
        let closes_folder = self.name == close && self.is_folder(self.call.arguments[0]);
        self.on_descriptors();
        self.on_files();
        if closes_folder {
            return "folder";
        }
        self.on_memory().or_else(|| self.variety()).unwrap_or("")
    }

    fn is_folder(&self, number: u64) -> bool {
        let descriptor = self.scope.tracee.descriptors.get(&(number as i32));
        descriptor.is_some_and(|descriptor| descriptor.is_folder)
    }

    fn on_descriptors(&mut self) {
        let Call {
            thread,
            arguments: [first, second, third, ..],
            ..
        } = *self.call;
        let (scope, new) = (&mut *self.scope, self.result as i32);
        let duplicates = matches!(second as i32, libc::F_DUPFD | libc::F_DUPFD_CLOEXEC);
        match self.name {
            // A process that is not dumpable hides the path.
            open | creat | openat | openat2 if self.call.path.is_none() => {
                scope.tracee.close(new);
                *self.resource = scope.descriptor(thread, self.result).resource;
            }
            open | creat | openat | openat2 => {
                let metadata = self
                    .call
                    .path
                    .as_ref()
                    .and_then(|path| fs::metadata(path).ok());
                let kind = metadata.as_ref().map(|metadata| metadata.file_type());
                if kind.is_some_and(|kind| kind.is_fifo()) {
                    *self.resource = scope.resources.named(ResourceKind::Pipe, "pipe");
                }
                let mut opened = Descriptor::to(*self.resource);
                opened.is_folder = kind.is_some_and(|kind| kind.is_dir());
                if let Some((path, metadata)) = self.call.path.as_ref().zip(metadata) {
                    opened.file = scope.hold(path, &metadata);
                }
                scope.tracee.descriptors.insert(new, opened);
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
        if let Some(file) = self.call.removed {
            scope.release(file);
        }
        match self.name {
            _ if self.call.creates => self.calls.items = 1,
            ftruncate => scope.extend(thread, first, second),
            fallocate if second == 0 => scope.extend(thread, first, third.saturating_add(fourth)),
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
        let [start, length, third, flags, ..] = self.call.arguments;
        let is_default_stack = self.scope.tracee.memory.is_default_stack(length);
        let (bytes, detail) = match self.name {
            mmap if has(flags, libc::MAP_STACK) && is_default_stack => {
                self.scope.tracee.memory.add_stack(self.call.thread, length);
                (length, "default stack")
            }
            madvise
                if is_default_stack
                    && self.call.registers.rsp.abs_diff(start + length) <= STACK_SLACK_BYTES =>
            {
                (length, "default stack")
            }
            mmap => {
                if has(third, libc::PROT_EXEC) {
                    self.scope.tracee.code = Default::default();
                    self.scope.resources.list[*self.resource].is_code |= *self.resource != PROCESS;
                }
                let detail = if has(flags, libc::MAP_SHARED) && has(third, libc::PROT_WRITE) {
                    if self.scope.resources.list[*self.resource].kind == ResourceKind::File {
                        let addresses = self.result..self.result + length;
                        self.scope
                            .tracee
                            .memory
                            .shared_files
                            .insert(addresses, *self.resource);
                    }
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
            msync | munmap if length > 0 => (self.write_back(start..start + length)?, "shared"),
            mremap => (if third > length { third } else { 0 }, ""),
            brk => {
                let before = self.scope.tracee.memory.heap_end.replace(self.result);
                (self.result.saturating_sub(before?), "")
            }
            madvise if third as i32 == libc::MADV_DONTNEED => (length, "discard"),
            madvise if matches!(third as i32, libc::MADV_REMOVE..=libc::MADV_DOFORK | libc::MADV_DONTDUMP..=libc::MADV_KEEPONFORK) => {
                (0, "fork, dump or removal")
            }
            clone | clone3 if has(self.call.clone_flags, libc::CLONE_THREAD) => (0, "thread"),
            clone | clone3 | fork | vfork => (
                self.scope.tracee.memory.forked_bytes(self.call.thread),
                "process",
            ),
            _ => return None,
        };
        if matches!(self.name, mmap | mremap | brk) {
            self.scope.tracee.memory.grow(self.call.thread, bytes);
        }
        self.calls.bytes = bytes;
        self.calls.chunks = bytes.div_ceil(CHUNK_BYTES);
        Some(detail)
    }

    /// How much of a shared file lies at the addresses that `msync` or `munmap` was given, if any does.
    fn write_back(&mut self, addresses: Range<u64>) -> Option<u64> {
        let memory = &mut self.scope.tracee.memory;
        let mapping = memory.shared_files.overlapping(&addresses).next();
        let mapping = mapping.map(|(mapped, file)| (mapped.clone(), *file));
        if self.name == munmap {
            if memory.is_default_stack(addresses.end - addresses.start) {
                memory.remove_stack(addresses.end - addresses.start);
            }
            memory.shared_files.remove(addresses.clone());
        }
        let (mapped, file) = mapping?;
        *self.resource = file;
        let file = &self.scope.resources.list[file];
        let size = fs::metadata(&file.name).ok().filter(|file| file.is_file());
        let bytes = mapped.end.min(addresses.end) - mapped.start.max(addresses.start);
        Some(size.map_or(bytes, |file| file.len().min(bytes)))
    }

    /// The detail of a call that does different jobs.
    fn variety(&mut self) -> Option<&'static str> {
        let [first, second, ..] = self.call.arguments.map(|argument| argument as i32);
        let Resource { kind, ref name, .. } = self.scope.resources.list[*self.resource];
        Some(match self.name {
            _ if self.calls.bytes > 0
                && kind == ResourceKind::Pseudo
                && name.ends_with("random") =>
            {
                "random"
            }
            futex => {
                self.calls.items = self.result;
                self.call.futex()
            }
            open | openat if self.is_folder(self.result) => "folder",
            fsync | fdatasync if self.is_folder(first as u64) => "folder",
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
