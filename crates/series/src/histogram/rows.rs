//! Collects the rows of a histogram's text, before it is known which columns are threads.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::model::MAX_THREADS;
use crate::text::quoted;

const MAX_FILLED_BUCKETS: usize = 4_000_000;

pub(super) const ONE_RUN: &str = "keep one run in a file";

#[derive(Default)]
pub(super) struct Rows {
    pub columns: Vec<BTreeMap<u64, u64>>,
    pub last_latency: Option<u64>,
    /// In some row, the last column is not the sum of the others.
    pub sum_differs: bool,
    filled_buckets: usize,
}

impl Rows {
    pub fn add(&mut self, latency: u64, counts: &[u64]) -> Result<()> {
        match self.last_latency {
            None => self.columns.resize(counts.len(), BTreeMap::new()),
            Some(last) => ensure!(
                latency > last,
                "bucket {latency} follows bucket {last}; rows must ascend, so {ONE_RUN}"
            ),
        }
        ensure!(
            counts.len() == self.columns.len(),
            "this row has {} counts, and the rows before it have {}; repair or remove it",
            counts.len(),
            self.columns.len()
        );
        self.last_latency = Some(latency);
        if let Some((&last, others)) = counts.split_last() {
            let sum: u128 = others.iter().copied().map(u128::from).sum();
            self.sum_differs |= sum != u128::from(last);
        }
        for (column, &count) in self.columns.iter_mut().zip(counts) {
            if count > 0 {
                column.insert(latency, count);
                self.filled_buckets += 1;
            }
        }
        check_filled(self.filled_buckets)
    }
}

pub(super) fn check_filled(buckets: usize) -> Result<()> {
    let most = MAX_FILLED_BUCKETS;
    ensure!(buckets <= most, "more than {most} buckets are filled");
    Ok(())
}

/// The whole numbers of a row or of a trailer line.
pub(super) fn numbers(line: &str) -> Result<Vec<u64>> {
    let advice = "write plain digits, with spaces or tabs between columns";
    let parse = |word: &str| {
        let problem = || {
            format!(
                "{} is not a whole number below 2^64; {advice}",
                quoted(word)
            )
        };
        word.parse().ok().with_context(problem)
    };
    // A row holds its latency and perhaps a sum besides the threads.
    let most = MAX_THREADS + 2;
    let values = line.split_ascii_whitespace().take(most + 1).map(parse);
    let values = values.collect::<Result<Vec<u64>>>()?;
    ensure!(values.len() <= most, "more than {MAX_THREADS} threads");
    Ok(values)
}
