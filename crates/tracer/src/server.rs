//! What `/proc` tells of a server: whether it listens, and what it has used so far.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;
use sgx_bench_process::process::threads;
use sgx_bench_record::program::{Activity, NativeTimes};
use sgx_bench_text::units;

use crate::run::{Run, TICK};

/// The unit of the CPU times in `/proc`.
const CLOCK_TICK_NS: f64 = 1e7;
/// A server that listens is given this long to finish starting. One that polls never comes to rest.
const SETTLING_LIMIT: Duration = Duration::from_secs(3);

/// The file of a kind of socket in `/proc/net`, the column and value that mean listening, and the
/// column of the inode.
const LISTENERS: [(&str, usize, &str, usize); 5] = [
    ("tcp", 3, "0A", 9),
    ("tcp6", 3, "0A", 9),
    ("udp", 3, "07", 9),
    ("udp6", 3, "07", 9),
    ("unix", 3, "00010000", 6),
];

/// Waits until the server listens, and then until it has finished starting.
pub fn wait_until_ready(server: &mut Run, limit: Duration) -> Result<()> {
    let start = Instant::now();
    while !listens(&server.family.living()) {
        server.tick(TICK)?;
        if server.end.is_some() && server.family.living().is_empty() {
            return Err(server.failure("ended without listening on a socket, which --load needs"));
        }
        if start.elapsed() > limit {
            let limit = units::span(limit.as_secs_f64());
            return Err(server.failure(&format!(
                "did not listen on a socket within {limit} (see --timeout)"
            )));
        }
    }
    let start = Instant::now();
    while start.elapsed() < SETTLING_LIMIT {
        let before = Used::by(server);
        server.tick(3 * TICK)?;
        let times = Used::by(server).since(&before, (3 * TICK).as_nanos() as f64);
        if times.idle_ns >= Some(0.9 * times.elapsed_ns) {
            break;
        }
    }
    Ok(())
}

/// What the server has used when its load has ended. It fails if the server has.
pub fn outlast_load(server: &mut Run) -> Result<Used> {
    let (used, had_ended) = (Used::by(server), server.end.is_some());
    // One that ends with its load leaves `/proc` a moment before its status and its times arrive.
    server.tick(TICK)?;
    if let Some(signal) = server.family.fatal_signal() {
        return Err(server.failure(&format!("was killed ({signal})")));
    }
    Ok(match server.end {
        Some(_) if !had_ended => Used::by(server),
        _ => used,
    })
}

/// Corrects a server's times by what only tracing shows: threads that take turns are not parallel, and
/// waiting for the disk is not idle.
pub fn refine(times: NativeTimes, activity: &Activity) -> NativeTimes {
    let Some(idle_ns) = times.idle_ns else {
        return times;
    };
    let least = ((times.user_ns + times.kernel_ns) / times.elapsed_ns).max(1.0);
    let parallelism = times.parallelism.min(activity.busy_threads).max(least);
    let calls = activity
        .resources
        .iter()
        .flat_map(|resource| &resource.calls);
    let syncs = calls.filter(|calls| !calls.in_start_up && calls.name.contains("sync"));
    let disk_ns: f64 = syncs.map(|calls| calls.slow_ns as f64).sum();
    let busy_ns = ((times.elapsed_ns - idle_ns) * times.parallelism + disk_ns) / parallelism;
    NativeTimes {
        idle_ns: Some((times.elapsed_ns - busy_ns).max(0.0)),
        parallelism,
        ..times
    }
}

pub fn listens(processes: &[Pid]) -> bool {
    processes.iter().any(|process| {
        let descriptors = fs::read_dir(format!("/proc/{process}/fd"))
            .into_iter()
            .flatten()
            .flatten();
        let links = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok());
        let inode = |link: std::path::PathBuf| {
            Some(
                link.to_str()?
                    .strip_prefix("socket:[")?
                    .trim_end_matches(']')
                    .to_owned(),
            )
        };
        let sockets: HashSet<String> = links.filter_map(inode).collect();
        !sockets.is_empty()
            && LISTENERS.iter().any(|&(file, state, listening, inode)| {
                read(*process, &format!("net/{file}")).lines().any(|line| {
                    let fields: Vec<&str> = line.split_whitespace().collect();
                    fields.get(state) == Some(&listening)
                        && fields
                            .get(inode)
                            .is_some_and(|inode| sockets.contains(*inode))
                })
            })
    })
}

/// What the processes of a run have used since they started.
#[derive(Default)]
pub struct Used {
    cpu_ns: f64,
    /// These two are sampled by the kernel, so they give only the proportion.
    user_ns: f64,
    kernel_ns: f64,
    page_faults: u64,
    /// For each thread, the time that it ran and the time that it waited for a CPU.
    threads: HashMap<Pid, [f64; 2]>,
    /// The bytes that were read and written.
    pub moved_bytes: u64,
}

