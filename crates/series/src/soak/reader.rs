//! Reads a soak log, also one whose writer was killed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::format::{MAX_BENCHMARKS, MAX_ROUNDS, Round, Setup, check_format};
use crate::input::numbered_lines;

#[derive(Default)]
pub(crate) struct Log<'a> {
    /// `None` when the header is torn.
    pub setup: Option<Setup>,
    pub benchmarks: BTreeMap<&'a str, Vec<Round>>,
    pub rounds: usize,
    /// The length of a last line without a line end. Even one that parses may lack digits.
    pub torn_bytes: usize,
}

impl<'a> Log<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let whole = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
        let mut log = Self {
            torn_bytes: text.len() - whole.len(),
            ..Self::default()
        };
        for (number, line) in numbered_lines(whole) {
            log.line(number, line)
                .with_context(|| format!("line {number}"))?;
        }
        Ok(log)
    }

    fn line(&mut self, number: usize, line: &'a str) -> Result<()> {
        if number == 1 {
            check_format(line)?;
        } else if self.setup.is_none() {
            self.setup = Some(Setup::parse(line)?);
        } else if line.starts_with("# setup ") {
            ensure!(
                self.setup == Some(Setup::parse(line)?),
                "a log of another set-up begins here; keep each in a file of its own"
            );
        } else if !line.starts_with('#') {
            let (benchmark, round) = Round::parse(line).context("repair or remove this round")?;
            self.benchmarks.entry(benchmark).or_default().push(round);
            self.rounds += 1;
            ensure!(self.rounds <= MAX_ROUNDS, "more than {MAX_ROUNDS} rounds");
            ensure!(
                self.benchmarks.len() <= MAX_BENCHMARKS,
                "more than {MAX_BENCHMARKS} benchmarks"
            );
        }
        Ok(())
    }
}
