//! What the tracer knows of one process: its descriptors, and the paths that it has looked up.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::unistd::Pid;
use sgx_bench_record::program::{Calls, HIDDEN, ResourceKind};

use crate::clocks::Clocks;
use crate::code::Code;
use crate::holdings::Inode;
use crate::memory::Memory;
use crate::resources::{PROCESS, ResourceId, Resources, resolve};
use crate::system;

const BLOCK_BYTES: u64 = 4 << 10;
pub const CHUNK_BYTES: u64 = 16 << 10;
/// A process that has looked up more paths than this forgets them.
const MOST_PATHS: usize = 400_000;

#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    pub resource: ResourceId,
    pub position: u64,
    /// Where the last read or write ended.
    last_end: u64,
    pub is_accepted: bool,
    pub is_folder: bool,
    pub file: Option<Inode>,
}

impl Descriptor {
    pub fn to(resource: ResourceId) -> Self {
        Self {
            resource,
            ..Self::default()
        }
    }

    /// Counts a read or write of a file. Without an offset it moves the position.
    pub fn access(&mut self, offset: Option<u64>, bytes: u64, calls: &mut Calls) {
        let start = offset.unwrap_or(self.position);
        let Some(last) = bytes
            .checked_sub(1)
            .and_then(|rest| start.checked_add(rest))
        else {
            return;
        };
        let pieces = |size: u64| last / size - start / size + 1;
        let repeats_block =
            self.last_end > 0 && (self.last_end - 1) / BLOCK_BYTES == start / BLOCK_BYTES;
        calls.chunks += pieces(CHUNK_BYTES);
        calls.blocks += pieces(BLOCK_BYTES) - u64::from(repeats_block);
        calls.jumps += u64::from(start != self.last_end);
        self.last_end = last.saturating_add(1);
        if offset.is_none() {
            self.position = self.last_end;
        }
    }

    pub fn end(&self) -> u64 {
        self.last_end
    }
}

#[derive(Default)]
pub struct Tracee {
    pub is_child: bool,
    pub threads: u32,
    pub descriptors: HashMap<i32, Descriptor>,
    /// The descriptors that each epoll instance watches.
    pub watched: HashMap<i32, HashSet<i32>>,
    pub code: Code,
    pub clocks: Option<Clocks>,
    pub memory: Memory,
    looked_up: HashSet<u64>,
}

impl Tracee {
    pub fn first(resources: &mut Resources) -> Self {
        let names = ["standard input", "standard output", "standard error"];
        let streams = names.map(|name| Descriptor::to(resources.named(ResourceKind::Stream, name)));
        Self {
            descriptors: (0..).zip(streams).collect(),
            ..Self::default()
        }
    }

    pub fn fork(&self, child: Pid) -> Self {
        let mut clocks = self.clocks;
        if let Some(clocks) = &mut clocks {
            // What its copy of the counters holds is the parent's.
            clocks.take(child);
        }
        let mut descriptors = self.descriptors.clone();
        for descriptor in descriptors.values_mut() {
            descriptor.is_accepted = false;
        }
        Self {
            is_child: true,
            descriptors,
            watched: self.watched.clone(),
            clocks,
            memory: self.memory.clone(),
            ..Self::default()
        }
    }

    pub fn exec(&mut self, process: Pid) {
        let is_open = |number: &i32| fs::read_link(format!("/proc/{process}/fd/{number}")).is_ok();
        self.descriptors.retain(|number, _| is_open(number));
        self.watched.retain(|number, _| is_open(number));
        self.code = Code::default();
        self.clocks = Clocks::install(process);
        self.memory = Memory::of(process);
    }

    pub fn descriptor(
        &mut self,
        thread: Pid,
        number: u64,
        resources: &mut Resources,
    ) -> &mut Descriptor {
        let entry = self.descriptors.entry(number as i32);
        entry.or_insert_with(|| Descriptor::to(identify(thread, number as i32, resources)))
    }

    pub fn close(&mut self, number: i32) -> Option<Descriptor> {
        self.watched.remove(&number);
        for set in self.watched.values_mut() {
            set.remove(&number);
        }
        self.descriptors.remove(&number)
    }

    /// Notes that the process has looked `path` up, and says whether that was the first time.
    pub fn is_new(&mut self, path: &Path) -> bool {
        if self.looked_up.len() >= MOST_PATHS {
            self.looked_up.clear();
        }
        let mut hasher = DefaultHasher::new();
        path.hash(&mut hasher);
        self.looked_up.insert(hasher.finish())
    }
}

/// What a descriptor is that the tracer did not see opened by name.
fn identify(thread: Pid, number: i32, resources: &mut Resources) -> ResourceId {
    let link = format!("/proc/{thread}/fd/{number}");
    let target = match fs::read_link(&link) {
        Ok(target) if target.is_absolute() => return resources.at(&target),
        Ok(target) => target.to_string_lossy().into_owned(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return PROCESS,
        Err(_) => return resources.named(ResourceKind::Stream, HIDDEN),
    };
    match system::socket_protocol(&link) {
        Some(protocol) if protocol.starts_with("UNIX") => {
            resources.named(ResourceKind::UnixSocket, "Unix socket")
        }
        Some(protocol) => resources.named(ResourceKind::Network, protocol.trim_end_matches("v6")),
        None if target.starts_with("pipe:") => resources.named(ResourceKind::Pipe, "pipe"),
        None if target.contains("eventfd") => resources.named(ResourceKind::Eventfd, "eventfd"),
        None => PROCESS,
    }
}

/// The path at `address`, which may be relative to the descriptor `folder`. `None` if it is empty.
pub fn path_at(thread: Pid, folder: i32, address: u64) -> Option<PathBuf> {
    let bytes = system::read(thread, address, libc::PATH_MAX as usize);
    let text = bytes
        .split(|byte| *byte == 0)
        .next()
        .filter(|text| !text.is_empty())?;
    let path = Path::new(OsStr::from_bytes(text));
    let base = match folder {
        _ if path.is_absolute() => return Some(resolve(path)),
        libc::AT_FDCWD => format!("/proc/{thread}/cwd"),
        _ => format!("/proc/{thread}/fd/{folder}"),
    };
    Some(resolve(&fs::read_link(base).ok()?.join(path)))
}
