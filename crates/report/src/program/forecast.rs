//! Turns what a program was seen to do into a `Usage` and Gramine's demand, and has them priced.

use sgx_bench_estimate::gramine::{Amounts, Cost, Demand, Gramine, Target, Use};
use sgx_bench_estimate::{Estimate, Faults, Part, Profile, Range, StoreBypass, Usage};
use sgx_bench_record::Machine;
use sgx_bench_record::program::{Calls, Program, Resource};

use super::files::Files;

const PAGE_BYTES: f64 = 4096.0;
/// A library is mapped in several parts, and again by each program that replaces the first.
const MOST_MAPPINGS_OF_CODE: u64 = 32;
/// The disk may have been faster by this factor in the traced run than in the timed one.
const DISK_SPREAD: f64 = 2.0;

/// Calls that are alike, and what Gramine does for them.
pub struct Entry<'a> {
    pub resource: &'a Resource,
    pub calls: &'a Calls,
    pub call: Use<'a>,
    pub demand: Demand,
    pub in_start_up: bool,
}

pub struct Forecast<'a> {
    pub program: &'a Program,
    pub gramine: Gramine,
    pub entries: Vec<Entry<'a>>,
    /// The size of enclave that the program needs, and the size that is priced.
    pub needed_bytes: u64,
    pub enclave_bytes: u64,
    /// It includes the files on tmpfs.
    pub working_set_bytes: u64,
    /// For a server, the parts leave its idle time out.
    pub run: Estimate,
    pub start_up: Estimate,
    pub total_ns: Range,
}

impl<'a> Forecast<'a> {
    pub fn of(program: &'a Program, machine: &Machine, profile: &Profile) -> Self {
        let files = Files::of(program);
        let tmpfs_bytes = files.tmpfs_bytes();
        let stack_bytes = program.manifest.stack_bytes.unwrap_or(Gramine::STACK_BYTES) as f64;
        let mapped_bytes = program.activity.mapped_bytes as f64
            + f64::from(program.activity.threads) * stack_bytes;
        // A file on tmpfs grows by doubling.
        let held_bytes = mapped_bytes + 2.0 * tmpfs_bytes + Gramine::OWN_BYTES as f64;
        let needed_bytes = (held_bytes as u64)
            .checked_next_power_of_two()
            .unwrap_or(1 << 63);
        let enclave_bytes = program.manifest.enclave_bytes.unwrap_or(needed_bytes);
        let mut forecast = Self {
            program,
            gramine: Gramine::new(profile, enclave_bytes, program.manifest.edmm),
            entries: entries(program, &files),
            needed_bytes,
            enclave_bytes,
            working_set_bytes: program
                .activity
                .working_set_bytes
                .saturating_add(tmpfs_bytes as u64),
            run: Estimate::default(),
            start_up: Estimate::default(),
            total_ns: Range::ZERO,
        };
        forecast.start_up = forecast.gramine.start_up(&forecast.demand(true));
        forecast.run = forecast.price_run(machine, profile, tmpfs_bytes);
        forecast.total_ns = forecast.elapsed_ns();
        forecast
    }

    pub fn demand(&self, in_start_up: bool) -> Demand {
        self.weighted_demand(in_start_up, |_| Range::ONE)
    }

    fn weighted_demand(&self, in_start_up: bool, weight: impl Fn(&Entry) -> Range) -> Demand {
        let mut total = Demand::default();
        for entry in self
            .entries
            .iter()
            .filter(|entry| entry.in_start_up == in_start_up)
        {
            total.add_all(&entry.demand, weight(entry));
        }
        if self.program.manifest.edmm {
            let reserved = total.remove(Cost::ReservedBytes).high;
            total.add(
                Cost::MappedBytes,
                Range::new(
                    0.0,
                    reserved.min(self.program.activity.resident_bytes as f64),
                ),
            );
        }
        total
    }

    /// The share of the calls' cost that lengthens the run, since threads make them side by side.
    pub fn serial_share(&self, entry: &Entry) -> Range {
        let even = 1.0 / self.program.times.parallelism;
        // One thread usually starts all others, and it waits for each.
        let starts = entry.call.is_among("FORKS");
        match self.program.load {
            _ if starts && !entry.call.in_child && self.program.activity.threads == 1 => Range::ONE,
            _ if starts => Range::new(even, 1.0),
            Some(_) => even.into(),
            None => Range::new(even, even.max(self.program.activity.busiest_thread_share)),
        }
    }

