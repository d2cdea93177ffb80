//! Reads cyclictest's text output, of any version and among other lines.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::model::{Histogram, MAX_THREADS, Thread, Unit};
use super::rows::{ONE_RUN, Rows, numbers};
use super::samples::{self, Samples};
use super::{notes, status};
use crate::input::{numbered_lines, sample_lines};
use crate::text::{quoted, without_escapes};

const TOTAL: &str = "Total";
const MIN: &str = "Min Latencies";
const AVG: &str = "Avg Latencies";
const MAX: &str = "Max Latencies";
const OVERFLOWS: &str = "Histogram Overflows";

#[derive(Default)]
struct Reader {
    histogram: Histogram,
    /// The line of `# Histogram`, or 0. Numbers above it belong to some other program.
    heading_line: usize,
    rows: Rows,
    samples: Samples,
    /// From sgx-bench's note, which has the decimals that cyclictest's lines lack.
    averages: Vec<f64>,
    trailer: BTreeMap<&'static str, Vec<u64>>,
    statuses: BTreeMap<usize, Thread>,
    /// A `T:` line that is cut off or garbled, unless a whole one follows.
    damaged_status: Option<usize>,
    /// The first line after a row that is not a row, and whether more rows follow it.
    stray_line: Option<(usize, bool)>,
}

pub(super) fn resembles(text: &str) -> bool {
    // Six-digit padding tells bare rows from any other table of numbers.
    let is_padded_row = |line: &str| {
        line.starts_with("00")
            && line.find([' ', '\t']) == Some(6)
            && numbers(line).is_ok_and(|row| row.len() > 1)
    };
    sample_lines(text).any(|line| {
        let line = &*without_escapes(line);
        is_heading(line)
            || status::resembles(line)
            || is_padded_row(line)
            || samples::parse(line).is_some()
            || trailer_line(line).is_some_and(|(label, _)| label != TOTAL)
    })
}

pub(super) fn parse(text: &str) -> Result<Histogram> {
    let searched = if text.contains("Histogram") { text } else { "" };
    let heading = numbered_lines(searched).find(|(_, line)| is_heading(&without_escapes(line)));
    let mut reader = Reader {
        heading_line: heading.map_or(0, |(number, _)| number),
        ..Reader::default()
    };
    reader.histogram.unit_assumed = true;
    let unended_line = (!text.ends_with('\n')).then(|| text.lines().count());
    for (number, line) in numbered_lines(text) {
        let line = without_escapes(line);
        if unended_line == Some(number) && reader.is_cut_off(&line) {
            reader.warn(format!("line {number} is cut off, and was left out"));
        } else {
            let read = reader.line(number, line.trim());
            read.with_context(|| format!("line {number}"))?;
        }
    }
    reader.finish()
}

fn is_heading(line: &str) -> bool {
    // A runtime's last message may lack its line end.
    let before = line.trim_end().strip_suffix("Histogram");
    before.is_some_and(|before| before.trim_end().ends_with('#'))
}

fn trailer_line(line: &str) -> Option<(&'static str, &str)> {
    let (label, values) = line.strip_prefix('#')?.split_once(':')?;
    let same = |known: &&str| known.split(' ').eq(label.split_whitespace());
    let label = [TOTAL, MIN, AVG, MAX, OVERFLOWS].into_iter().find(same)?;
    Some((label, values))
}

impl Reader {
    fn warn(&mut self, warning: impl Into<String>) {
        self.histogram.warnings.push(warning.into());
    }

    /// Whether a last line without a line end lacks columns, or digits of a padded number.
    fn is_cut_off(&self, line: &str) -> bool {
        let last_word = line.rsplit([' ', '\t']).next().unwrap_or_default();
        let short = |digits| last_word.len() < digits;
        if let Some((_, values)) = trailer_line(line) {
            let threads = self.trailer.get(MIN).map_or(0, Vec::len);
            return values.split_whitespace().count() < threads.max(1)
                || (values.starts_with(" 0") && short(5));
        }
        // After -M, the last line holds only cursor escapes, so it is empty here.
        samples::is_cut_off(line)
            || numbers(line).is_ok_and(|row| {
                (1..=self.rows.columns.len()).contains(&row.len())
                    || (line.starts_with("00") && short(6))
            })
    }

