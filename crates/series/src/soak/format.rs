//! The lines of a soak log, format 1.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::text::{printable, quoted};

const MAGIC: &str = "# sgx-bench soak log, format ";
const FORMAT: u64 = 1;
const SETUP: &str = "# setup ";
const COLUMNS: &str =
    "# benchmark unix_ms time_ns twin_ns resident_bytes available_bytes open_descriptors";
const MAX_SETUP_BYTES: usize = 1 << 20;
const MAX_ID_BYTES: usize = 500;
pub(crate) const MAX_BENCHMARKS: usize = 1000;
pub(crate) const MAX_ROUNDS: usize = 5_000_000;

/// What must stay the same for rounds to belong in one log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// Whether any benchmark runs in a simulated enclave.
    pub simulated: bool,
    /// Such as benchmark, runtime, CPU and versions. Leave out what differs between two starts of
    /// one soak, such as the time or the duration.
    pub facts: BTreeMap<String, String>,
}

/// One round of one benchmark. What was not measured is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Round {
    /// The wall clock, in milliseconds since 1970.
    pub unix_ms: u64,
    /// The benchmark's time, above 0.
    pub time_ns: f64,
    /// The time of its native baseline, above 0.
    pub twin_ns: Option<f64>,
    /// The host process's resident memory.
    pub resident_bytes: Option<u64>,
    /// The machine's available memory.
    pub available_bytes: Option<u64>,
    /// The host process's open file descriptors.
    pub open_descriptors: Option<u64>,
}

/// Whether the text begins like a soak log, even if it is cut off within the first line.
pub(crate) fn resembles(text: &str) -> bool {
    text.starts_with(MAGIC) || (!text.is_empty() && MAGIC.starts_with(text))
}

/// Whether a text without a whole set-up line holds nothing but the beginning of a header.
pub(super) fn is_torn_header(text: &str) -> bool {
    let beginning = format!("{MAGIC}{FORMAT}\n{SETUP}");
    beginning.starts_with(text) || (text.starts_with(&beginning) && !text.contains(['\r', '\t']))
}

/// The range keeps every sum and ratio of times finite.
pub(crate) fn is_time(value: f64) -> bool {
    (1e-30..=1e30).contains(&value)
}

pub(super) fn check_format(first_line: &str) -> Result<()> {
    match first_line
        .strip_prefix(MAGIC)
        .map(|rest| rest.trim().parse())
    {
        Some(Ok(FORMAT)) => Ok(()),
        Some(Ok(format)) if format > FORMAT => bail!(
            "the log has format {format}, and this version knows only format {FORMAT}; use a newer sgx-bench"
        ),
        _ => bail!("{} names no known format", quoted(first_line)),
    }
}

impl Setup {
    pub(super) fn header(&self) -> Result<String> {
        let setup = serde_json::to_string(self)?;
        ensure!(setup.len() <= MAX_SETUP_BYTES, "the set-up is too long");
        Ok(format!("{MAGIC}{FORMAT}\n{SETUP}{setup}\n{COLUMNS}\n"))
    }

    pub(super) fn parse(line: &str) -> Result<Self> {
        let json = line
            .strip_prefix(SETUP)
            .context("the `# setup` line is missing")?;
        ensure!(json.len() <= MAX_SETUP_BYTES, "the set-up is too long");
        serde_json::from_str(json)
            .map_err(|error| anyhow!("the set-up is damaged: {}", printable(&error.to_string())))
    }

    /// A phrase for each fact in which this run departs from the log's set-up.
    pub(super) fn differences(&self, logged: &Self) -> Vec<String> {
        let phrase = |key: &str, old: Option<&String>, new: Option<&String>| {
            let [old, new] = [old, new]
                .map(|value| value.map_or("not set".into(), |v| format!("`{}`", printable(v))));
            format!("{} is {old} in the log and {new} now", printable(key))
        };
        let keys: BTreeSet<_> = self.facts.keys().chain(logged.facts.keys()).collect();
        let mut phrases: Vec<_> = keys
            .into_iter()
            .filter(|&key| logged.facts.get(key) != self.facts.get(key))
            .map(|key| phrase(key, logged.facts.get(key), self.facts.get(key)))
            .collect();
        if self.simulated != logged.simulated {
            let [old, new] = [logged, self].map(|setup| setup.simulated.to_string());
            phrases.push(phrase("simulated", Some(&old), Some(&new)));
        }
        phrases
    }
}

impl Round {
    /// The round's line, with its line end. What the reader would refuse is an error.
    pub(super) fn line(&self, benchmark: &str) -> Result<String> {
        fn field(value: Option<impl ToString>) -> String {
            value.map_or("-".into(), |value| value.to_string())
        }
        ensure!(
            (1..=MAX_ID_BYTES).contains(&benchmark.len())
                && !benchmark.starts_with('#')
                && benchmark.trim() == benchmark
                && !benchmark.contains(char::is_control),
            "{} cannot be a benchmark's id",
            quoted(benchmark)
        );
        let fields = [
            benchmark.to_owned(),
            self.unix_ms.to_string(),
            self.time_ns.to_string(),
            field(self.twin_ns),
            field(self.resident_bytes),
            field(self.available_bytes),
            field(self.open_descriptors),
        ];
        let line = fields.join("\t");
        Self::parse(&line)?;
        Ok(line + "\n")
    }

    pub(super) fn parse(line: &str) -> Result<(&str, Self)> {
        let fields: Vec<_> = line.splitn(8, '\t').collect();
        let &[
            benchmark,
            unix_ms,
            time,
            baseline,
            resident,
            available,
            descriptors,
        ] = &fields[..]
        else {
            bail!(
                "{} is not a round, which has 7 tab-separated fields",
                quoted(line)
            );
        };
        let round = Self {
            unix_ms: number(unix_ms)?,
            time_ns: number(time)?,
            twin_ns: optional(baseline)?,
            resident_bytes: optional(resident)?,
            available_bytes: optional(available)?,
            open_descriptors: optional(descriptors)?,
        };
        ensure!(
            is_time(round.time_ns) && round.twin_ns.is_none_or(is_time),
            "a round's times must be finite and above 0"
        );
        Ok((benchmark, round))
    }
}

fn number<T: FromStr>(field: &str) -> Result<T> {
    let value = field.trim().parse().ok();
    value.with_context(|| format!("{} is not a plain number", quoted(field)))
}

fn optional<T: FromStr>(field: &str) -> Result<Option<T>> {
    (field.trim() != "-").then(|| number(field)).transpose()
}
