//! Writes the histogram text of cyclictest 2.4.

use std::io::{self, BufWriter, Write};

use super::model::{Histogram, Thread};
use super::notes::PREFIX;
use super::status::UNSET_MIN;

impl Histogram {
    /// Writes the unit and the [`notes`](Self::notes) as `# sgx-bench KEY: VALUE` lines, which plotting
    /// scripts skip. They go first, before cyclictest's own output.
    pub fn write_notes(&self, out: &mut impl Write) -> io::Result<()> {
        let notes = self.notes.printable();
        // cyclictest's own lines round each average down to a whole number.
        let average = |thread: &Thread| format!("{:.2}", thread.avg.unwrap_or(0.0));
        let averages: Vec<_> = self.threads.iter().map(average).collect();
        let lines = [
            ("incomplete", notes.incomplete),
            ("runtime", notes.runtime),
            ("load", notes.load),
            ("load command", notes.load_command),
            ("preset", notes.preset),
            ("cpu", notes.cpu),
            ("kernel", notes.kernel),
            ("PREEMPT_RT", notes.preempt_rt.map(|flag| flag.to_string())),
            ("simulated", notes.simulated.map(|flag| flag.to_string())),
            ("unit", Some(self.unit.to_string())),
            ("averages", Some(averages.join(" "))),
            (
                "duration",
                notes.duration_seconds.map(|s| format!("{s:.3} s")),
            ),
            (
                "clock resolution",
                notes.clock_resolution_ns.map(|ns| format!("{ns} ns")),
            ),
        ];
        let cautions = notes.cautions.into_iter();
        let cautions = cautions.map(|text| ("caution", Some(text)));
        for (key, value) in lines.into_iter().chain(cautions) {
            if let Some(value) = value {
                writeln!(out, "{PREFIX}{key}: {value}")?;
            }
        }
        Ok(())
    }

    /// Writes what cyclictest 2.4 prints from `# Histogram` on: a row for every latency below
    /// [`limit`](Self::limit), then the trailer. `sum_column` is `-H`, which has no effect on one
    /// thread. The line about `/dev/cpu_dma_latency` is the caller's.
    pub fn write_histogram(&self, out: &mut impl Write, sum_column: bool) -> io::Result<()> {
        let out = &mut BufWriter::new(out);
        let sum_column = sum_column && self.threads.len() > 1;
        let columns = |field: &dyn Fn(&Thread) -> u64, merge: Option<fn(u64, u64) -> u64>| {
            let mut values: Vec<u64> = self.threads.iter().map(field).collect();
            if let Some(merge) = merge.filter(|_| sum_column) {
                values.push(values.iter().copied().fold(0, merge));
            }
            values
        };
        let sum = Some(u64::saturating_add as fn(u64, u64) -> u64);

        writeln!(out, "# Histogram")?;
        let limit = self.limit.unwrap_or(0);
        for latency in 0..limit {
            write!(out, "{latency:06}")?;
            let counts = columns(&|t| t.buckets.get(&latency).copied().unwrap_or(0), sum);
            for (column, count) in counts.iter().enumerate() {
                write!(out, "{}{count:06}", if column == 0 { ' ' } else { '\t' })?;
            }
            writeln!(out)?;
        }

        let trailer = [
            ("Total", 9, columns(&Thread::samples, sum)),
            (
                "Min Latencies",
                5,
                columns(&|t| t.min.unwrap_or(UNSET_MIN), None),
            ),
            (
                "Avg Latencies",
                5,
                columns(&|t| t.avg.unwrap_or(0.0) as u64, None),
            ),
            (
                "Max Latencies",
                5,
                columns(&|t| t.max.unwrap_or(0), Some(u64::max)),
            ),
            (
                "Histogram Overflows",
                5,
                columns(&|t| t.overflows.unwrap_or(0), sum),
            ),
        ];
        for (label, width, values) in trailer {
            write!(out, "# {label}:")?;
            for value in values {
                write!(out, " {value:0width$}")?;
            }
            writeln!(out)?;
        }

        writeln!(out, "# Histogram Overflow at cycle number:")?;
        for (index, thread) in self.threads.iter().enumerate() {
            write!(out, "# Thread {index}:")?;
            let mut others = thread.overflows.unwrap_or(0);
            for cycle in thread.overflow_cycles.iter().take(limit as usize) {
                write!(out, " {cycle:05}")?;
                others = others.saturating_sub(1);
            }
            if others > 0 {
                write!(out, " # {others:05} others")?;
            }
            writeln!(out)?;
        }
        writeln!(out)?;
        out.flush()
    }
}
