//! Prints a comparison.

use std::fmt::{self, Display, Formatter};

use super::{Comparison, Row, Verdict, change_percent, comparable_ratios};
use crate::units::{self, or_dash};
use sgx_bench_record::{Measurement, Status};
use sgx_bench_text::columns::layout;
use sgx_bench_text::terminal::paragraph;

const LEGEND: &str = "The change is that of the paired ratio to native. Times drift with the machine and \
    are not judged. \"noise\" is beyond the threshold but within what two runs of one build can differ. \
    Page touch, the control and results without comparable ratios are not gated.";

impl Display for Comparison {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if !self.setup_differences.is_empty() {
            writeln!(out, "The set-ups differ (old -> new):")?;
            for difference in &self.setup_differences {
                out.write_str(&paragraph(&format!("  {difference}")))?;
            }
            writeln!(out)?;
        }
        let header = [
            "benchmark",
            "old time",
            "new time",
            "old ratio",
            "new ratio",
            "change",
            "verdict",
        ];
        let mut rows = vec![header.map(String::from).to_vec()];
        rows.extend(self.rows.iter().map(Row::cells));
        writeln!(out, "{}", layout(&rows))?;

        let mut lines = vec![LEGEND.to_owned()];
        for (title, ids) in [("Added", &self.added), ("Missing", &self.missing)] {
            if !ids.is_empty() {
                lines.push(format!("{title}: {}", ids.join(", ")));
            }
        }
        lines.extend(self.remarks.iter().cloned());
        lines.extend(self.rows.iter().filter_map(Row::in_words));
        lines.push(self.summary());
        lines
            .iter()
            .try_for_each(|line| out.write_str(&paragraph(line)))
    }
}

impl Comparison {
    fn summary(&self) -> String {
        let failing = self.count(Verdict::NowFails);
        match self
            .rows
            .iter()
            .filter(|row| row.verdict.is_judged())
            .count()
        {
            0 => format!(
                "No ratio was judged: the records share none that gates. Now failing: {failing}."
            ),
            judged => format!(
                "Ratios judged at a threshold of {}%: {judged}. Slower: {}. Faster: {}. Within noise: {}. \
                 Now failing: {failing}.",
                self.fail_over_percent,
                self.count(Verdict::Slower),
                self.count(Verdict::Faster),
                self.count(Verdict::Noise),
            ),
        }
    }
}

impl Row {
    fn change(&self) -> String {
        let ratios = self
            .old
            .as_ref()
            .and_then(|old| comparable_ratios(old, &self.new));
        or_dash(ratios, |(old, new)| {
            units::percent(change_percent(old.value, new.value))
        })
    }

    fn cells(&self) -> Vec<String> {
        let sides: [Option<&Measurement>; 2] = [self.old.as_ref(), Some(&self.new)]
            .map(|side| side.filter(|result| result.status == Status::Ok));
        let verdict = match self.verdict {
            Verdict::Slower => "SLOWER",
            Verdict::Faster => "faster",
            Verdict::Steady => "ok",
            Verdict::Noise => "noise",
            Verdict::NotGated => "not gated",
            Verdict::NowFails => "NOW FAILS",
            Verdict::StillFails => "still fails",
            Verdict::NowSkipped => "now skipped",
            Verdict::NowRuns => "now runs",
        };
        let label = if self.new.is_emulated() {
            " emulated"
        } else {
            ""
        };
        let mut cells = vec![format!("{}{label}", self.new.id)];
        cells.extend(sides.map(|side| or_dash(side.and_then(|side| side.median_ns), units::time)));
        cells.extend(sides.map(|side| {
            or_dash(side.and_then(|side| side.ratio), |ratio| {
                units::factor(ratio.value)
            })
        }));
        cells.extend([self.change(), verdict.to_owned()]);
        cells
    }

    /// A line for the end of the output, where a CI log is read first.
    fn in_words(&self) -> Option<String> {
        let (id, reason) = (&self.new.id, crate::labels::reason(&self.new));
        match self.verdict {
            Verdict::Slower => Some(format!("Regression: {id}: {}", self.change())),
            Verdict::NowFails => Some(format!("Now fails: {id}: {reason}")),
            Verdict::StillFails => Some(format!("Still fails: {id}: {reason}")),
            Verdict::NowSkipped => Some(format!("Now skipped: {id}: {reason}")),
            _ => None,
        }
    }
}