    fn line(&mut self, number: usize, line: &str) -> Result<()> {
        if let Some(note) = line.strip_prefix(notes::PREFIX) {
            match note.split_once(':') {
                Some(("unit", unit)) => {
                    self.histogram.unit = match unit.trim() {
                        "us" | "µs" | "μs" => Unit::Microseconds,
                        "ns" => Unit::Nanoseconds,
                        other => bail!("{} is not a unit; use us or ns", quoted(other)),
                    };
                    self.histogram.unit_assumed = false;
                }
                Some(("averages", values)) => {
                    let values = values.split_whitespace().take(MAX_THREADS);
                    self.averages = values.map_while(|value| value.parse().ok()).collect();
                }
                Some((key, value)) => self.histogram.notes.read(key, value.trim())?,
                None => {}
            }
        } else if status::resembles(line) {
            self.status(number, line)?;
        } else if number <= self.heading_line {
            // Another program's output, or the heading itself.
        } else if is_heading(line) {
            bail!("a second histogram begins; {ONE_RUN}");
        } else if let Some((label, values)) = trailer_line(line) {
            let earlier = self.trailer.insert(label, numbers(values)?);
            ensure!(earlier.is_none(), "a second `# {label}` line; {ONE_RUN}");
        } else if let Some(sample) = samples::parse(line).filter(|_| self.heading_line == 0) {
            self.samples.add(sample)?;
        } else if !line.is_empty() && !line.starts_with('#') {
            self.row_or_stray(number, line)?;
        }
        Ok(())
    }

    fn status(&mut self, number: usize, line: &str) -> Result<()> {
        let Some((index, thread)) = status::parse(line) else {
            self.damaged_status = Some(number);
            return Ok(());
        };
        ensure!(index < MAX_THREADS, "more than {MAX_THREADS} threads");
        let cycles = thread.cycles;
        let earlier = self.statuses.insert(index, thread);
        ensure!(
            earlier.is_none_or(|earlier| earlier.cycles <= cycles),
            "thread {index} starts counting again; {ONE_RUN}"
        );
        self.damaged_status = None;
        Ok(())
    }

