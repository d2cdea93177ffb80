//! Writes the `--json` file of cyclictest 2.4, in its own layout.

use std::io::{self, BufWriter, Write};

use serde_json::json;

use super::model::{Histogram, Thread, Unit};
use super::notes::Notes;
use super::status::UNSET_MIN;

/// The facts at the top of cyclictest's JSON file.
#[derive(Clone, Debug, Default)]
pub struct RunInfo {
    /// The program and its arguments, joined by spaces. Readers find the `-h` limit in it.
    pub command_line: String,
    /// In the form `Fri, 25 Dec 2026 05:12:54 +0000`: `strftime`'s `%a, %d %b %Y %T %z`.
    pub start_time: String,
    /// In the same form.
    pub end_time: String,
    /// The exit status.
    pub return_code: i32,
    /// `uname -s`.
    pub sysname: String,
    /// `uname -n`.
    pub nodename: String,
    /// `uname -r`.
    pub release: String,
    /// `uname -v`.
    pub version: String,
    /// `uname -m`.
    pub machine: String,
    /// Whether the kernel is PREEMPT_RT.
    pub realtime: bool,
}

impl Histogram {
    /// Writes cyclictest's `--json` file. [`Notes`], if any, are one more member, `sgx_bench`.
    pub fn write_cyclictest_json(&self, out: &mut impl Write, run: &RunInfo) -> io::Result<()> {
        let out = &mut BufWriter::new(out);
        writeln!(out, "{{")?;
        // The colons inside two of the keys are cyclictest's.
        for (key, value) in [
            ("file_version", json!(1)),
            ("cmdline:", json!(run.command_line)),
            ("rt_test_version:", json!("2.40")),
            ("start_time", json!(run.start_time)),
            ("end_time", json!(run.end_time)),
            ("return_code", json!(run.return_code)),
        ] {
            writeln!(out, "  \"{key}\": {value},")?;
        }
        writeln!(out, "  \"sysinfo\": {{")?;
        for (key, value) in [
            ("sysname", &run.sysname),
            ("nodename", &run.nodename),
            ("release", &run.release),
            ("version", &run.version),
            ("machine", &run.machine),
        ] {
            writeln!(out, "    \"{key}\": {},", json!(value))?;
        }
        writeln!(out, "    \"realtime\": {}\n  }},", u8::from(run.realtime))?;
        let beyond_sysinfo = Notes {
            kernel: None,
            preempt_rt: None,
            ..self.notes.clone()
        };
        if beyond_sysinfo != Notes::default() {
            writeln!(out, "  \"sgx_bench\": {},", json!(self.notes))?;
        }
        writeln!(out, "  \"num_threads\": {},", self.threads.len())?;
        let in_ns = u8::from(self.unit == Unit::Nanoseconds);
        writeln!(out, "  \"resolution_in_ns\": {in_ns},\n  \"thread\": {{")?;
        for (index, thread) in self.threads.iter().enumerate() {
            writeln!(out, "    \"{index}\": {{")?;
            write_thread(out, thread)?;
            let last = index + 1 == self.threads.len();
            writeln!(out, "    }}{}", if last { "" } else { "," })?;
        }
        writeln!(out, "  }}\n}}")?;
        out.flush()
    }
}

fn write_thread(out: &mut impl Write, thread: &Thread) -> io::Result<()> {
    let buckets: Vec<_> = thread
        .filled()
        .map(|(latency, count)| format!("\n        \"{latency}\": {count}"))
        .collect();
    let end = if buckets.is_empty() { "" } else { "\n" };
    writeln!(
        out,
        "      \"histogram\": {{{}{end}      }},",
        buckets.join(",")
    )?;
    let counted = thread
        .samples()
        .saturating_add(thread.overflows.unwrap_or(0));
    writeln!(
        out,
        "      \"cycles\": {},",
        thread.cycles.unwrap_or(counted)
    )?;
    writeln!(out, "      \"min\": {},", thread.min.unwrap_or(UNSET_MIN))?;
    writeln!(out, "      \"max\": {},", thread.max.unwrap_or(0))?;
    let avg = thread.avg.filter(|avg| avg.is_finite()).unwrap_or(0.0);
    writeln!(out, "      \"avg\": {avg:.2},")?;
    writeln!(out, "      \"cpu\": {},", thread.cpu.map_or(-1, i64::from))?;
    writeln!(out, "      \"node\": {}", thread.node.map_or(-1, i64::from))
}
