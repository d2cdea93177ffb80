//! What a run asks of a round's process, and what that replies. Each is one line of JSON.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sample::Sample;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    pub action: Action,
    pub warm_up: Duration,
    pub measuring: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Pair it with its baseline, and take its tails and the like.
    Measure,
    /// Pair it with the benchmark of this id.
    Versus(String),
    /// Pair it with its baseline, and report the memory in use.
    Soak { keep_instances: bool },
    /// Run it once, and check the answer.
    Try,
    /// Write a flamegraph into this folder of Criterion's.
    Profile(PathBuf),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Measured(Box<Sample>),
    Soaked(Box<Sample>, Memory),
    Tried,
    Profiled(PathBuf),
    Skipped(String),
    Failed(String),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Memory {
    pub in_use_bytes: Option<u64>,
    pub open_descriptors: Option<u64>,
}
