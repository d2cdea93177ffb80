//! The lines of a soak log, format 1.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::input::from_json;
use crate::text::{cell, printable, quoted};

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
    let number = first_line.strip_prefix(MAGIC);
    match number.map(|number| number.trim().parse()) {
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
        let json = line.strip_prefix(SETUP);
        let json = json.context("the `# setup` line is missing")?;
        ensure!(json.len() <= MAX_SETUP_BYTES, "the set-up is too long");
        from_json(json, "the set-up is damaged")
    }

    /// A phrase for each fact in which this run departs from the log's set-up.
    pub(super) fn differences(&self, logged: &Self) -> Vec<String> {
        let [old, new] = [logged, self].map(|setup| {
            let mut facts = setup.facts.clone();
            facts.insert("simulated".into(), setup.simulated.to_string());
            facts
        });
        let shown = |value: &String| format!("`{}`", printable(value));
        let phrase = |key: &String| {
            let [was, is] =
                [&old, &new].map(|facts| facts.get(key).map_or("not set".into(), shown));
            format!("{} is {was} in the log and {is} now", printable(key))
        };
        let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
        let differing = keys.into_iter().filter(|&key| old.get(key) != new.get(key));
        differing.map(phrase).collect()
    }
}

impl Round {
    pub(crate) fn resources(&self) -> [Option<u64>; 3] {
        [
            self.resident_bytes,
            self.available_bytes,
            self.open_descriptors,
        ]
    }

    /// The round's line, with its line end. What the reader would refuse is an error.
    pub(super) fn line(&self, benchmark: &str) -> Result<String> {
        ensure!(
            (1..=MAX_ID_BYTES).contains(&benchmark.len())
                && !benchmark.starts_with('#')
                && benchmark.trim() == benchmark
                && !benchmark.contains(char::is_control),
            "{} cannot be a benchmark's id",
            quoted(benchmark)
        );
        let (unix_ms, time_ns, twin_ns) = (self.unix_ms, self.time_ns, cell(self.twin_ns));
        let resources = self.resources().map(cell).join("\t");
        let line = format!("{benchmark}\t{unix_ms}\t{time_ns}\t{twin_ns}\t{resources}");
        Self::parse(&line)?;
        Ok(line + "\n")
    }

    pub(super) fn parse(line: &str) -> Result<(&str, Self)> {
        let fields: Vec<_> = line.splitn(8, '\t').collect();
        let problem = "is not a round, which has 7 tab-separated fields";
        ensure!(fields.len() == 7, "{} {problem}", quoted(line));
        let round = Self {
            unix_ms: number(fields[1])?,
            time_ns: number(fields[2])?,
            twin_ns: optional(fields[3])?,
            resident_bytes: optional(fields[4])?,
            available_bytes: optional(fields[5])?,
            open_descriptors: optional(fields[6])?,
        };
        ensure!(
            is_time(round.time_ns) && round.twin_ns.is_none_or(is_time),
            "a round's times must be finite and above 0"
        );
        Ok((fields[0], round))
    }
}

fn number<T: FromStr>(field: &str) -> Result<T> {
    let value = field.trim().parse().ok();
    value.with_context(|| format!("{} is not a plain number", quoted(field)))
}

fn optional<T: FromStr>(field: &str) -> Result<Option<T>> {
    (field.trim() != "-").then(|| number(field)).transpose()
}
