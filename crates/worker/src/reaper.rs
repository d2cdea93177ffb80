//! The process that ends what workers leave behind, even when the host is killed.
//!
//! Its input is a line `+GROUP` for each worker that starts, and `-GROUP` for each that has been ended.
//! A process that leaves its group and loses its parent is known by a mark in its environment.

use std::collections::HashSet;
use std::fs;
use std::io::BufRead;

/// The variable that holds the mark.
pub const MARK: &str = "SGX_BENCH_WORKER";
/// A process may start another while it is being killed.
const MOST_SWEEPS: usize = 100;

/// Waits for the end of its input, and kills the groups that are left and every process that has the mark.
pub fn watch(mark: &str, input: impl BufRead) {
    let mut groups = HashSet::new();
    for line in input.lines().map_while(Result::ok) {
        match line.parse::<libc::pid_t>() {
            Ok(started) if started > 1 => groups.insert(started),
            Ok(ended) => groups.remove(&ended.wrapping_neg()),
            Err(_) => false,
        };
    }
    groups.into_iter().for_each(|group| kill(-group));
    kill_marked(mark);
}

/// Kills each process whose mark starts so.
pub fn kill_marked(mark: &str) {
    let wanted = format!("{MARK}={mark}");
    let marked = |entry: fs::DirEntry| {
        let process = entry.file_name().to_str()?.parse().ok()?;
        fs::read(entry.path().join("environ"))
            .ok()?
            .split(|&byte| byte == 0)
            .any(|variable| variable.starts_with(wanted.as_bytes()))
            .then_some(process)
    };
    for _ in 0..MOST_SWEEPS {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        if entries.filter_map(marked).map(kill).count() == 0 {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

#[allow(unsafe_code)]
fn kill(target: libc::pid_t) {
    // SAFETY: it takes only numbers.
    unsafe { libc::kill(target, libc::SIGKILL) };
}
