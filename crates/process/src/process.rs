//! A process's threads and descendants.

use std::fs;

use nix::unistd::Pid;

fn numbered(folder: &str) -> Vec<Pid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .map(Pid::from_raw)
        .collect()
}

/// The ids of a process's threads.
pub fn threads(process: Pid) -> Vec<Pid> {
    numbered(&format!("/proc/{process}/task"))
}

/// A process and its descendants.
pub fn with_descendants(root: Pid) -> Vec<Pid> {
    let parent_of = |process: Pid| {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        Some((
            process,
            Pid::from_raw(stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?),
        ))
    };
    let parents: Vec<_> = numbered("/proc")
        .into_iter()
        .filter_map(parent_of)
        .collect();
    let (mut family, mut next) = (vec![root], 0);
    while let Some(&member) = family.get(next) {
        family.extend(
            parents
                .iter()
                .filter(|pair| pair.1 == member && pair.0 != root)
                .map(|pair| pair.0),
        );
        next += 1;
    }
    family
}
