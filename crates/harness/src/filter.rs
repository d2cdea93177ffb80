//! Choosing benchmarks by a regular expression over their ids, or by a part of an id as it is written.

use std::fmt;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use sgx_bench_text::group::distinct;

use crate::benchmark::Benchmark;

const MOST_SUGGESTIONS: usize = 5;
/// The Jaro-Winkler similarity from which an id counts as near.
const NEAR: f64 = 0.85;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub pattern: Option<String>,
    /// Whether the pattern is one whole id.
    pub exact: bool,
}

/// The error of a valid filter that selects nothing.
#[derive(Debug)]
pub struct NoMatch(String);

impl fmt::Display for NoMatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NoMatch {}

impl Filter {
    pub fn new(pattern: Option<&str>) -> Self {
        Self {
            pattern: pattern.map(String::from),
            exact: false,
        }
    }

    /// At least one benchmark of these families, or of any if none is given. A pattern that matches no
    /// id may be a family's name.
    pub(crate) fn apply(&self, all: &[Benchmark], families: &[String]) -> Result<Vec<Benchmark>> {
        let known = distinct(all.iter().map(|benchmark| benchmark.case.name.family));
        for family in families {
            ensure!(
                known.contains(&family.as_str()),
                "there is no family named {family:?}: choose from {}",
                known.join(", ")
            );
        }
        let mut all = all.to_vec();
        all.retain(|one| {
            families.is_empty() || families.iter().any(|family| family == one.case.name.family)
        });

        let pattern = self.pattern.as_deref().unwrap_or_default();
        let near = || match near_matches(pattern, all.iter().map(|one| one.id.as_str())) {
            ids if ids.is_empty() => String::new(),
            ids => format!("\nNear matches:\n  {}", ids.join("\n  ")),
        };
        // An id may hold characters that mean something in a regular expression.
        let literally = |id: &str| id == pattern || (!self.exact && id.contains(pattern));
        let regex = match Regex::new(pattern) {
            _ if self.exact => None,
            Ok(regex) => Some(regex),
            Err(_) if all.iter().any(|one| literally(&one.id)) => None,
            Err(error) => bail!(
                "the filter {pattern:?} is not a regular expression:\n{error}{}",
                near()
            ),
        };
        let matches =
            |id: &str| literally(id) || regex.as_ref().is_some_and(|regex| regex.is_match(id));
        let matches_ids = self.exact || all.iter().any(|one| matches(&one.id));
        let is_chosen = |one: &&Benchmark| match matches_ids {
            true => matches(&one.id),
            false => one.case.name.family == pattern,
        };
        let chosen: Vec<_> = all.iter().filter(is_chosen).cloned().collect();
        ensure!(
            !chosen.is_empty(),
            NoMatch(format!(
                "no benchmark{} matches {pattern:?}.{}\n`sgx-bench list` shows all benchmarks, and `sgx-bench list --full` adds the long sweeps.",
                if families.is_empty() {
                    ""
                } else {
                    " of the chosen families"
                },
                near()
            ))
        );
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
        let id = id.to_lowercase();
        let parts: Vec<_> = id.split('/').collect();
        let runs = parts
            .windows(wanted.split('/').count().min(parts.len()))
            .map(|run| run.join("/"));
        runs.map(|run| strsim::jaro_winkler(&wanted, &run))
            .fold(0.0, f64::max)
    };
    let mut ranked: Vec<_> = ids.map(|id| (likeness(id), id)).collect();
    ranked.retain(|(likeness, _)| *likeness >= NEAR);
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
        assert_eq!(near_matches("zebra", ids.into_iter()), [""; 0]);
    }
}
