//! cyclictest's `T:` line, written and read.

use super::model::{Thread, Unit};

/// cyclictest's minimum until a thread's first wake-up.
pub(super) const UNSET_MIN: u64 = 1_000_000;

/// What a thread's `T:` line shows besides its figures. The line serves the live display, and the
/// summary of a run without a histogram.
#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    /// The thread's number, from 0.
    pub index: usize,
    /// Its id in the kernel.
    pub tid: i32,
    /// Its real-time priority, or 0.
    pub priority: i32,
    /// Its period, in microseconds whatever the unit.
    pub interval_us: u64,
}

impl Status {
    /// The line as cyclictest prints it.
    pub fn line(&self, thread: &Thread, unit: Unit) -> String {
        let (cycles, latest) = (thread.cycles.unwrap_or(0), thread.latest);
        let (min, max) = (thread.min.unwrap_or(UNSET_MIN), thread.max.unwrap_or(0));
        let avg = thread.avg.unwrap_or(0.0) as u64;
        let width = if unit == Unit::Nanoseconds { 8 } else { 5 };
        format!(
            "T:{:2} ({:5}) P:{:2} I:{} C:{cycles:7} \
             Min:{min:7} Act:{latest:width$} Avg:{avg:width$} Max:{max:8}\n",
            self.index, self.tid, self.priority, self.interval_us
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
        let next = words.next().unwrap_or_default();
        (!next.starts_with(char::is_numeric)).then_some(value)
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
