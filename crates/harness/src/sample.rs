//! How long a round measures a benchmark, and what it finds.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sgx_bench_runtimes::Counts;

/// The times are for one benchmark, and are divided among the rounds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pace {
    /// Whether slow benchmarks are skipped.
    pub quick: bool,
    pub rounds: u32,
    /// A benchmark that has taken this long, and has enough rounds for an interval, gets no more.
    pub budget: Option<Duration>,
    pub warm_up: Duration,
    pub measuring: Duration,
}

impl Pace {
    pub fn new(quick: bool) -> Self {
        let measuring = Duration::from_millis(if quick { 120 } else { 700 });
        Self {
            quick,
            rounds: 10,
            budget: quick.then_some(Duration::from_secs(10)),
            warm_up: measuring / 12,
            measuring,
        }
    }
}

/// What one side of a pair took.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    /// Per operation.
    pub median_ns: f64,
    pub operations: u64,
    /// Of all the operations.
    pub counts: Counts,
    /// The times of single operations.
    pub singles_ns: Vec<u64>,
    /// The runtime's notes on the figure.
    pub note: Option<String>,
}

/// One benchmark in one round.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub own: Figures,
    pub baseline: Option<Figures>,
    pub ratio: Option<f64>,
    pub store_bypass_ratio: Option<f64>,
    /// Whether the figures come from preempted blocks, for lack of others.
    pub preempted: bool,
}
