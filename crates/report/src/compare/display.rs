//! Prints a comparison, for a terminal or for a comment on a pull request.

use std::str::FromStr;

use anyhow::{Result, bail};
use sgx_bench_record::{Measurement, Status};
use sgx_bench_text::columns::layout;
use sgx_bench_text::plain;
use sgx_bench_text::terminal::paragraph;

use super::outcome::{Comparison, Quantity, Row, Verdict};
use super::times;
use crate::labels::reason;
use crate::markdown::{self, escape};
use crate::units::{self, or_dash};

const LEGEND: &str = "The change is that of the paired ratio to native. Times are those of the fastest \
    round, or medians if a record has no rounds.";

const LEGEND_OF_TIMES: &str = "In a row marked (time), the change is that of the time, relative to the \
    control's.";

const LEGEND_OF_ALL: &str = "\"noise\" is beyond the threshold, but within what two runs of one build \
    can differ. Page touch, the control and results without comparable ratios are not gated.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// At most 100 columns.
    Text,
    /// GitHub Flavored Markdown.
    Markdown,
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "text" => Ok(Self::Text),
            "markdown" => Ok(Self::Markdown),
            _ => bail!(
                "unknown format \"{}\": choose text or markdown",
                plain(name)
            ),
        }
    }
}

impl Comparison {
    /// Lists what changed and counts the rest, or with `all` lists every benchmark.
    pub fn render(&self, format: Format, all: bool) -> String {
        let rows: Vec<&Row> = self
            .rows
            .iter()
            .filter(|row| all || row.is_news())
            .collect();
        let header = [
            "benchmark",
            "old time",
            "new time",
            "old ratio",
            "new ratio",
            "change",
            "verdict",
        ];
        let mut table = vec![header.map(String::from).to_vec()];
        table.extend(rows.iter().map(|row| row.cells()));
        let mut legend = vec![LEGEND];
        legend.extend(
            rows.iter()
                .any(|row| row.quantity == Quantity::Time)
                .then_some(LEGEND_OF_TIMES),
        );
        legend.extend(all.then_some(LEGEND_OF_ALL));
        let table = (!rows.is_empty()).then(|| (table, legend.join(" ")));
        match format {
            Format::Text => self.text(table),
            Format::Markdown => self.markdown(table),
        }
    }

    /// The verdict comes last, where a CI log is read first.
    fn text(&self, table: Option<(Vec<Vec<String>>, String)>) -> String {
        let mut text = String::new();
        if !self.setup_differences.is_empty() {
            text += "The set-ups differ (old -> new):\n";
            for difference in &self.setup_differences {
                text += &paragraph(&format!("  {difference}"));
            }
            text += "\n";
        }
        if let Some((rows, legend)) = table {
            text += &format!("{}\n{}", layout(&rows), paragraph(&legend));
        }
        let mut lines = self.details();
        lines.extend(
            self.rows
                .iter()
                .filter(|row| row.verdict == Verdict::Slower)
                .map(|row| {
                    format!(
                        "Regression: {}: {}",
                        row.name(),
                        or_dash(row.change_percent, units::percent)
                    )
                }),
        );
        lines.extend(self.counts());
        lines.push(self.verdict());
        text + &lines.iter().map(|line| paragraph(line)).collect::<String>()
    }

    /// The verdict comes first, where a comment is read first.
    fn markdown(&self, table: Option<(Vec<Vec<String>>, String)>) -> String {
        let mut parts = vec![format!(
            "### sgx-bench compare\n\n**{}**\n",
            escape(&self.verdict())
        )];
        parts.extend(self.counts().iter().map(|line| escape(line) + "\n"));
        if let Some((rows, legend)) = table {
            parts.extend([markdown::table(&rows), escape(&legend) + "\n"]);
        }
        parts.extend(self.details().iter().map(|line| escape(line) + "\n"));
        if !self.setup_differences.is_empty() {
            let mut rows = vec![vec!["The set-ups differ (old -> new)".to_owned()]];
            rows.extend(
                self.setup_differences
                    .iter()
                    .map(|difference| vec![difference.clone()]),
            );
            parts.push(markdown::table(&rows));
        }
        parts.join("\n")
    }

