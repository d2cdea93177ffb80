//! What a family tells the analysis about itself.

use sgx_bench_record::Record;

use super::results::Results;
use crate::estimate::Estimates;
use crate::labels::Labels;

/// One question that the suite answers.
#[derive(Clone, Copy, Debug)]
pub struct Topic {
    pub title: &'static str,
    /// Gives the findings of one runtime, the most important first. A summary that runs out of lines
    /// drops the later ones, so each must make sense without those that follow it.
    pub findings: fn(Results) -> Vec<String>,
    pub variants: Option<Variants>,
    pub rates: &'static [Rate],
}

/// A table of two variants of some workloads, natively and in each runtime.
#[derive(Clone, Copy, Debug)]
pub struct Variants {
    pub workloads: &'static [&'static str],
    /// The name of each variant in an id, and for a reader. The second is paired with the first.
    pub names: [(&'static str, &'static str); 2],
}

/// A column in the table of runtimes: MB/s if the benchmark moves bytes, or else operations a second.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub title: &'static str,
    /// The choices of `workload[/variant]`. A column shows the first that the most runtimes measured.
    pub stems: &'static [&'static str],
    pub size: Option<u64>,
}

impl Topic {
    pub const fn new(title: &'static str, findings: fn(Results) -> Vec<String>) -> Self {
        Self {
            title,
            findings,
            variants: None,
            rates: &[],
        }
    }

    pub const fn with_variants(mut self, variants: Variants) -> Self {
        self.variants = Some(variants);
        self
    }

    pub const fn with_rates(mut self, rates: &'static [Rate]) -> Self {
        self.rates = rates;
        self
    }
}

/// The findings of one topic in one runtime. There is at least one.
pub struct Answer<'a> {
    pub title: &'static str,
    pub runtime: &'a str,
    pub findings: Vec<String>,
}

/// Every answer, by runtime and then by topic. Native runtimes answer only if nothing else was measured.
pub fn answers<'a>(record: &'a Record, topics: &[Topic]) -> Vec<Answer<'a>> {
    let estimates = &Estimates::on_server(record);
    let mut runtimes = record.runtimes_under_test();
    if runtimes.is_empty() {
        runtimes = record.runtime_names();
    }
    runtimes
        .into_iter()
        .flat_map(|runtime| {
            topics.iter().map(move |topic| Answer {
                title: topic.title,
                runtime,
                findings: (topic.findings)(Results {
                    record,
                    runtime,
                    estimates,
                }),
            })
        })
        .filter(|answer| !answer.findings.is_empty())
        .collect()
}