impl Used {
    pub fn by(run: &Run) -> Self {
        let mut used = Self::default();
        if let Some(end) = run.end {
            (used.user_ns, used.kernel_ns) = (end.times.user_ns, end.times.kernel_ns);
            (used.cpu_ns, used.page_faults) =
                (used.user_ns + used.kernel_ns, end.times.page_faults);
        }
        for process in run.family.members() {
            let stat = read(process, "stat");
            let fields: Vec<&str> = stat
                .rsplit(") ")
                .next()
                .unwrap_or_default()
                .split(' ')
                .collect();
            let field = |index: usize| {
                fields
                    .get(index)
                    .and_then(|text| text.parse().ok())
                    .unwrap_or(0.0)
            };
            let [user, kernel, children_user, children_kernel] =
                [11, 12, 13, 14].map(|index| field(index) * CLOCK_TICK_NS);
            let own = clock_getcpuclockid(process).and_then(clock_gettime);
            used.cpu_ns += own.map_or(user + kernel, |time| Duration::from(time).as_nanos() as f64);
            used.cpu_ns += children_user + children_kernel;
            used.user_ns += user + children_user;
            used.kernel_ns += kernel + children_kernel;
            used.page_faults += (field(7) + field(8)) as u64;
            used.moved_bytes += io_bytes(process, "rchar") + io_bytes(process, "wchar");
            for thread in threads(process) {
                let text = read(process, &format!("task/{thread}/schedstat"));
                let mut times = text.split(' ').map(|time| time.parse().unwrap_or(0.0));
                used.threads
                    .insert(thread, [(); 2].map(|()| times.next().unwrap_or(0.0)));
            }
        }
        used
    }

    pub fn since(&self, before: &Self, elapsed_ns: f64) -> NativeTimes {
        let (mut busiest_ns, mut queued_ns) = (0f64, 0.0);
        for (thread, [ran, queued]) in &self.threads {
            let [ran_before, queued_before] = before.threads.get(thread).unwrap_or(&[0.0; 2]);
            busiest_ns = busiest_ns.max(ran - ran_before);
            queued_ns += queued - queued_before;
        }
        let cpu_ns = (self.cpu_ns - before.cpu_ns).max(0.0);
        let [user, kernel] = [
            self.user_ns - before.user_ns,
            self.kernel_ns - before.kernel_ns,
        ]
        .map(|ns| ns.max(0.0));
        let kernel_ns = cpu_ns * kernel / (user + kernel).max(1.0);
        let cpus = available_parallelism().map_or(1.0, |cpus| cpus.get() as f64);
        let spread = if busiest_ns > 0.0 {
            (cpu_ns / busiest_ns).min(cpus)
        } else {
            1.0
        };
        let parallelism = spread.max(cpu_ns / elapsed_ns).max(1.0);
        NativeTimes {
            elapsed_ns,
            user_ns: cpu_ns - kernel_ns,
            kernel_ns,
            // A thread that waits for a CPU has work to do.
            idle_ns: Some((elapsed_ns - (cpu_ns + queued_ns) / parallelism).max(0.0)),
            parallelism,
            page_faults: self.page_faults.saturating_sub(before.page_faults),
        }
    }
}

/// A counter of a process and of the children that it has waited for.
pub fn io_bytes(process: Pid, name: &str) -> u64 {
    let text = read(process, "io");
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    value.and_then(|value| value.parse().ok()).unwrap_or(0)
}

fn read(process: Pid, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{process}/{file}")).unwrap_or_default())
        .into_owned()
}

#[cfg(test)]
mod tests {
    use sgx_bench_record::program::{Calls, Resource};

    use super::*;

    #[test]
    fn threads_that_take_turns_are_one_and_the_disk_leaves_a_server_busy() {
        let times = NativeTimes {
            elapsed_ns: 100.0,
            user_ns: 40.0,
            idle_ns: Some(80.0),
            parallelism: 2.0,
            ..NativeTimes::default()
        };
        let refined = |busy_threads, slow_ns| {
            let calls = vec![Calls {
                name: "fdatasync".into(),
                slow_ns,
                ..Calls::default()
            }];
            let resources = vec![Resource {
                calls,
                ..Resource::default()
            }];
            let times = refine(
                times,
                &Activity {
                    busy_threads,
                    resources,
                    ..Activity::default()
                },
            );
            (times.parallelism, times.idle_ns)
        };
        assert_eq!(refined(4.0, 0), (2.0, Some(80.0)));
        assert_eq!(refined(1.0, 0), (1.0, Some(60.0)));
        assert_eq!(refined(1.0, 50), (1.0, Some(10.0)));
    }
}
