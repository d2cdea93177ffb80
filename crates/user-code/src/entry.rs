//! A benchmark as the user's code declares it: `struct sgx_bench_entry` of `sgx_bench.h`.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// An entry's symbol is this, the benchmark's name and, for Rust, a dot and the place in the source.
pub const PREFIX: &str = "sgx_bench_entry_";

const VERSION: u64 = 1;
const MOST_SIZES: usize = 32;
const MOST_BATCH: u64 = 1 << 20;
const BYTES_ARE_SIZE: u64 = u64::MAX;

/// The places of the fields, in words.
const SIZES: usize = 5;
const SETUP: usize = SIZES + MOST_SIZES;
const SETUP_SIZED: usize = SETUP + 1;
const STEP: usize = SETUP + 2;
const RUN: usize = SETUP + 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub(crate) symbol: String,
    /// Empty if it has none.
    pub sizes: Vec<u64>,
    bytes: u64,
    pub batch: u64,
}

impl Entry {
    /// `data` starts at the symbol. `is_set` says whether the pointer at an offset from there is set.
    pub(crate) fn read(symbol: &str, data: &[u8], is_set: impl Fn(u64) -> bool) -> Result<Self> {
        let name = symbol[PREFIX.len()..].split('.').next().unwrap_or_default();
        Self::decode(name, symbol, data, |field| is_set(8 * field as u64))
            .with_context(|| format!("cannot use the benchmark `{}`", name.escape_debug()))
    }

    fn decode(name: &str, symbol: &str, data: &[u8], has: impl Fn(usize) -> bool) -> Result<Self> {
        let words = data.as_chunks().0.iter().take(SETUP);
        let words: Vec<u64> = words.map(|word| u64::from_le_bytes(*word)).collect();
        let (&[VERSION, bytes, batch, _check, size_count], sizes) =
            words.split_at_checked(SIZES).unwrap_or_default()
        else {
            anyhow::bail!(
                "it was built for another version of sgx-bench. Run `sgx-bench init` again, or for C \
                 `sgx-bench header`, and rebuild it"
            );
        };
        ensure!(
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
            "a name may have only ASCII letters, digits and underscores"
        );
        let sizes = sizes
            .get(..size_count as usize)
            .context("it has more than 32 sizes")?;
        for (place, size) in sizes.iter().enumerate() {
            ensure!(
                !sizes[..place].contains(size),
                "it lists the size {size} twice"
            );
        }
        ensure!(has(STEP) || has(RUN), "it has no step function");
        ensure!(
            !(has(SETUP) && has(SETUP_SIZED)),
            "it has both `setup` and `setup_sized`: give one"
        );
        ensure!(
            sizes.is_empty() || has(SETUP_SIZED),
            "it has sizes, so it needs `setup_sized`, which takes the size"
        );
        ensure!(
            bytes != BYTES_ARE_SIZE || !sizes.is_empty(),
            "its bytes are its size, but it has no sizes"
        );
        ensure!(
            batch <= MOST_BATCH,
            "its batch of {batch} is more than {MOST_BATCH}"
        );
        Ok(Self {
            name: name.into(),
            symbol: symbol.into(),
            sizes: sizes.into(),
            bytes,
            batch: batch.max(1),
        })
    }

    /// Whether each size is the number of bytes that an operation processes.
    pub fn sizes_are_bytes(&self) -> bool {
        self.bytes == BYTES_ARE_SIZE
    }

    /// The bytes that an operation processes at this size, if they were declared.
    pub fn bytes(&self, size: Option<u64>) -> Option<u64> {
        let bytes = if self.sizes_are_bytes() {
            size?
        } else {
            self.bytes
        };
        Some(bytes).filter(|&bytes| bytes > 0)
    }

    /// The module of a Rust benchmark.
    pub(crate) fn module(&self) -> Option<&str> {
        self.symbol.split('.').nth(1)
    }
}
