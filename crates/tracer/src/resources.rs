//! The totals of the calls on each file, socket and pipe. Their size does not grow with the calls.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use sgx_bench_record::program::{Calls, Resource, ResourceKind};

use crate::call_name;
use crate::holdings::Holdings;

/// Beyond this many resources, a new file is counted with its folder.
const MOST_FILES: usize = 2000;
/// Beyond this many, it is counted with the nearest folder that is known.
const MOST_RESOURCES: usize = 2500;

pub type ResourceId = usize;
pub const PROCESS: ResourceId = 0;

/// What makes calls alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub resource: ResourceId,
    pub number: u64,
    pub detail: &'static str,
    pub in_child: bool,
    pub in_start_up: bool,
}

#[derive(Default)]
pub struct Group {
    pub calls: Calls,
    /// By how many samples `calls.callers` leads all other stacks together.
    lead: u64,
}

impl Group {
    /// Boyer and Moore's vote, which ends with the stack of the majority if there is one.
    pub fn vote(&mut self, callers: Vec<String>) {
        if self.lead == 0 || self.calls.callers == callers {
            self.calls.callers = callers;
            self.lead += 1;
        } else {
            self.lead -= 1;
        }
    }
}

pub struct Resources {
    pub list: Vec<Resource>,
    pub holdings: Holdings,
    ids: HashMap<(ResourceKind, String), ResourceId>,
    groups: HashMap<Key, Group>,
}

impl Resources {
    pub fn new() -> Self {
        Self {
            list: vec![Resource::default()],
            holdings: Holdings::default(),
            ids: HashMap::new(),
            groups: HashMap::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Whether files that are only listed still leave enough room for those that are used.
    pub fn has_room(&self) -> bool {
        self.list.len() < MOST_FILES / 2
    }

    pub fn named(&mut self, kind: ResourceKind, name: &str) -> ResourceId {
        let key = (kind, name.to_owned());
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        let name = if self.list.len() < MOST_RESOURCES {
            name
        } else {
            "others"
        };
        *self.ids.entry((kind, name.to_owned())).or_insert_with(|| {
            self.list.push(Resource {
                kind,
                name: name.to_owned(),
                ..Resource::default()
            });
            self.list.len() - 1
        })
    }

    /// `path` is absolute.
    pub fn at(&mut self, path: &Path) -> ResourceId {
        let name = path.to_string_lossy();
        if ["/dev/std", "/dev/tty", "/dev/pts"]
            .iter()
            .any(|start| name.starts_with(start))
        {
            return self.named(ResourceKind::Stream, &name);
        }
        if let Some(folder) = pseudo_folder(path) {
            return self.named(
                ResourceKind::Pseudo,
                if folder == "/dev" { &name } else { folder },
            );
        }
        let skipped = usize::from(self.list.len() >= MOST_FILES);
        for (level, folder) in path.ancestors().enumerate() {
            let key = (ResourceKind::File, folder.to_string_lossy().into_owned());
            if self.ids.contains_key(&key) || level >= skipped && self.list.len() < MOST_RESOURCES {
                return self.named(key.0, &key.1);
            }
        }
        self.named(ResourceKind::File, "/")
    }

    pub fn group(&mut self, key: Key) -> &mut Group {
        self.groups.entry(key).or_default()
    }

    pub fn finish(&mut self) -> Vec<Resource> {
        let mut groups: Vec<_> = self.groups.drain().collect();
        groups.sort_by_key(|(key, _)| *key);
        let mut list = self.list.clone();
        for (key, group) in groups {
            list[key.resource].calls.push(Calls {
                name: call_name(key.number),
                detail: key.detail.to_owned(),
                in_child: key.in_child,
                in_start_up: key.in_start_up,
                ..group.calls
            });
        }
        for (id, resource) in list.iter_mut().enumerate() {
            resource.held_bytes = self.holdings.peak_bytes(id);
        }
        list.retain(|resource| !resource.calls.is_empty() || resource.held_bytes > 0);
        list
    }
}

fn pseudo_folder(path: &Path) -> Option<&'static str> {
    let mut folders = ["/proc", "/sys", "/dev"].into_iter();
    folders.find(|folder| path.starts_with(folder) && !path.starts_with("/dev/shm"))
}

/// An absolute path without symbolic links in as much of it as exists. Files are named so.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    // Their links lead elsewhere for each process.
    if pseudo_folder(&path).is_some() {
        return path;
    }
    let resolved = path.ancestors().find_map(|known| {
        let mut resolved = known.canonicalize().ok()?;
        resolved.extend(path.strip_prefix(known).ok()?);
        Some(resolved)
    });
    resolved.unwrap_or(path)
}
