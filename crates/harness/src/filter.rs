//! Choosing benchmarks by a regular expression over their ids.

use anyhow::{Result, anyhow};
use regex::Regex;

use crate::benchmark::Benchmark;

const MOST_SUGGESTIONS: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub pattern: Option<String>,
    /// Whether the pattern is one whole id.
    pub exact: bool,
}

impl Filter {
    pub fn new(pattern: Option<&str>) -> Self {
        Self {
            pattern: pattern.map(String::from),
            exact: false,
        }
    }

    /// At least one benchmark, or an error with near matches.
    pub fn apply(&self, all: &[Benchmark]) -> Result<Vec<Benchmark>> {
        let pattern = self.pattern.as_deref().unwrap_or_default();
        let expression = if self.exact {
            format!("^{}$", regex::escape(pattern))
        } else {
            pattern.into()
        };
        let near = || {
            format!(
                "Near matches:\n  {}",
                near_matches(pattern, all.iter().map(|one| one.id.as_str())).join("\n  ")
            )
        };
        let regex = Regex::new(&expression).map_err(|error| {
            anyhow!(
                "the filter {pattern:?} is no regular expression:\n{error}\n{}",
                near()
            )
        })?;
        let chosen: Vec<_> = all
            .iter()
            .filter(|benchmark| regex.is_match(&benchmark.id))
            .cloned()
            .collect();
        if chosen.is_empty() {
            return Err(anyhow!(
                "no benchmark matches {pattern:?}. {}\n`sgx-bench list` shows them all, and with --full the long sweeps.",
                near()
            ));
        }
        Ok(chosen)
    }
}

/// The ids that have a run of parts most like the pattern.
fn near_matches<'a>(pattern: &str, ids: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted: String = pattern
        .to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric() || "_-/".contains(*c))
        .take(100)
        .collect();
    let likeness = |id: &str| {
        let parts: Vec<_> = id.split('/').collect();
        let runs = parts
            .windows(wanted.split('/').count().min(parts.len()))
            .map(|run| run.join("/"));
        runs.map(|run| strsim::jaro_winkler(&wanted, &run))
            .fold(0.0, f64::max)
    };
    let mut ranked: Vec<_> = ids.map(|id| (likeness(id), id)).collect();
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    ranked
        .into_iter()
        .take(MOST_SUGGESTIONS)
        .map(|(_, id)| id)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_part_finds_its_id() {
        let ids = [
            "ecall_empty/native",
            "p256_sign/openssl/native",
            "pipe_write/native/16",
        ];
        for (pattern, nearest) in [("opensl", 1), ("pipe_wirte", 2), ("ECALL_EMPTY(", 0)] {
            assert_eq!(near_matches(pattern, ids.into_iter())[0], ids[nearest]);
        }
    }
}
