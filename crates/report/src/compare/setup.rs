//! What differs between the set-ups of two runs.

use crate::facts::facts;
use sgx_bench_record::Record;

pub(super) fn differences(old: &Record, new: &Record) -> Vec<String> {
    let (old, new) = (facts(old), facts(new));
    let value = |facts: &[(String, String)], name: &str| {
        let found = facts.iter().find(|(other, _)| other == name);
        found.map_or("not recorded", |(_, value)| value).to_owned()
    };
    let only_new = new
        .iter()
        .filter(|(name, _)| old.iter().all(|(other, _)| other != name));
    old.iter()
        .chain(only_new)
        .filter_map(|(name, _)| {
            let (before, after) = (value(&old, name), value(&new, name));
            (before != after).then(|| format!("{name}: {before} -> {after}"))
        })
        .collect()
}