    /// The native time in which the program was not idle.
    pub fn busy_ns(&self) -> f64 {
        (self.program.times.elapsed_ns - self.program.times.idle_ns.unwrap_or(0.0)).max(0.0)
    }

    fn price_run(&self, machine: &Machine, profile: &Profile, tmpfs_bytes: f64) -> Estimate {
        let (times, activity) = (self.program.times, &self.program.activity);
        let demand = self.weighted_demand(false, |entry| self.serial_share(entry));
        let work_ns = (times.user_ns / times.parallelism).min(self.busy_ns());
        let faults = self.faults(profile, &self.demand(false), tmpfs_bytes);
        let usage = Usage {
            work_ns: work_ns.into(),
            outside_ns: self.outside_ns((self.busy_ns() - work_ns).floor()),
            store_bypass: store_bypass(self.program.store_bypass_ratio, machine),
            working_set_bytes: Some(self.working_set_bytes),
            faults,
            ..Usage::default()
        };
        let mut run = self.gramine.estimate(&demand, usage);
        if profile.exceeds_epc(activity.working_set_bytes) {
            run.lacks(
                Part::Paging,
                "the working set is larger than the EPC, and a page counts once in a tenth of a second, although random access would fault on it many times",
            );
        }
        if activity.is_partly_hidden() {
            run.lacks(
                Part::Transitions,
                "the program made itself non-dumpable, so that only root can see its files and its clock reads",
            );
        }
        run
    }

    /// What remains of the native time in the kernel and in waiting. A file on tmpfs needs no disk.
    fn outside_ns(&self, native_ns: f64) -> Range {
        let times = self.program.times;
        let (mut disk_ns, mut slow_ns) = (0.0, 1.0);
        for entry in self.entries.iter().filter(|entry| !entry.in_start_up) {
            let time_ns = entry.calls.slow_ns as f64 / times.parallelism;
            slow_ns += time_ns;
            if entry.call.target == Target::Tmpfs {
                disk_ns += time_ns;
            }
        }
        let waited_ns = (native_ns - times.kernel_ns / times.parallelism).max(0.0);
        let least_ns = (waited_ns * disk_ns / slow_ns).min(DISK_SPREAD * disk_ns);
        let most_ns =
            waited_ns.min(DISK_SPREAD * disk_ns) + self.spared_kernel_ns() / times.parallelism;
        Range::new((native_ns - most_ns).max(0.0), native_ns - least_ns)
    }

    /// The most native kernel time that goes away: that of page faults and of calls that stay inside.
    fn spared_kernel_ns(&self) -> f64 {
        let (mut calls, mut on_tmpfs_ns) = (0.0, 0.0);
        for entry in self.entries.iter().filter(|entry| !entry.in_start_up) {
            let count = entry.calls.count as f64;
            if entry.call.target == Target::Tmpfs {
                on_tmpfs_ns +=
                    self.gramine.spared_kernel_ns(0.0, count) + entry.calls.slow_ns as f64;
            } else if entry.calls.detail != "vDSO" && self.gramine.ocalls(&entry.demand).high == 0.0
            {
                calls += count;
            }
        }
        let times = self.program.times;
        let spared_ns = self
            .gramine
            .spared_kernel_ns(times.page_faults as f64, calls)
            + on_tmpfs_ns.min(self.gramine.spared_by_tmpfs_ns(times.kernel_ns));
        spared_ns.min(times.kernel_ns)
    }

    fn faults(&self, profile: &Profile, demand: &Demand, tmpfs_bytes: f64) -> Option<Faults> {
        let (activity, epc_bytes) = (&self.program.activity, profile.epc_bytes?);
        let evicted_share = |bytes: f64| (1.0 - epc_bytes as f64 / bytes).max(0.0);
        let (hot_bytes, samples) = (
            activity.working_set_bytes as f64,
            activity.working_set_samples as f64,
        );
        let footprint_bytes = (activity.resident_bytes as f64 + tmpfs_bytes).max(hot_bytes);
        let again = Range::new(evicted_share(hot_bytes), evicted_share(footprint_bytes))
            * (hot_bytes * samples);
        // Creation has evicted the pages of an enclave that is larger than the EPC.
        let mapped = demand.of(Cost::MappedBytes) + demand.of(Cost::ReservedBytes);
        let new_bytes = mapped.high.min(activity.mapped_bytes as f64) + tmpfs_bytes;
        let first = match self.program.manifest.edmm {
            true => Range::ZERO,
            false => {
                Range::new(
                    evicted_share(new_bytes),
                    evicted_share(self.enclave_bytes as f64).ceil(),
                ) * new_bytes
            }
        };
        let count = (first + again) * (1.0 / PAGE_BYTES);
        Some(Faults { count, epc_bytes })
    }

