//! Which CPUs the run may use, and pinning threads to them.

use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

/// Stands for the calling thread.
pub const THIS_THREAD: Pid = Pid::from_raw(0);

static ALLOWED: OnceLock<Vec<usize>> = OnceLock::new();
static HOME: OnceLock<usize> = OnceLock::new();

/// Reads a list such as `0,2-3`.
pub fn parse_list(text: &str) -> Result<Vec<usize>> {
    let number = |word: &str| {
        word.trim()
            .parse::<usize>()
            .ok()
            .filter(|&cpu| cpu < CpuSet::count())
    };
    let mut cpus = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match (number(first), number(last)) {
            (Some(first), Some(last)) if first <= last => cpus.extend(first..=last),
            _ => bail!("{text:?} is not a list of CPUs such as 1 or 0,2-3"),
        }
    }
    cpus.sort_unstable();
    cpus.dedup();
    Ok(cpus)
}

pub fn affinity(thread: Pid) -> Result<Vec<usize>> {
    let set = sched_getaffinity(thread).context("cannot read the CPU affinity")?;
    Ok((0..CpuSet::count())
        .filter(|&cpu| set.is_set(cpu) == Ok(true))
        .collect())
}

/// Sets a thread's affinity, and reads it back.
pub fn set_affinity(thread: Pid, cpus: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    for &cpu in cpus {
        set.set(cpu)?;
    }
    let granted = sched_setaffinity(thread, &set).map_or(Ok(Vec::new()), |()| affinity(thread))?;
    match cpus.iter().find(|cpu| !granted.contains(cpu)) {
        Some(cpu) => bail!(
            "CPU {cpu} does not exist or may not be used: choose from those that `lscpu` lists as online"
        ),
        None => Ok(()),
    }
}

/// Makes these the run's CPUs, if it may use them. It must come before [`allowed`].
pub fn choose(cpus: &[usize]) -> Result<()> {
    let _before = Pinned(affinity(THIS_THREAD)?);
    set_affinity(THIS_THREAD, cpus)?;
    ensure!(allowed() == cpus, "the run's CPUs were already chosen");
    home();
    Ok(())
}

/// Keeps this thread, and all that it starts from now on, on the run's CPUs.
pub fn confine() -> Result<()> {
    set_affinity(THIS_THREAD, allowed())
}

/// The CPUs of the run. There is at least one.
pub fn allowed() -> &'static [usize] {
    ALLOWED.get_or_init(|| affinity(THIS_THREAD).unwrap_or_else(|_| vec![0]))
}

/// The CPU on which the run measures: the one that the scheduler had chosen when this was first asked.
pub fn home() -> usize {
    *HOME.get_or_init(|| {
        sched_getcpu()
            .ok()
            .filter(|cpu| allowed().contains(cpu))
            .unwrap_or(allowed()[0])
    })
}

/// Makes a round measure on the CPU of the run that started it. It must come before [`home`].
pub fn adopt_home(cpu: usize) {
    // Later the thread may be pinned, and would seem to have no other CPU.
    allowed();
    HOME.get_or_init(|| cpu);
}

/// The CPU of the other end of a pipe or a switchless call.
pub fn partner() -> usize {
    static PARTNER: OnceLock<usize> = OnceLock::new();
    let topology = |cpu: usize| {
        ["physical_package_id", "core_id"].map(|name| {
            std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{name}"))
                .ok()
        })
    };
    *PARTNER.get_or_init(|| partner_of(home(), allowed(), topology))
}

/// The nearest CPU of another core in the same package; failing that any other; failing that itself.
fn partner_of<T: PartialEq>(
    home: usize,
    cpus: &[usize],
    package_and_core: impl Fn(usize) -> [T; 2],
) -> usize {
    let own = package_and_core(home);
    let distance = |&cpu: &usize| {
        let other = package_and_core(cpu);
        (
            cpu == home,
            other == own,
            other[0] != own[0],
            cpu.abs_diff(home),
        )
    };
    cpus.iter().copied().min_by_key(distance).unwrap_or(home)
}

/// Keeps the calling thread on the run's CPU until it is dropped.
pub struct Pinned(Vec<usize>);

impl Pinned {
    pub fn home() -> Result<Self> {
        let (home, before) = (home(), affinity(THIS_THREAD)?);
        set_affinity(THIS_THREAD, &[home])?;
        Ok(Self(before))
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let _ = set_affinity(THIS_THREAD, &self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_partner_is_another_core_of_the_same_package_where_there_is_one() {
        let four_a_package_two_a_core = |cpu: usize| [cpu / 4, cpu / 2];
        for (cpus, partner) in [
            (&[0, 1, 2, 3, 4][..], 1),
            (&[2, 3, 4], 4),
            (&[2, 3], 2),
            (&[3], 3),
        ] {
            assert_eq!(partner_of(3, cpus, four_a_package_two_a_core), partner);
        }
    }

    #[test]
    fn lists_are_read_and_nonsense_is_refused() {
        assert_eq!(parse_list("3, 0-1,1").unwrap(), [0, 1, 3]);
        for text in ["", "a", "3-1", "1-", "-1", "0-99999999999", "1,,2"] {
            assert!(parse_list(text).is_err(), "{text}");
        }
    }
}
