//! How much memory the machine has, and how much of it this process may still take.

use std::path::Path;

use crate::sysfs::{field, read};

/// The files of one version of the kernel's memory controller.
struct Controller {
    /// Its name in `/proc/self/cgroup`.
    name: &'static str,
    mount: &'static str,
    limits: &'static [&'static str],
    usage: &'static str,
    /// The line of `memory.stat` with the page cache that is given up on demand.
    reclaimable: &'static str,
}

const CONTROLLERS: [Controller; 2] = [
    Controller {
        name: "",
        mount: "sys/fs/cgroup",
        limits: &["memory.max", "memory.high"],
        usage: "memory.current",
        reclaimable: "inactive_file ",
    },
    Controller {
        name: "memory",
        mount: "sys/fs/cgroup/memory",
        limits: &["memory.limit_in_bytes"],
        usage: "memory.usage_in_bytes",
        reclaimable: "total_inactive_file ",
    },
];

/// The kernel's `MemAvailable`, or less where a cgroup of this process leaves less.
pub fn available_memory_bytes() -> Option<u64> {
    available_below(Path::new("/"))
}

pub(crate) fn meminfo_bytes(root: &Path, key: &str) -> Option<u64> {
    let meminfo = read(root.join("proc/meminfo"))?;
    let kibibytes: u64 = field(&meminfo, key)?.strip_suffix(" kB")?.parse().ok()?;
    kibibytes.checked_mul(1024)
}

fn available_below(root: &Path) -> Option<u64> {
    let groups = read(root.join("proc/self/cgroup")).unwrap_or_default();
    let rooms = CONTROLLERS
        .iter()
        .filter_map(|controller| controller.room_bytes(root, &groups));
    rooms.chain(meminfo_bytes(root, "MemAvailable")).min()
}

impl Controller {
    /// Every ancestor's limit applies. In a container the group's own folder may be the mount.
    fn room_bytes(&self, root: &Path, groups: &str) -> Option<u64> {
        let group = groups.lines().find_map(|line| {
            let (names, path) = line.split_once(':')?.1.split_once(':')?;
            names
                .split(',')
                .any(|name| name == self.name)
                .then_some(path)
        })?;
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(|group| self.room_in(&root.join(self.mount).join(group)))
            .min()
    }

    fn room_in(&self, folder: &Path) -> Option<u64> {
        let number = |name: &str| read(folder.join(name))?.parse::<u64>().ok();
        let limit = self.limits.iter().filter_map(|name| number(name)).min()?;
        let stat = read(folder.join("memory.stat")).unwrap_or_default();
        let cache = stat
            .lines()
            .find_map(|line| line.strip_prefix(self.reclaimable)?.parse().ok());
        let used = number(self.usage)
            .unwrap_or(0)
            .saturating_sub(cache.unwrap_or(0));
        Some(limit.saturating_sub(used))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    const MEMINFO: (&str, &str) = ("proc/meminfo", "MemTotal: 9 kB\nMemAvailable:    8 kB\n");

    #[test]
    fn without_a_limit_the_kernel_figure_holds() {
        assert_eq!(available_below(tree(&[MEMINFO]).path()), Some(8192));
        assert_eq!(available_below(tree(&[]).path()), None);
    }

    #[test]
    fn a_parent_group_limits_and_its_cache_counts_as_free() {
        let root = tree(&[
            MEMINFO,
            ("proc/self/cgroup", "0::/a/b\n"),
            ("sys/fs/cgroup/a/b/memory.max", "max\n"),
            ("sys/fs/cgroup/a/memory.max", "5000\n"),
            ("sys/fs/cgroup/a/memory.current", "3000\n"),
            (
                "sys/fs/cgroup/a/memory.stat",
                "anon 2000\ninactive_file 700\n",
            ),
        ]);
        assert_eq!(available_below(root.path()), Some(2700));
    }

    #[test]
    fn a_version_1_container_sees_its_group_at_the_mount() {
        let root = tree(&[
            MEMINFO,
            ("proc/self/cgroup", "5:cpu:/x\n4:memory:/docker/1\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"),
        ]);
        assert_eq!(available_below(root.path()), Some(3000));
    }
}
