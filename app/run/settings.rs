//! What the command line decides about a run.

use std::path::PathBuf;
use std::time::Duration;

use sgx_bench_harness::Pace;

pub struct Settings {
    pub pace: Pace,
    pub timeout: Duration,
    pub out: Option<PathBuf>,
    pub record: Option<PathBuf>,
    /// Under `cargo bench`, the flags for Criterion, which then prints as usual.
    pub criterion_flags: Option<Vec<String>>,
    /// The baseline of Criterion's that must exist for every benchmark.
    pub required_baseline: Option<String>,
}
