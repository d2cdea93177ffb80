//! The comment lines that sgx-bench adds to cyclictest's format.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::text::{printable, quoted};

pub(super) const PREFIX: &str = "# sgx-bench ";
const MAX_CAUTIONS: usize = 20;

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
    /// The notes that are plain text, with their keys.
    fn texts(&mut self) -> [(&'static str, &mut Option<String>); 7] {
        [
            ("incomplete", &mut self.incomplete),
            ("runtime", &mut self.runtime),
            ("load", &mut self.load),
            ("load command", &mut self.load_command),
            ("preset", &mut self.preset),
            ("cpu", &mut self.cpu),
            ("kernel", &mut self.kernel),
        ]
    }

    /// The key and the value of each comment line.
    pub(super) fn lines(&self) -> Vec<(&'static str, String)> {
        let others = [
            ("PREEMPT_RT", self.preempt_rt.map(|flag| flag.to_string())),
            ("simulated", self.simulated.map(|flag| flag.to_string())),
            ("duration", self.duration_seconds.map(|s| format!("{s} s"))),
            (
                "clock resolution",
                self.clock_resolution_ns.map(|ns| format!("{ns} ns")),
            ),
        ];
        let texts = self.clone().texts().map(|(key, text)| (key, text.take()));
        let cautions = self
            .cautions
            .iter()
            .map(|text| ("caution", Some(text.clone())));
        let all = texts.into_iter().chain(others).chain(cautions);
        all.filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// The CPU and the kernel, as far as they are known.
    pub fn machine(&self) -> Option<String> {
        let preemption = |is| if is { "PREEMPT_RT" } else { "not PREEMPT_RT" }.to_owned();
        let kernel = self.kernel.as_ref().map(|name| format!("kernel {name}"));
        let parts = [self.cpu.clone(), kernel, self.preempt_rt.map(preemption)];
        let known = parts.into_iter().flatten();
        known.reduce(|text, part| format!("{text}, {part}"))
    }

    /// Reads one note other than the unit and the averages. Unknown keys are skipped, so that later versions can add some.
    pub(super) fn read(&mut self, key: &str, value: &str) -> Result<()> {
        let flag = || {
            let flag = value.to_ascii_lowercase().parse().ok();
            flag.with_context(|| format!("{} is neither true nor false", quoted(value)))
        };
        if let Some((_, text)) = self.texts().into_iter().find(|text| text.0 == key) {
            *text = Some(printable(value));
        }
        match key {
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
