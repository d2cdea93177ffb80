//! A load that runs for a fixed time gets less done while its server is traced. This makes up for that.

use std::collections::HashMap;
use std::fs;

use sgx_bench_record::program::{Activity, Calls, ResourceKind};

/// Two runs whose times or amounts of work differ by less than this factor are alike.
const ALIKE: f64 = 1.15;

/// Measures of the work that a load got done.
#[derive(Clone, Copy, Default)]
pub struct Work {
    /// What the server has read and written, and the load has written. It lacks `send` and `recv`.
    pub moved_bytes: u64,
    /// What has passed the loopback interface, which other programs may use too.
    pub loopback_bytes: u64,
    pub elapsed_ns: f64,
}

pub type Measure = fn(&Work) -> f64;

pub fn loopback_bytes() -> u64 {
    let text = fs::read_to_string("/proc/net/dev").unwrap_or_default();
    let counters = text
        .lines()
        .find_map(|line| line.trim().strip_prefix("lo:"));
    let received = counters.and_then(|line| line.split_whitespace().next()?.parse().ok());
    received.unwrap_or(0)
}

/// The measure by which the native run did more than the traced one, if it did.
pub fn shortfall(native: &Work, traced: &Work, activity: &Activity) -> Option<Measure> {
    let sockets = activity.resources.iter();
    let sockets = sockets.filter(|resource| resource.kind == ResourceKind::Network);
    let calls = sockets.flat_map(|socket| &socket.calls);
    let calls = calls.filter(|calls| !calls.in_start_up);
    let network_bytes: f64 = calls.map(|calls| calls.bytes as f64).sum();
    let measure: Measure = if 10.0 * traced.moved_bytes as f64 >= network_bytes {
        |work| work.moved_bytes.max(1) as f64
    } else if traced.elapsed_ns < ALIKE * native.elapsed_ns {
        |work| work.loopback_bytes.max(1) as f64
    } else {
        return None;
    };
    (measure(native) > ALIKE * measure(traced)).then_some(measure)
}

/// Multiplies the calls that recur with the requests.
pub fn scale(activity: &mut Activity, factor: f64) {
    let resources = activity.resources.iter_mut();
    let calls = resources.flat_map(|resource| &mut resource.calls);
    let calls: Vec<&mut Calls> = calls.filter(|calls| !calls.in_start_up).collect();
    let key = |calls: &Calls| (calls.name.clone(), calls.detail.clone());
    let mut totals = HashMap::<_, u64>::new();
    for calls in &calls {
        *totals.entry(key(calls)).or_default() += calls.count;
    }
    let most_frequent = totals.values().copied().max().unwrap_or(0);
    let accepts = calls
        .iter()
        .filter(|calls| calls.name.starts_with("accept"));
    let accepted: u64 = accepts
        .filter(|calls| calls.detail.is_empty())
        .map(|calls| calls.count)
        .sum();
    // Setting a connection up happens once, unless the load keeps making new ones.
    let connections = u64::from(activity.connections);
    let mut most_once = 4 * connections.max(8);
    if accepted > 2 * connections + 2 {
        most_once = most_once.min(accepted / 2);
    }
    for calls in calls {
        let total = totals[&key(calls)];
        let recurs = match calls.count {
            0 => !calls.detail.ends_with("found"),
            // Each file may be opened once and then kept, or each request may use another.
            1 => total > most_once.max(most_frequent / 4),
            _ => total > most_once,
        };
        let factor = if recurs { factor } else { 1.0 };
        for count in [
            &mut calls.count,
            &mut calls.raw,
            &mut calls.bytes,
            &mut calls.chunks,
            &mut calls.blocks,
            &mut calls.jumps,
            &mut calls.items,
            &mut calls.slow_ns,
        ] {
            *count = (*count as f64 * factor).round() as u64;
        }
    }
}

#[cfg(test)]
mod tests {
    use sgx_bench_record::program::Resource;

    use super::*;

    /// Each call is made so often on each of so many sockets or files.
    fn activity(connections: u32, uses: &[(&str, u64, usize)]) -> Activity {
        let resources = uses.iter().flat_map(|&(name, count, resources)| {
            let calls = vec![Calls {
                name: name.into(),
                count,
                bytes: 100 * count,
                ..Calls::default()
            }];
            let resource = Resource {
                kind: ResourceKind::Network,
                calls,
                ..Resource::default()
            };
            vec![resource; resources]
        });
        Activity {
            connections,
            resources: resources.collect(),
            ..Activity::default()
        }
    }

    fn tripled(connections: u32, uses: &[(&str, u64, usize)]) -> Vec<u64> {
        let mut activity = activity(connections, uses);
        scale(&mut activity, 3.0);
        let count = |name: &str| {
            let calls = activity.resources.iter().map(|file| &file.calls[0]);
            let calls = calls.filter(|calls| calls.name == name);
            calls.map(|calls| calls.count).sum()
        };
        uses.iter().map(|(name, ..)| count(name)).collect()
    }

    #[test]
    fn calls_that_recur_are_scaled_however_many_files_they_use() {
        let uses = [
            ("accept4", 50, 1),
            ("writev", 5000, 1),
            ("pread64", 10, 500),
            ("openat", 1, 500),
        ];
        assert_eq!(tripled(50, &uses), [50, 15_000, 15_000, 500]);
        let uses = [("accept4", 30, 1), ("clone3", 30, 1), ("openat", 1, 30)];
        assert_eq!(tripled(4, &uses), [90, 90, 90]);
    }

    #[test]
    fn the_loopback_interface_tells_the_work_only_where_the_processes_do_not() {
        let activity = activity(1, &[("sendto", 1000, 1)]);
        let ratio = |moved_bytes: [u64; 2], traced_ns| {
            let work = |moved_bytes, loopback_bytes, elapsed_ns| Work {
                moved_bytes,
                loopback_bytes,
                elapsed_ns,
            };
            let native = work(moved_bytes[0], 900_000, 1.0);
            let traced = work(moved_bytes[1], 300_000, traced_ns);
            shortfall(&native, &traced, &activity).map(|of| of(&native) / of(&traced))
        };
        assert_eq!(ratio([100_000, 100_000], 1.0), None);
        assert_eq!(ratio([200_000, 100_000], 1.5), Some(2.0));
        assert_eq!(ratio([5, 5], 1.0), Some(3.0));
        assert_eq!(ratio([5, 5], 3.0), None);
    }
}
