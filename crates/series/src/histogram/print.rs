//! The output of `sgx-bench histogram`.

use std::fmt;

use serde_json::{Value, json};

use super::model::{Histogram, Thread};
use crate::text::{SIMULATED, table};

impl Histogram {
    /// The output of `sgx-bench histogram --json`. Print it with `{:#}`.
    pub fn to_json(&self) -> Value {
        let thread = |thread: &Thread| {
            json!({
                "cpu": thread.cpu,
                "cycles": thread.cycles,
                "samples": self.limit.map(|_| thread.samples()),
                "overflows": thread.overflows,
                "min": thread.min,
                "avg": thread.avg,
                "max": thread.max,
                "highest_bucket": thread.highest_bucket(),
                "p50": self.percentile(thread, 50.0),
                "p99": self.percentile(thread, 99.0),
                "p99_9": self.percentile(thread, 99.9),
                "p99_99": self.percentile(thread, 99.99),
            })
        };
        json!({
            "unit": self.unit.to_string(),
            "unit_assumed": self.unit_assumed,
            "runtime": self.notes.runtime,
            "load": self.notes.load,
            "load_command": self.notes.load_command,
            "preset": self.notes.preset,
            "cpu": self.notes.cpu,
            "kernel": self.notes.kernel,
            "preempt_rt": self.notes.preempt_rt,
            "incomplete": self.notes.incomplete,
            "simulated": self.notes.simulated,
            "duration_seconds": self.notes.duration_seconds,
            "threads": self.threads.iter().map(thread).collect::<Vec<_>>(),
            "warnings": self.warnings,
        })
    }

    fn row(&self, index: usize, thread: &Thread) -> [String; 12] {
        let at_least = thread
            .highest_bucket()
            .map(|highest| format!("at least {highest}"));
        [
            index.to_string(),
            cell(thread.cpu),
            cell(thread.cycles),
            cell(self.limit.map(|_| thread.samples())),
            cell(thread.overflows),
            cell(thread.min),
            cell(thread.avg.map(|avg| (avg * 100.0).round() / 100.0)),
            cell(self.percentile(thread, 50.0)),
            cell(self.percentile(thread, 99.0)),
            cell(self.percentile(thread, 99.9)),
            cell(self.percentile(thread, 99.99)),
            cell(thread.max.map(|max| max.to_string()).or(at_least)),
        ]
    }
}

fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let notes = self.notes.printable();
        write!(f, "Wake-up latency in {}", self.unit)?;
        if self.unit_assumed {
            write!(f, " (assumed: the file states no unit)")?;
        }
        let machine = notes.machine();
        let facts = [
            notes.runtime.map(|runtime| format!("runtime {runtime}")),
            notes.load.map(|load| format!("load {load}")),
            notes
                .duration_seconds
                .map(|seconds| format!("{seconds:.1} s")),
            notes.incomplete.map(|_| "incomplete".into()),
        ];
        for fact in facts.into_iter().flatten() {
            write!(f, ", {fact}")?;
        }
        if let Some(machine) = machine {
            write!(f, "\n{machine}")?;
        }
        let heading = [
            "thread",
            "CPU",
            "cycles",
            "in buckets",
            "overflows",
            "min",
            "avg",
            "p50",
            "p99",
            "p99.9",
            "p99.99",
            "max",
        ];
        let mut rows = vec![heading.map(String::from)];
        rows.extend(
            self.threads
                .iter()
                .enumerate()
                .map(|(i, thread)| self.row(i, thread)),
        );
        write!(f, "\n\n{}", table(&rows))?;
        if self.limit.is_none() {
            writeln!(
                f,
                "\nThe file has no histogram, so there are no percentiles. Record with -h to get them."
            )?;
        } else if self
            .threads
            .iter()
            .any(|t| self.percentile(t, 99.99).is_none())
        {
            writeln!(
                f,
                "\np99 needs 100 cycles, p99.9 needs 1,000 and p99.99 needs 10,000."
            )?;
        }
        if notes.simulated == Some(true) {
            writeln!(f, "\n{SIMULATED}")?;
        }
        Ok(())
    }
}
