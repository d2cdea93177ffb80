//! cyclictest's `T:` line, written and read.

use super::model::{Thread, Unit};

/// cyclictest's minimum until a thread's first wake-up.
pub(super) const UNSET_MIN: u64 = 1_000_000;

/// A thread's state, for the live display and for the summary of a run without a histogram.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Status {
    /// The thread's number, from 0.
    pub index: usize,
    /// Its id in the kernel.
    pub tid: i32,
    /// Its real-time priority, or 0.
    pub priority: i32,
    /// Its period, in microseconds whatever the unit.
    pub interval_us: u64,
    /// Its wake-ups so far.
    pub cycles: u64,
    /// The least latency. Not used while `cycles` is 0.
    pub min: u64,
    /// The latest latency.
    pub latest: u64,
    /// The mean latency.
    pub avg: f64,
    /// The greatest latency.
    pub max: u64,
}

impl Status {
    /// The line as cyclictest prints it, without a line end.
    pub fn line(&self, unit: Unit) -> String {
        let Self {
            index,
            tid,
            priority,
            interval_us,
            cycles,
            latest,
            max,
            ..
        } = *self;
        let min = if cycles == 0 { UNSET_MIN } else { self.min };
        let avg = self.avg as u64;
        let width = if unit == Unit::Nanoseconds { 8 } else { 5 };
        format!(
            "T:{index:2} ({tid:5}) P:{priority:2} I:{interval_us} C:{cycles:7} \
             Min:{min:7} Act:{latest:width$} Avg:{avg:width$} Max:{max:8}"
        )
    }
}

pub(super) fn resembles(line: &str) -> bool {
    line.starts_with("T:") && line.contains("C:") && line.contains("Min:")
}

/// The thread's number and figures, if the line is whole.
pub(super) fn parse(line: &str) -> Option<(usize, Thread)> {
    let field = |label: &str| -> Option<u64> {
        let mut words = line.split_once(label)?.1.split_whitespace();
        let value = words.next()?.parse().ok()?;
        // More digits would be the rest of a number written as `1 234`.
        let split = words
            .next()
            .is_some_and(|word| word.starts_with(char::is_numeric));
        (!split).then_some(value)
    };
    let thread = Thread {
        cycles: Some(field("C:")?),
        min: Some(field("Min:")?),
        avg: Some(field("Avg:")? as f64),
        max: Some(field("Max:")?),
        ..Thread::default()
    };
    Some((field("T:")?.try_into().ok()?, thread))
}
