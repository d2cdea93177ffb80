//! Reads a file of times in any supported format, and gives the verdict on all its series.

use std::path::Path;

use anyhow::Result;

use super::judge::Verdict;
use super::series::Series;
use super::{column, hyperfine, time_log};
use crate::soak::{self, Log, Setup};
use crate::text::printable;

/// A file's series and their verdicts. `Display` gives the output of `sgx-bench trend`, without
/// the warnings.
#[derive(Clone, Debug, Default)]
pub struct Trend {
    /// The set-up of a soak log.
    pub setup: Option<Setup>,
    /// One for each benchmark of a soak log, by id, and none if it has no round yet. Any other
    /// file has one for each command that it names, or just one.
    pub series: Vec<Series>,
    /// What the reader left out, a sentence each, without the file's name.
    pub warnings: Vec<String>,
}

impl Trend {
    /// Reads and judges a soak log, a log of `time`, hyperfine's JSON or a column of numbers. Show the user
    /// [`Trend::warnings`].
    pub fn read(path: &Path) -> Result<Self> {
        crate::input::parse_file(path, Self::parse)
    }

    /// Like [`Trend::read`], for text that is already in memory.
    pub fn parse(text: &str) -> Result<Self> {
        crate::input::check_line_count(text)?;
        let mut trend = Self::default();
        if soak::resembles(text) {
            trend.add_log(Log::parse(text)?);
        } else if time_log::resembles(text) {
            trend.series = time_log::parse(text, &mut trend.warnings)?;
        } else if hyperfine::resembles(text) {
            trend.series = hyperfine::parse(text, &mut trend.warnings)?;
        } else {
            trend.series.push(column::parse(text, &mut trend.warnings)?);
        }
        Ok(trend)
    }

    /// Creep if any series creeps, and stable only if all are stable.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.series.iter().map(|series| series.judgement.verdict);
        verdicts.max().unwrap_or_default()
    }

    /// The series that decides the verdict; among equals, the one that rose most.
    pub fn worst(&self) -> Option<&Series> {
        let percent = |series: &Series| series.judgement.change.map_or(f64::MIN, |c| c.percent);
        self.series.iter().max_by(|a, b| {
            let by_verdict = a.judgement.verdict.cmp(&b.judgement.verdict);
            by_verdict.then(percent(a).total_cmp(&percent(b)))
        })
    }

    fn add_log(&mut self, log: Log) {
        let warning = match log.setup {
            None => Some("the log ends within its header"),
            _ => (log.torn_bytes > 0).then_some("the last line is unfinished, and was left out"),
        };
        self.warnings.extend(warning.map(String::from));
        self.setup = log.setup;
        if let Some(Setup { facts, .. }) = &mut self.setup {
            let safe = |(key, value): (&String, &String)| (printable(key), printable(value));
            *facts = facts.iter().map(safe).collect();
        }
        for (id, rounds) in log.benchmarks {
            let series = Series::of_rounds(printable(id), rounds, &mut self.warnings);
            self.series.push(series);
        }
    }
}

pub(crate) fn resembles(text: &str) -> bool {
    let is_json = text.trim_start().starts_with('{') && text.trim_end().ends_with('}');
    hyperfine::resembles(text)
        || (!is_json && (time_log::resembles(text) || column::resembles(text)))
}
