//! Adds what one process does to the totals: transfers, lookups and loaded images.

use std::fs;
use std::path::Path;

use nix::unistd::Pid;
use sgx_bench_record::program::{Calls, ResourceKind};
use syscalls::Sysno::{self, execve, mmap};

use crate::code::{Mapping, mappings};
use crate::holdings::Inode;
use crate::resources::{Key, ResourceId, Resources};
use crate::system;
use crate::tracee::{CHUNK_BYTES, Descriptor, Tracee};

/// A listed file of this size is always told apart from its folder, since its kind decides much.
const LARGE_FILE_BYTES: u64 = 1 << 20;

/// Where a call's effects are counted.
pub struct Scope<'a> {
    pub tracee: &'a mut Tracee,
    pub resources: &'a mut Resources,
    pub in_start_up: bool,
}

impl Scope<'_> {
    pub fn add(
        &mut self,
        resource: ResourceId,
        number: u64,
        detail: &'static str,
        calls: Calls,
    ) -> Key {
        let key = Key {
            resource,
            number,
            detail,
            in_child: self.tracee.is_child,
            in_start_up: self.in_start_up,
        };
        let total = &mut self.resources.group(key).calls;
        total.count += calls.count;
        total.bytes = total.bytes.saturating_add(calls.bytes);
        total.chunks += calls.chunks;
        total.blocks += calls.blocks;
        total.jumps += calls.jumps;
        total.items += calls.items;
        total.slow_ns += calls.slow_ns;
        key
    }

    /// Counts the program and its loader, which the kernel has mapped for a new process image.
    pub fn load_image(&mut self, process: Pid) {
        let program = fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default();
        for mapping in mappings(process) {
            let path = Path::new(&mapping.path);
            if path.is_absolute() {
                self.look_up(path, execve as u64);
                let resource = self.resources.at(path);
                self.resources.list[resource].is_code = true;
                self.resources.list[resource].is_program |= path == program;
                self.add_mapping(&mapping, execve);
            }
        }
    }

    /// Counts the files that a new process has mapped from its parent, which Gramine maps again.
    pub fn inherit_files(&mut self, process: Pid) {
        for mapping in mappings(process).iter().filter(|mapping| mapping.is_file()) {
            self.add_mapping(mapping, mmap);
        }
    }

    fn add_mapping(&mut self, mapping: &Mapping, call: Sysno) {
        let (resource, bytes) = (self.resources.at(mapping.path.as_ref()), mapping.bytes());
        let calls = Calls {
            bytes,
            chunks: bytes.div_ceil(CHUNK_BYTES),
            ..Calls::default()
        };
        self.add(resource, call as u64, "image", calls);
    }

    pub fn descriptor(&mut self, thread: Pid, number: u64) -> &mut Descriptor {
        self.tracee.descriptor(thread, number, self.resources)
    }

    pub fn transfer(&mut self, thread: Pid, number: u64, offset: Option<u64>, bytes: u64) -> Calls {
        let descriptor = self.tracee.descriptor(thread, number, self.resources);
        let mut calls = Calls {
            bytes,
            ..Calls::default()
        };
        if self.resources.list[descriptor.resource].kind == ResourceKind::File {
            descriptor.access(offset, bytes, &mut calls);
            let end = descriptor.end();
            self.extend(thread, number, end);
        } else {
            calls.chunks = bytes.div_ceil(CHUNK_BYTES);
        }
        calls
    }

    /// Notes that an open file has at least this size.
    pub fn extend(&mut self, thread: Pid, number: u64, bytes: u64) {
        let Descriptor { resource, file, .. } = *self.descriptor(thread, number);
        let size_bytes = &mut self.resources.list[resource].size_bytes;
        *size_bytes = bytes.max(*size_bytes);
        if let Some(file) = file {
            self.resources.holdings.resize(file, |old| old.max(bytes));
        }
    }

    /// Notes what a regular file holds as it is opened.
    pub fn hold(&mut self, path: &Path, metadata: &fs::Metadata) -> Option<Inode> {
        let (file, resource) = (Inode::of(metadata)?, self.resources.at(path));
        if self.resources.list[resource].kind != ResourceKind::File {
            return None;
        }
        let folder = self.resources.at(path.parent()?);
        if self.resources.holdings.open(file, folder, metadata.len()) {
            self.resources.list[resource].existing_bytes += metadata.len();
        }
        Some(file)
    }

    /// A file has lost its last name, or a descriptor of such a file is closed. It lasts while it is open.
    pub fn release(&mut self, file: Inode) {
        let mut descriptors = self.tracee.descriptors.values();
        if !descriptors.any(|descriptor| descriptor.file == Some(file)) {
            self.resources.holdings.remove(file);
        }
    }

    /// Counts the parts of a path that the process has not looked up before.
    pub fn look_up(&mut self, path: &Path, number: u64) {
        let resource = self.resources.at(path);
        if self.resources.list[resource].kind == ResourceKind::File {
            let size_bytes = &mut self.resources.list[resource].size_bytes;
            *size_bytes = fs::metadata(path)
                .map_or(0, |file| file.len())
                .max(*size_bytes);
            for part in path.ancestors().filter(|part| part.parent().is_some()) {
                self.find(part, resource, number);
            }
        }
    }

    /// Counts the entries of a folder that is listed.
    pub fn list(&mut self, folder: &Path, number: u64) {
        let resource = self.resources.at(folder);
        let is_first = self.tracee.is_new(&folder.join("\0listed"));
        if is_first && self.resources.list[resource].kind == ResourceKind::File {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                let is_large =
                    || fs::metadata(&path).is_ok_and(|file| file.len() >= LARGE_FILE_BYTES);
                let counted_with = match self.resources.has_room() || is_large() {
                    true => self.resources.at(&path),
                    false => resource,
                };
                self.find(&path, counted_with, number);
            }
        }
    }

    fn find(&mut self, path: &Path, resource: ResourceId, number: u64) {
        if !self.tracee.is_new(path) {
            return;
        }
        let (detail, bytes) = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => ("folder found", 0),
            other => ("file found", other.map_or(0, |metadata| metadata.len())),
        };
        let chunks = bytes.div_ceil(CHUNK_BYTES);
        self.add(
            resource,
            number,
            detail,
            Calls {
                items: 1,
                bytes,
                chunks,
                ..Calls::default()
            },
        );
    }

    /// Names a network socket after the port that it is bound or connected to.
    pub fn name_socket(&mut self, thread: Pid, number: u64, address: u64) -> ResourceId {
        let unnamed = self.descriptor(thread, number).resource;
        let socket = &self.resources.list[unnamed];
        let address = system::read(thread, address, 4);
        let (ResourceKind::Network, &[_, _, high, low]) = (socket.kind, &address[..]) else {
            return unnamed;
        };
        let protocol = socket.name.split(' ').next().unwrap_or_default();
        let name = format!("{protocol} port {}", u16::from_be_bytes([high, low]));
        let resource = self.resources.named(ResourceKind::Network, &name);
        self.descriptor(thread, number).resource = resource;
        resource
    }
}
