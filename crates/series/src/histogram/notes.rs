//! The comment lines that sgx-bench adds to cyclictest's format.

use anyhow::{Context, Result};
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
    /// The stressor's command line, and the CPUs on which it ran.
    pub load_command: Option<String>,
    /// The published experiment that the run repeats.
    pub preset: Option<String>,
    /// The CPU's model name.
    pub cpu: Option<String>,
    /// The kernel's release.
    pub kernel: Option<String>,
    /// Whether the kernel is PREEMPT_RT.
    pub preempt_rt: Option<bool>,
    /// Why the run ended early, if it did. The readers add it to the warnings.
    pub incomplete: Option<String>,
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
            load_command: self.load_command.as_deref().map(printable),
            preset: self.preset.as_deref().map(printable),
            cpu: self.cpu.as_deref().map(printable),
            kernel: self.kernel.as_deref().map(printable),
            incomplete: self.incomplete.as_deref().map(printable),
            cautions: self.cautions.iter().map(|text| printable(text)).collect(),
            ..*self
        }
    }

    /// The CPU and the kernel, as far as they are known.
    pub fn machine(&self) -> Option<String> {
        let preemption = |is| if is { "PREEMPT_RT" } else { "not PREEMPT_RT" }.to_owned();
        let parts = [
            self.cpu.clone(),
            self.kernel
                .as_ref()
                .map(|kernel| format!("kernel {kernel}")),
            self.preempt_rt.map(preemption),
        ];
        let known = parts.into_iter().flatten();
        known.reduce(|text, part| format!("{text}, {part}"))
    }

    /// Reads one note other than the unit and the averages. Unknown keys are skipped, so that later versions can add some.
    pub(super) fn read(&mut self, key: &str, value: &str) -> Result<()> {
        let flag = || {
            let flag = value.to_ascii_lowercase().parse().ok();
            flag.with_context(|| format!("{} is neither true nor false", quoted(value)))
        };
        match key {
            "runtime" => self.runtime = Some(printable(value)),
            "load" => self.load = Some(printable(value)),
            "load command" => self.load_command = Some(printable(value)),
            "preset" => self.preset = Some(printable(value)),
            "cpu" => self.cpu = Some(printable(value)),
            "kernel" => self.kernel = Some(printable(value)),
            "incomplete" => self.incomplete = Some(printable(value)),
            "PREEMPT_RT" => self.preempt_rt = Some(flag()?),
            "simulated" => self.simulated = Some(flag()?),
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
