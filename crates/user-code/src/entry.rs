//! A benchmark as the user's code declares it: `struct sgx_bench_entry` of `sgx_bench.h`.

use std::mem::offset_of;

use anyhow::{Context, Result, ensure};
use sgx_bench_guest::entry::Entry as Layout;

/// An entry's symbol is this, the benchmark's name and, for Rust, a dot and the place in the source.
pub const PREFIX: &str = "sgx_bench_entry_";

pub const MOST_BATCH: u64 = 1 << 20;
/// What stands in place of a number of bytes.
const THE_SIZE: u64 = u64::MAX;
const NOT_GIVEN: u64 = u64::MAX - 1;

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub(crate) symbol: String,
    /// Empty if it has none.
    pub sizes: Vec<u64>,
    /// `bytes`, `input` and `output`.
    amounts: [u64; 3],
    pub batch: u64,
}

impl Entry {
    /// `data` starts at the symbol. `is_set` says whether the pointer at an offset from there is set.
    pub(crate) fn read(symbol: &str, data: &[u8], is_set: impl Fn(u64) -> bool) -> Result<Self> {
        let name = symbol[PREFIX.len()..].split('.').next().unwrap_or_default();
        Self::decode(name, symbol, data, |offset| is_set(offset as u64))
            .with_context(|| format!("cannot use the benchmark `{}`", name.escape_debug()))
    }

    fn decode(name: &str, symbol: &str, data: &[u8], has: impl Fn(usize) -> bool) -> Result<Self> {
        let word = |offset: usize| Some(u64::from_le_bytes(*data.get(offset..)?.first_chunk()?));
        let field = |offset| word(offset).unwrap_or(0);
        // Version 2 has two more words at its end.
        let crossing = match word(offset_of!(Layout, version)) {
            Some(1) => Some((NOT_GIVEN, NOT_GIVEN)),
            Some(2) => word(size_of::<Layout>()).zip(word(size_of::<Layout>() + 8)),
            _ => None,
        };
        let (input, output) = crossing.context(
            "it was built for another version of sgx-bench. Run `sgx-bench init` again, or for C `sgx-bench \
             header`, and rebuild it",
        )?;
        let [bytes, batch, size_count] = [
            offset_of!(Layout, bytes),
            offset_of!(Layout, batch),
            offset_of!(Layout, size_count),
        ]
        .map(field);
        let sizes: [u64; 32] =
            std::array::from_fn(|place| field(offset_of!(Layout, sizes) + 8 * place));
        let amounts = [if bytes == 0 { NOT_GIVEN } else { bytes }, input, output];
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
        ensure!(
            has(offset_of!(Layout, step)) || has(offset_of!(Layout, run)),
            "it has no step function"
        );
        ensure!(
            !(has(offset_of!(Layout, setup)) && has(offset_of!(Layout, setup_sized))),
            "it has both `setup` and `setup_sized`: give one"
        );
        ensure!(
            sizes.is_empty() || has(offset_of!(Layout, setup_sized)),
            "it has sizes, so it needs `setup_sized`, which takes the size"
        );
        ensure!(
            !amounts.contains(&THE_SIZE) || !sizes.is_empty(),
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
            amounts,
            batch: batch.max(1),
        })
    }

    /// Whether each size is a number of bytes.
    pub fn sizes_are_bytes(&self) -> bool {
        self.amounts.contains(&THE_SIZE)
    }

    /// The bytes that an operation processes, takes in and gives back at this size, where they were declared.
    pub fn amounts(&self, size: Option<u64>) -> [Option<u64>; 3] {
        self.amounts.map(|amount| match amount {
            THE_SIZE => size,
            NOT_GIVEN => None,
            bytes => Some(bytes),
        })
    }

    /// The module of a Rust benchmark.
    pub(crate) fn module(&self) -> Option<&str> {
        self.symbol.split('.').nth(1)
    }
}