    /// A server's added cost first uses up its idle time. But a connection that waits for each
    /// answer is delayed all the same, which matters when few requests are in flight.
    fn elapsed_ns(&self) -> Range {
        let (busy_ns, times) = (self.run.total_ns(), self.program.times);
        if times.idle_ns.is_none() {
            return busy_ns;
        }
        let activity = &self.program.activity;
        // A client's last connection may still be open when its next is accepted.
        let connections = f64::from(activity.connections) - 1.0;
        let in_flight = activity
            .ready_descriptors
            .max(activity.busy_threads / times.parallelism);
        let waiting = in_flight.min(connections / times.parallelism).max(1.0);
        let delayed_ns = times.elapsed_ns + (busy_ns.high - self.busy_ns()).max(0.0) / waiting;
        Range::new(
            busy_ns.low.max(times.elapsed_ns),
            busy_ns.high.max(delayed_ns),
        )
    }
}

pub fn store_bypass(ratio: Option<f64>, machine: &Machine) -> StoreBypass {
    match (ratio, &machine.store_bypass_unmeasured) {
        // The native time holds the loss already.
        _ if machine.store_bypass_disabled == Some(true) => StoreBypass::Unaffected,
        (Some(ratio), _) => StoreBypass::Slowdown {
            added: (ratio - 1.0).max(0.0),
            on_intel: machine
                .vendor
                .as_ref()
                .unwrap_or(&machine.cpu)
                .contains("Intel"),
        },
        (None, Some(reason)) => StoreBypass::Unknown(format!("it was not measured ({reason})")),
        (None, None) => StoreBypass::Unknown("it was not measured".into()),
    }
}

fn entries<'a>(program: &'a Program, files: &Files) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for resource in &program.activity.resources {
        let target = files.target(resource);
        let call = |calls: &'a Calls| Use {
            name: &calls.name,
            detail: &calls.detail,
            target,
            in_child: calls.in_child,
        };
        let total = |group, amount: fn(&Calls) -> u64| {
            let of_group = resource
                .calls
                .iter()
                .filter(|calls| call(calls).is_among(group));
            of_group.map(|calls| amount(calls) as f64).sum::<f64>()
        };
        let records = |group| total(group, |calls| calls.chunks);
        let opens = total("OPENS", |calls| calls.count);
        // A pipe's reader gets the records that were written, however it divides its reads.
        let records_for_each_read = match target {
            Target::Pipe if records("WRITES") > 0.0 => {
                records("WRITES") / records("READS").max(1.0)
            }
            _ => 1.0,
        };
        for calls in &resource.calls {
            let call = call(calls);
            let amounts = Amounts {
                calls: calls.count as f64,
                raw_calls: calls.raw as f64,
                bytes: calls.bytes as f64,
                chunks: calls.chunks as f64
                    * if call.is_among("READS") {
                        records_for_each_read
                    } else {
                        1.0
                    },
                blocks: calls.blocks as f64,
                jumps: calls.jumps as f64,
                items: calls.items as f64,
                file_bytes: resource.size_bytes as f64,
                opens,
            };
            let most_mappings = if resource.is_code {
                MOST_MAPPINGS_OF_CODE
            } else {
                1
            };
            let is_load = call.is_among("mmap execve") && calls.count <= most_mappings;
            let loads_trusted_file = target == Target::Trusted
                && !calls.in_child
                && (calls.detail.ends_with("found") || is_load);
            entries.push(Entry {
                resource,
                calls,
                call,
                demand: call.demand(&amounts),
                in_start_up: calls.in_start_up || loads_trusted_file,
            });
        }
    }
    entries
}
