//! The comment lines that sgx-bench adds to cyclictest's format.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::Histogram;
use crate::text::{printable, quoted};

pub(super) const PREFIX: &str = "# sgx-bench ";
pub(super) const MAX_CAUTIONS: usize = 20;

/// What cyclictest's format cannot say of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    /// Where the threads ran, such as `native` or `hw`.
    pub runtime: Option<String>,
    /// The stressor, such as `idle` or `hackbench`.
    pub load: Option<String>,
    /// Whether the runtime only simulates an enclave.
    pub simulated: Option<bool>,
    /// How long the run took.
    pub duration_seconds: Option<f64>,
    /// The step of the clock that the threads read.
    pub clock_resolution_ns: Option<u64>,
    /// What a reader of the figures must know, a sentence each. The readers add them to the warnings.
    #[serde(default)]
    pub cautions: Vec<String>,
}

impl Notes {
    pub(super) fn printable(&self) -> Self {
        Self {
            runtime: self.runtime.as_deref().map(printable),
            load: self.load.as_deref().map(printable),
            cautions: self.cautions.iter().map(|text| printable(text)).collect(),
            ..*self
        }
    }
}

impl Histogram {
    /// Writes the unit and the [`Notes`] as `# sgx-bench KEY: VALUE` lines, which plotting
    /// scripts skip. They go first, before cyclictest's own output.
    pub fn write_notes(&self, out: &mut impl Write) -> io::Result<()> {
        let notes = self.notes.printable();
        let lines = [
            ("runtime", notes.runtime),
            ("load", notes.load),
            ("simulated", notes.simulated.map(|flag| flag.to_string())),
            ("unit", Some(self.unit.to_string())),
            (
                "duration",
                notes.duration_seconds.map(|s| format!("{s:.3} s")),
            ),
            (
                "clock resolution",
                notes.clock_resolution_ns.map(|ns| format!("{ns} ns")),
            ),
        ];
        let cautions = notes.cautions.into_iter();
        let cautions = cautions.map(|text| ("caution", Some(text)));
        for (key, value) in lines.into_iter().chain(cautions) {
            if let Some(value) = value {
                writeln!(out, "{PREFIX}{key}: {value}")?;
            }
        }
        Ok(())
    }

    /// Takes in one note. Unknown keys are skipped, so that later versions can add some.
    pub(super) fn read_note(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "runtime" => self.notes.runtime = Some(printable(value)),
            "load" => self.notes.load = Some(printable(value)),
            "simulated" => match value.to_ascii_lowercase().parse() {
                Ok(flag) => self.notes.simulated = Some(flag),
                Err(_) => bail!("{} is neither true nor false", quoted(value)),
            },
            "unit" => (self.unit, self.unit_assumed) = (value.parse()?, false),
            "duration" => {
                let seconds = value.trim_end_matches(['s', ' ']).parse::<f64>().ok();
                let seconds = seconds.filter(|s| s.is_finite() && *s >= 0.0);
                let problem = || format!("{} is not a number of seconds", quoted(value));
                self.notes.duration_seconds = Some(seconds.with_context(problem)?);
            }
            "clock resolution" => {
                self.notes.clock_resolution_ns = value.trim_end_matches(" ns").parse().ok();
            }
            "caution" if self.notes.cautions.len() < MAX_CAUTIONS => {
                self.notes.cautions.push(printable(value));
            }
            _ => {}
        }
        Ok(())
    }
}
