//! The kernel's small text files, below a root that tests can replace.

use std::fs;
use std::path::Path;

use rustix::fs::{StatVfsMountFlags, statvfs};

/// The trimmed content, or `None` when the file is absent, unreadable or empty.
pub fn read(path: impl AsRef<Path>) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// The value on the first line of the form `key: value`.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}

/// The names in a folder; none when it cannot be read.
pub fn names(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

/// The numbers N of a folder's entries named `{prefix}N`.
pub fn numbered(folder: impl AsRef<Path>, prefix: &str) -> Vec<usize> {
    let number = |name: &String| name.strip_prefix(prefix)?.parse().ok();
    names(folder).iter().filter_map(number).collect()
}

/// Whether the path lies on a mount from which no code can be mapped.
pub fn is_noexec(path: &Path) -> bool {
    statvfs(path).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
}
