//! What a run knows of a user's benchmarks. The run writes it into its folder, and each round reads it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::archive::Library;
use crate::entry::Entry;
use crate::probe::{Outcome, Usage};

const FILE: &str = "own-plan.json";
/// A heap is a multiple of this, so that benchmarks share signed images and runs agree.
const HEAP_STEP_BYTES: u64 = 8 << 20;
const HEAP_MARGIN_BYTES: u64 = 4 << 20;

/// One entry at one size.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Benchmark {
    /// The entry's place in the library.
    pub index: u64,
    pub entry: Entry,
    pub size: Option<u64>,
    /// Only a chosen benchmark is probed.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub benchmarks: Vec<Benchmark>,
    /// The heap that the user has asked for.
    heap_bytes: Option<u64>,
    pub stack_bytes: u64,
}

impl Plan {
    pub fn new(library: &Library, heap_bytes: Option<u64>, stack_bytes: u64) -> Self {
        let mut benchmarks = Vec::new();
        for (index, entry) in (0..).zip(&library.entries) {
            let sizes = entry.sizes.iter().copied().map(Some);
            let sizes = sizes.chain(entry.sizes.is_empty().then_some(None));
            benchmarks.extend(sizes.map(|size| Benchmark {
                index,
                entry: entry.clone(),
                size,
                outcome: None,
            }));
        }
        Self {
            benchmarks,
            heap_bytes,
            stack_bytes,
        }
    }

    /// Twice the native peak. glibc grows a large block by remapping its pages, where an enclave's
    /// allocator must copy it and leaves a hole.
    pub fn heap_bytes(&self, usage: &Usage) -> u64 {
        let fitted = (2 * usage.peak_bytes + HEAP_MARGIN_BYTES).next_multiple_of(HEAP_STEP_BYTES);
        self.heap_bytes.unwrap_or(fitted)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::write(folder.join(FILE), serde_json::to_vec(self)?)
            .context("cannot write the run's plan")
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let bytes = fs::read(folder.join(FILE)).context("cannot read the run's plan")?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}
