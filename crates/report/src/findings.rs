//! What a family tells the report about itself: the questions that it answers in the overview, and the
//! conclusions that it draws in sentences.

pub mod advice;
mod crossing;
pub mod knee;
pub mod versus;

use sgx_bench_record::RuntimeId;

use crate::document::Block;
use crate::labels;
use crate::rows::{Row, Rows};
pub use crossing::Crossing;

/// How many of a user's benchmarks get advice.
const MOST_ADVISED: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Topic {
    /// Its lines in the overview.
    pub questions: &'static [Question],
    /// Its conclusions about one runtime.
    pub findings: fn(Results) -> Vec<String>,
    pub variants: Option<Variants>,
    /// Its columns in the table of runtimes: MB/s if the benchmark moves bytes, or else operations a second.
    pub rates: &'static [Question],
}

impl Topic {
    pub const EMPTY: Self = Self {
        questions: &[],
        findings: |_| Vec::new(),
        variants: None,
        rates: &[],
    };
}

/// A table of two variants of some workloads, natively and in each runtime.
#[derive(Clone, Copy, Debug)]
pub struct Variants {
    pub workloads: &'static [&'static str],
    /// The name of each variant in an id, and for a reader. The second is paired with the first.
    pub names: [(&'static str, &'static str); 2],
}

/// One of the suite's benchmarks, under a title for readers.
#[derive(Clone, Copy, Debug)]
pub struct Question {
    pub title: &'static str,
    /// The choices of `workload[/variant]`. The first that the most runtimes measured is taken.
    names: &'static [&'static str],
    /// Without one, the largest size is taken.
    size: Option<u64>,
}

impl Question {
    pub const fn new(title: &'static str, names: &'static [&'static str]) -> Self {
        Self {
            title,
            names,
            size: None,
        }
    }

    pub const fn at(mut self, size: u64) -> Self {
        self.size = Some(size);
        self
    }

    /// The rows of one benchmark at one size, so that a line never mixes two.
    pub(crate) fn answers<'a>(&self, rows: &'a Rows<'a>) -> Vec<&'a Row<'a>> {
        let at_size = |name: &&str| {
            let mut found = rows.of_suite(name);
            let size = self
                .size
                .or(found.last().and_then(|row| row.result.benchmark.size));
            found.retain(|row| row.result.benchmark.size == size);
            found
        };
        // Of equal lengths, the maximum is the last.
        self.names
            .iter()
            .rev()
            .map(at_size)
            .max_by_key(Vec::len)
            .unwrap_or_default()
    }
}

/// The suite's results in one runtime, as a finding looks at them.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    pub rows: &'a Rows<'a>,
    pub runtime: &'a RuntimeId,
}

impl<'a> Results<'a> {
    /// The rows of `workload[/variant]`, by rising size.
    pub fn sweep(self, name: &str) -> Vec<&'a Row<'a>> {
        let mut sweep = self.rows.of_suite(name);
        sweep.retain(|row| row.result.runtime == *self.runtime);
        sweep
    }

    /// The row of `workload[/variant]`, at its largest size if it has several.
    pub fn get(self, name: &str) -> Option<&'a Row<'a>> {
        self.sweep(name).pop()
    }
}

/// The advice on a user's benchmarks, and then the suite's findings for each runtime.
pub(crate) fn blocks(rows: &Rows, topics: &[Topic], with_notes: bool) -> Vec<Block> {
    let of_runtimes = rows.runtimes().into_iter().map(|runtime| {
        let findings = topics
            .iter()
            .flat_map(|topic| (topic.findings)(Results { rows, runtime }));
        (
            format!("Findings for {}", labels::runtime(runtime)),
            findings.collect(),
        )
    });
    let of_user_code = (
        "Your code".to_owned(),
        advice::for_user_code(rows, MOST_ADVISED, with_notes),
    );
    let sections = [of_user_code].into_iter().chain(of_runtimes);
    let sections = sections.filter(|(_, findings)| !findings.is_empty());
    let blocks = sections.flat_map(|(title, findings)| {
        [Block::Heading(title)]
            .into_iter()
            .chain(findings.into_iter().map(Block::Text))
    });
    blocks.collect()
}