    /// Each line begins with words of ours, so that a record's text cannot begin one in Markdown.
    fn details(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (title, ids) in [("Added", &self.added), ("Missing", &self.missing)] {
            if !ids.is_empty() {
                lines.push(format!("{title}: {}", ids.join(", ")));
            }
        }
        lines.extend(self.remarks.iter().cloned());
        let without_rounds = self.count(|row| row.verdict.is_judged() && !row.has_rounds);
        if without_rounds > 0 {
            lines.push(format!(
                "Judged by fixed deviations, because a record has too few rounds: {without_rounds}."
            ));
        }
        lines.extend(self.rows.iter().filter_map(Row::status_in_words));
        lines
    }

    fn count(&self, counts: impl Fn(&Row) -> bool) -> usize {
        self.rows.iter().filter(|row| counts(row)).count()
    }

    fn counts(&self) -> Vec<String> {
        let line = |quantity: Quantity, name: &str| {
            let of = |verdict| self.count(|row| row.quantity == quantity && row.verdict == verdict);
            let judged = self.count(|row| row.quantity == quantity && row.verdict.is_judged());
            (judged > 0).then(|| {
                format!(
                    "{name} judged at a threshold of {}%: {judged}. Slower: {}. Faster: {}. \
                     Within noise: {}. Unchanged: {}.",
                    self.fail_over_percent,
                    of(Verdict::Slower),
                    of(Verdict::Faster),
                    of(Verdict::Noise),
                    of(Verdict::Steady),
                )
            })
        };
        let none = || "No ratio was judged: the records share none that gates.".to_owned();
        let mut lines = vec![line(Quantity::Ratio, "Ratios").unwrap_or_else(none)];
        lines.extend(line(Quantity::Time, "Times"));
        lines.push(format!(
            "Ratios that do not gate: {}. Now failing: {}.",
            self.count(|row| row.verdict == Verdict::NotGated && row.new.ratio.is_some()),
            self.count(|row| row.verdict == Verdict::NowFails),
        ));
        lines
    }

    fn verdict(&self) -> String {
        let any = |verdict| self.rows.iter().any(|row| row.verdict == verdict);
        let causes = [
            (!self.new_is_complete).then_some("the new record is incomplete"),
            any(Verdict::Slower).then_some("a benchmark got slower"),
            any(Verdict::NowFails).then_some("a benchmark now fails"),
        ];
        match causes.into_iter().flatten().collect::<Vec<_>>() {
            causes if causes.is_empty() => "The gate passes.".to_owned(),
            causes => format!("The gate FAILS: {}.", causes.join(", and ")),
        }
    }
}

impl Row {
    fn is_news(&self) -> bool {
        !matches!(
            self.verdict,
            Verdict::Steady | Verdict::Noise | Verdict::NotGated | Verdict::StillFails
        )
    }

    fn name(&self) -> String {
        let emulated = if self.new.is_emulated() {
            " (emulated)"
        } else {
            ""
        };
        let time = if self.quantity == Quantity::Time {
            " (time)"
        } else {
            ""
        };
        format!("{}{emulated}{time}", self.new.id)
    }

    fn cells(&self) -> Vec<String> {
        let sides: [Option<&Measurement>; 2] = [self.old.as_ref(), Some(&self.new)]
            .map(|side| side.filter(|result| result.status == Status::Ok));
        let alike = sides[0]
            .zip(sides[1])
            .and_then(|(old, new)| times::alike(old, new));
        let times = match alike {
            Some((old, new)) => [Some(old), Some(new)],
            None => sides.map(|side| side?.time_ns()),
        };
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
        let mut cells = vec![self.name()];
        cells.extend(times.map(|time| or_dash(time, units::time)));
        cells.extend(sides.map(|side| {
            or_dash(side.and_then(|side| side.ratio), |ratio| {
                units::factor(ratio.value)
            })
        }));
        cells.extend([
            or_dash(self.change_percent, units::percent),
            verdict.to_owned(),
        ]);
        cells
    }

    fn status_in_words(&self) -> Option<String> {
        let status = match self.verdict {
            Verdict::NowFails => "Now fails",
            Verdict::StillFails => "Still fails",
            Verdict::NowSkipped => "Now skipped",
            _ => return None,
        };
        Some(format!("{status}: {}: {}", self.new.id, reason(&self.new)))
    }
}
