//! What a round finds of a benchmark.

use serde::{Deserialize, Serialize};
use sgx_bench_runtimes::Counts;
use sgx_bench_workloads::Evidence;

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
    /// What the runtime and the round say of the figure.
    pub notes: Vec<String>,
    /// The operations and the evidence of each job. The run checks them, as only it knows the families.
    pub answers: Vec<(u64, Evidence)>,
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
