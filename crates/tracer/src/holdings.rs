//! How much the files of each folder hold at a time, which a tmpfs in its place would have to hold.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use crate::resources::ResourceId;

/// Beyond this many files, the earlier ones count as if they were never removed.
const MOST_FILES: usize = 200_000;

/// A regular file, whatever it is called.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inode(u64, u64);

impl Inode {
    pub fn of(file: &Metadata) -> Option<Self> {
        file.is_file().then(|| Self(file.dev(), file.ino()))
    }
}

#[derive(Default)]
pub struct Holdings {
    /// The folder and the size of each file that has been opened.
    files: HashMap<Inode, (ResourceId, u64)>,
    held_bytes: HashMap<ResourceId, u64>,
    peak_bytes: HashMap<ResourceId, u64>,
}

impl Holdings {
    /// Returns whether the file is opened for the first time.
    pub fn open(&mut self, file: Inode, folder: ResourceId, bytes: u64) -> bool {
        if self.files.len() >= MOST_FILES {
            self.files.clear();
        }
        let is_new = !self.files.contains_key(&file);
        self.files.entry(file).or_insert((folder, 0));
        self.resize(file, |_| bytes);
        is_new
    }

    pub fn resize(&mut self, file: Inode, new_size: impl FnOnce(u64) -> u64) {
        let Some((folder, bytes)) = self.files.get_mut(&file) else {
            return;
        };
        let held = self.held_bytes.entry(*folder).or_default();
        *held = held.saturating_sub(*bytes);
        *bytes = new_size(*bytes);
        *held = held.saturating_add(*bytes);
        let peak = self.peak_bytes.entry(*folder).or_default();
        *peak = (*held).max(*peak);
    }

    pub fn remove(&mut self, file: Inode) {
        self.resize(file, |_| 0);
        self.files.remove(&file);
    }

    pub fn peak_bytes(&self, folder: ResourceId) -> u64 {
        self.peak_bytes.get(&folder).copied().unwrap_or(0)
    }
}
