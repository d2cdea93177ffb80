//! Writes the histogram text of cyclictest 2.4.

use std::fmt::Write;

use super::model::{Histogram, Thread};
use super::notes::PREFIX;
use super::status::UNSET_MIN;
use crate::text::printable;

impl Histogram {
    /// The [`notes`](Self::notes) and the unit as `# sgx-bench KEY: VALUE` lines, which plotting scripts
    /// skip. They go first, before cyclictest's own output.
    pub fn notes_text(&self) -> String {
        let mut text = String::new();
        for (key, value) in self.notes.lines() {
            text += &format!("{PREFIX}{key}: {}\n", printable(&value));
        }
        // cyclictest's own lines round each average down to a whole number.
        let average = |thread: &Thread| format!(" {:.2}", thread.avg.unwrap_or(0.0));
        let averages: String = self.threads.iter().map(average).collect();
        text + &format!("{PREFIX}unit: {}\n{PREFIX}averages:{averages}\n", self.unit)
    }

    /// What cyclictest 2.4 prints from `# Histogram` on: a row for every latency below
    /// [`limit`](Self::limit), then the trailer. `sum_column` is `-H`, which has no effect on one
    /// thread. The line about `/dev/cpu_dma_latency` is the caller's.
    pub fn cyclictest_text(&self, sum_column: bool) -> String {
        let has_sum = sum_column && self.threads.len() > 1;
        let each = |field: &dyn Fn(&Thread) -> u64| Vec::from_iter(self.threads.iter().map(field));
        let and = |merge: fn(u64, u64) -> u64, mut values: Vec<u64>| {
            values.extend(values.iter().copied().reduce(merge).filter(|_| has_sum));
            values
        };
        let (sum, limit) = (u64::saturating_add, self.limit.unwrap_or(0));

        let mut text = String::from("# Histogram\n");
        for latency in 0..limit {
            let counts = and(sum, each(&|t| *t.buckets.get(&latency).unwrap_or(&0)));
            let _ = writeln!(text, "{latency:06}{}", padded(&counts, 6, '\t'));
        }
        let overflows = and(sum, each(&|t| t.overflows.unwrap_or(0)));
        let maxima = and(u64::max, each(&|t| t.max.unwrap_or(0)));
        for (label, width, values) in [
            ("Total", 9, and(sum, each(&Thread::samples))),
            ("Min Latencies", 5, each(&|t| t.min.unwrap_or(UNSET_MIN))),
            ("Avg Latencies", 5, each(&|t| t.avg.unwrap_or(0.0) as u64)),
            ("Max Latencies", 5, maxima),
            ("Histogram Overflows", 5, overflows),
        ] {
            text += &format!("# {label}:{}\n", padded(&values, width, ' '));
        }
        text += "# Histogram Overflow at cycle number:\n";
        for (index, thread) in self.threads.iter().enumerate() {
            let listed =
                &thread.overflow_cycles[..thread.overflow_cycles.len().min(limit as usize)];
            text += &format!("# Thread {index}:{}", padded(listed, 5, ' '));
            text += &match thread
                .overflows
                .unwrap_or(0)
                .saturating_sub(listed.len() as u64)
            {
                0 => "\n".into(),
                others => format!(" # {others:05} others\n"),
            };
        }
        text + "\n"
    }
}

/// The values with leading zeros, after a space and with `separator` between them.
fn padded(values: &[u64], width: usize, separator: char) -> String {
    let mut text = String::new();
    for value in values {
        let gap = if text.is_empty() { ' ' } else { separator };
        let _ = write!(text, "{gap}{value:0width$}");
    }
    text
}