    fn row_or_stray(&mut self, number: usize, line: &str) -> Result<()> {
        let among_rows = self.rows.last_latency.is_some() && self.trailer.is_empty();
        let numeric = |c: char| c.is_ascii_digit() || c.is_whitespace() || ",.;'\"|".contains(c);
        let first_word = line.split_whitespace().next().unwrap_or_default();
        let is_row = if first_word.len() == line.len() {
            // One number is no row, but `4,117,2397` was meant as one.
            line.contains([',', ';', '|']) && line.chars().all(numeric)
        } else if among_rows {
            first_word.chars().all(numeric)
        } else {
            line.chars().all(numeric) || (first_word.len() == 6 && first_word.starts_with("00"))
        };
        if is_row && line.contains(|c: char| c.is_ascii_digit()) {
            if let Some((_, followed)) = &mut self.stray_line {
                *followed = true;
            }
            if let [latency, counts @ ..] = numbers(line)?.as_slice() {
                self.rows.add(*latency, counts)?;
            }
        } else if among_rows {
            self.stray_line.get_or_insert((number, false));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Histogram> {
        if let Some((number, true)) = self.stray_line {
            let warning = format!("line {number} is not a histogram row, and was skipped");
            self.warn(warning);
        }
        let has_rows = self.rows.last_latency.is_some();
        if has_rows || self.trailer.keys().any(|&label| label != TOTAL) {
            self.histogram.threads = self.threads_of_histogram()?;
            self.histogram.limit = self.rows.last_latency.map(|last| last.saturating_add(1));
        } else if self.samples_suffice() {
            self.samples.fill(&mut self.histogram);
        } else {
            self.histogram.threads = self.threads_of_summary()?;
        }
        for (thread, exact) in self.histogram.threads.iter_mut().zip(self.averages) {
            if thread.avg == Some(exact.floor()) {
                thread.avg = Some(exact);
            }
        }
        Ok(self.histogram)
    }

    /// `T:` lines are the better source if the samples are a selection, or lack a thread's maximum.
    fn samples_suffice(&self) -> bool {
        let has_maximum = |(&index, status): (&usize, &Thread)| {
            let sampled = self.samples.threads.get(index);
            sampled.and_then(|one| one.figures.max) >= status.max.filter(|&max| max > 0)
        };
        !self.samples.threads.is_empty()
            && (self.statuses.is_empty()
                || (self.samples.are_representative() && self.statuses.iter().all(has_maximum)))
    }

    fn threads_of_summary(&mut self) -> Result<Vec<Thread>> {
        if let Some(number) = self.damaged_status {
            let problem = format!("line {number}: the `T:` line is cut off or not in plain digits");
            ensure!(!self.statuses.is_empty(), "{problem}");
            self.warn(problem + ", so that thread's figures are old or missing");
        }
        ensure!(
            self.statuses.keys().copied().eq(0..self.statuses.len()),
            "the `T:` lines are not numbered from 0 without a gap"
        );
        Ok(std::mem::take(&mut self.statuses).into_values().collect())
    }

    /// How many of the columns are threads. One more column is the sum that `-H` adds.
    fn thread_count(&mut self) -> Result<usize> {
        let columns = self.rows.columns.len();
        // These lines never have a sum column.
        let per_thread = self.trailer.get(MIN).or(self.trailer.get(AVG));
        let live = Some(self.statuses.len()).filter(|&count| count > 0);
        let Some(stated) = per_thread.map(Vec::len).or(live) else {
            if columns == 0 {
                return Ok(self.trailer.values().map(Vec::len).min().unwrap_or(0));
            }
            if columns == 1 || self.rows.sum_differs {
                return Ok(columns);
            }
            self.warn(
                "the last column equals the sum of the others, so it was not taken for a thread",
            );
            return Ok(columns - 1);
        };
        ensure!(
            [0, stated, stated + 1].contains(&columns),
            "the rows have {columns} counts, but the file has {stated} threads"
        );
        if columns > stated && self.rows.sum_differs {
            self.warn("the sum column is not the sum of the threads' columns");
        }
        Ok(stated)
    }

    fn threads_of_histogram(&mut self) -> Result<Vec<Thread>> {
        let count = self.thread_count()?;
        for (label, values) in &self.trailer {
            let found = values.len();
            let fits = found == count || found == count + 1;
            ensure!(fits, "`# {label}` has {found} values for {count} threads");
        }
        let has_rows = self.rows.last_latency.is_some();
        let mut columns = std::mem::take(&mut self.rows.columns).into_iter();
        let mut threads = Vec::new();
        for index in 0..count {
            let stated = |label| self.trailer.get(label).map(|values| values[index]);
            let mut thread = Thread {
                buckets: columns.next().unwrap_or_default(),
                overflows: stated(OVERFLOWS),
                min: stated(MIN),
                avg: stated(AVG).map(|avg| avg as f64),
                max: stated(MAX),
                ..Thread::default()
            };
            let (samples, total) = (thread.samples(), stated(TOTAL));
            let in_buckets = if has_rows { Some(samples) } else { total };
            let counts = in_buckets.zip(thread.overflows);
            thread.cycles = counts.map(|(samples, overflows)| samples.saturating_add(overflows));
            if let Some(total) = total.filter(|&total| total != samples) {
                self.warn(format!(
                    "thread {index}: the buckets hold {samples} samples, but `# Total` says {total}"
                ));
            }
            threads.push(thread);
        }
        if has_rows && self.heading_line == 0 && self.trailer.is_empty() {
            self.warn("no `# Histogram` line: the first column was taken for latencies, and the others for counts");
        }
        Ok(threads)
    }
}
