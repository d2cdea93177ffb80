//! What is reported of single wake-ups: the lines of `-v`, the spikes, and the wake-up that `-b` stops at.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use sgx_bench_series::histogram::Status;

use super::flags::Flags;
use super::reading::Sample;

/// A wake-up of a thread. They sort by time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    time_ns: u64,
    pub thread: usize,
    pub latency: u64,
}

#[derive(Default)]
pub struct Events {
    /// For each thread, the cycle and value of the largest latency since its last line.
    peaks: HashMap<usize, (u64, u64)>,
    /// The lines of `-v` that have not been printed yet.
    pub lines: String,
    spikes: BTreeSet<Event>,
    spike_count: u64,
    pub first_break: Option<Event>,
}

impl Events {
    pub fn add(&mut self, flags: &Flags, thread: usize, cycle: u64, (time_ns, latency): Sample) {
        if flags.verbose {
            let earlier = self.peaks.remove(&thread).filter(|peak| peak.1 >= latency);
            let peak = earlier.unwrap_or((cycle, latency));
            if (cycle + 1).is_multiple_of(flags.oscope.unwrap_or(1)) {
                let _ = writeln!(self.lines, "{thread:8}:{:8}:{:8}", peak.0, peak.1);
            } else {
                self.peaks.insert(thread, peak);
            }
        }
        let event = Event {
            time_ns,
            thread,
            latency,
        };
        let is_above = |limit: Option<u64>| limit.is_some_and(|limit| latency > limit);
        if is_above(flags.spike) {
            self.spike_count += 1;
            self.spikes.insert(event);
            if self.spikes.len() > flags.spike_nodes as usize {
                self.spikes.pop_last();
            }
        }
        if is_above(flags.breaktrace) && self.first_break.is_none_or(|first| event < first) {
            self.first_break = Some(event);
        }
    }

    /// cyclictest's list of spikes, with times in microseconds.
    pub fn spike_lines(&self) -> String {
        if self.spike_count == 0 {
            return String::new();
        }
        let line = |spike: &Event| {
            let (thread, latency, time_us) = (spike.thread, spike.latency, spike.time_ns / 1000);
            format!("T:{thread:2} Spike:{latency:8}: TS: {time_us:12}\n")
        };
        let lines: String = self.spikes.iter().map(line).collect();
        format!("\n{lines}spikes = {}\n\n", self.spike_count)
    }

    /// What cyclictest prints last under `-b`.
    pub fn break_lines(&self, statuses: &[Status]) -> String {
        let ids = statuses.iter().map(|status| format!(" {:05}", status.tid));
        let mut text = format!("# Thread Ids:{}\n", ids.collect::<String>());
        if let Some(event) = self.first_break {
            let (id, latency) = (statuses[event.thread].tid, event.latency);
            text += &format!("# Break thread: {id}\n# Break value: {latency}\n");
        }
        text
    }
}
