//! What a run asks of a round's process, and what that replies. Each is one line of JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sgx_bench_runtimes::Choice;

use crate::pace::Plan;
use crate::sample::Sample;
use crate::trial::Trial;

/// The variable that marks a round's process, and names the run's scratch folder.
pub const FOLDER: &str = "SGX_BENCH_ROUND_FOLDER";

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The same in every request of a run.
    pub stage: Stage,
    /// The benchmark's.
    pub id: String,
    /// The runtime's name and the trial of the benchmark, then those of what it is paired with.
    pub sides: Vec<(String, Trial)>,
    pub action: Action,
}

/// Where a run measures.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    pub cpu: usize,
    pub runtimes: Choice,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Action {
    Measure(Plan),
    /// Measure for so long, and report the memory in use.
    Soak {
        measuring: Duration,
        keep_instances: bool,
    },
    /// Run it once.
    Try,
    /// Draw a flamegraph from this much running.
    Profile(Duration),
}

impl Action {
    /// The times that it asks for.
    pub(crate) fn plan(self) -> Plan {
        match self {
            Self::Measure(plan) => plan,
            Self::Soak { measuring, .. } | Self::Profile(measuring) => Plan::only(measuring),
            Self::Try => Plan::default(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Done(Box<Report>),
    Skipped(String),
    Failed(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub sample: Sample,
    /// Only of [`Action::Soak`].
    pub memory: Memory,
    /// The SVG of [`Action::Profile`].
    pub flamegraph: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    pub in_use_bytes: Option<u64>,
    pub open_descriptors: Option<u64>,
}
