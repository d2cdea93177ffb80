//! The comment lines that sgx-bench adds to cyclictest's format.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::text::{printable, quoted};

pub(super) const PREFIX: &str = "# sgx-bench ";
pub(super) const MAX_CAUTIONS: usize = 20;

/// Facts about a run for which cyclictest's format has no field.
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

    /// Reads one note other than the unit. Unknown keys are skipped, so that later versions can add some.
    pub(super) fn read(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "runtime" => self.runtime = Some(printable(value)),
            "load" => self.load = Some(printable(value)),
            "simulated" => match value.to_ascii_lowercase().parse() {
                Ok(flag) => self.simulated = Some(flag),
                Err(_) => bail!("{} is neither true nor false", quoted(value)),
            },
            "duration" => {
                let seconds = value.trim_end_matches(['s', ' ']).parse::<f64>().ok();
                let seconds = seconds.filter(|s| s.is_finite() && *s >= 0.0);
                let problem = || format!("{} is not a number of seconds", quoted(value));
                self.duration_seconds = Some(seconds.with_context(problem)?);
            }
            "clock resolution" => {
                self.clock_resolution_ns = value.trim_end_matches(" ns").parse().ok();
            }
            "caution" if self.cautions.len() < MAX_CAUTIONS => {
                self.cautions.push(printable(value));
            }
            _ => {}
        }
        Ok(())
    }
}
