//! What the command line decides about a run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use sgx_bench_harness::{Pace, Selection};

use super::{create_folder, default_folder};

pub struct Settings {
    pub pace: Pace,
    pub verbose: bool,
    pub timeout: Duration,
    pub out: Option<PathBuf>,
    pub record: Option<PathBuf>,
    /// Under `cargo bench`, the flags for Criterion, which then prints as usual.
    pub criterion_flags: Option<Vec<String>>,
    /// The baseline of Criterion's that must exist for every benchmark.
    pub required_baseline: Option<String>,
}

impl Settings {
    /// The folder of the run's files. It exists afterwards.
    pub fn home(&self, selection: &Selection) -> Result<PathBuf> {
        let chosen = self.out.clone().or_else(|| selection.folder.clone());
        let home = chosen.unwrap_or_else(default_folder);
        create_folder(&home).map(|()| home)
    }
}
