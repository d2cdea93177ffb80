//! The output of `sgx-bench histogram`.

use std::fmt;

use serde_json::{Value, json};

use super::model::{Histogram, Percentile, Thread};
use crate::text::{SIMULATED, cell, table};

const HEADING: &str = "thread,CPU,cycles,in buckets,overflows,min,avg,p50,p99,p99.9,p99.99,max";

impl Histogram {
    /// The output of `sgx-bench histogram --json`. Print it with `{:#}`.
    pub fn to_json(&self) -> Value {
        let mut file = json!(self.notes);
        file["unit"] = json!(self.unit.to_string());
        file["unit_assumed"] = json!(self.unit_assumed);
        file["threads"] = self.threads.iter().map(|one| self.figures(one)).collect();
        file["warnings"] = json!(self.warnings);
        file
    }

    fn figures(&self, thread: &Thread) -> Value {
        let percentile = |percent| match self.percentile(thread, percent) {
            Some(Percentile::At(latency)) => json!(latency),
            above => json!(above.map(|above| above.to_string())),
        };
        json!({
            "cpu": thread.cpu,
            "cycles": thread.cycles,
            "samples": self.limit.map(|_| thread.samples()),
            "overflows": thread.overflows,
            "min": thread.min,
            "avg": thread.avg,
            "max": thread.max,
            "highest_bucket": thread.highest_bucket(),
            "p50": percentile(50.0),
            "p99": percentile(99.0),
            "p99_9": percentile(99.9),
            "p99_99": percentile(99.99),
        })
    }

    fn row(&self, index: usize, thread: &Thread) -> Vec<String> {
        let samples = self.limit.map(|_| thread.samples());
        let counts = [thread.cycles, samples, thread.overflows, thread.min];
        let percentile = |percent| cell(self.percentile(thread, percent));
        let at_least = thread.highest_bucket().map(|n| format!("at least {n}"));
        let mut row = vec![index.to_string(), cell(thread.cpu)];
        row.extend(counts.map(cell));
        row.push(cell(thread.rounded_avg()));
        row.extend([50.0, 99.0, 99.9, 99.99].map(percentile));
        row.push(cell(thread.max.map(|max| max.to_string()).or(at_least)));
        row
    }
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let notes = self.notes.clone();
        let facts = [
            (self.unit_assumed).then(|| " (assumed: the file states no unit)".into()),
            notes.runtime.map(|runtime| format!(", runtime {runtime}")),
            notes.load.map(|load| format!(", load {load}")),
            notes.duration_seconds.map(|time| format!(", {time:.1} s")),
            notes.incomplete.map(|_| ", incomplete".into()),
            self.notes.machine().map(|machine| format!("\n{machine}")),
        ];
        let facts: String = facts.into_iter().flatten().collect();
        let mut rows = vec![HEADING.split(',').map(String::from).collect()];
        rows.extend((0..).zip(&self.threads).map(|(i, one)| self.row(i, one)));
        writeln!(f, "Wake-up latency in {}{facts}\n", self.unit)?;
        f.write_str(&table(&rows, 0))?;
        let is_short = |thread| self.percentile(thread, 99.99).is_none();
        if self.limit.is_none() {
            f.write_str("\nThe file has no histogram, so there are no percentiles. Record with -h to get them.\n")?;
        } else if self.threads.iter().any(is_short) {
            f.write_str("\np99 needs 100 cycles, p99.9 needs 1,000 and p99.99 needs 10,000.\n")?;
        }
        if notes.simulated == Some(true) {
            writeln!(f, "\n{SIMULATED}")?;
        }
        Ok(())
    }
}
