//! The calls that cost most and those that will not work, as the screen and JSON list them.

use std::collections::BTreeMap;
use std::path::Path;

use sgx_bench_estimate::gramine::{Demand, Gramine, Support, Target};
use sgx_bench_estimate::{Range, Usage};
use sgx_bench_record::program::ResourceKind;
use sgx_bench_text::group::distinct;

use super::forecast::{Entry, Forecast};
use crate::units;

/// The uses of one system call, during the run.
pub struct CallRow<'a> {
    pub name: &'a str,
    pub count: u64,
    pub ocalls: f64,
    pub bytes: u64,
    /// What they add to the run.
    pub time_ns: Range,
    /// The most frequent of the uses, whose resource and callers stand for the row.
    pub main: &'a Entry<'a>,
    /// How many other resources it holds.
    pub others: usize,
}

pub struct LimitRow {
    /// The call, with the variety that is limited if the others work.
    pub label: String,
    pub name: String,
    pub count: u64,
    pub support: Support,
    pub effect: &'static str,
}

impl Forecast<'_> {
    /// A row for each call, and if asked, for each resource that has a good part of its uses. The
    /// costliest comes first.
    pub fn call_rows(&self, by_resource: bool) -> Vec<CallRow<'_>> {
        let mut groups = BTreeMap::<_, Vec<&Entry>>::new();
        let entries = self.entries.iter().filter(|entry| !entry.calls.in_start_up);
        let mut counts = BTreeMap::<_, f64>::new();
        for entry in entries.clone() {
            for resource in [None, Some(&entry.resource.name)] {
                *counts.entry((entry.call.name, resource)).or_default() += entry.calls.count as f64;
            }
        }
        for entry in entries {
            let count = |resource| counts[&(entry.call.name, resource)];
            let resource = Some(&entry.resource.name)
                .filter(|name| by_resource && count(Some(*name)) >= 0.1 * count(None));
            groups
                .entry((entry.call.name, resource))
                .or_default()
                .push(entry);
        }
        let rows = groups.into_iter().filter_map(|((name, _), entries)| {
            let (mut demand, mut serial) = (Demand::default(), Demand::default());
            for entry in entries.iter().filter(|entry| !entry.in_start_up) {
                demand.add_all(&entry.demand, Range::ONE);
                serial.add_all(&entry.demand, self.serial_share(entry));
            }
            let total = |amount: fn(&Entry) -> u64| {
                let counted = entries.iter().filter(|entry| entry.calls.count > 0);
                counted.fold(0, |sum: u64, entry| sum.saturating_add(amount(entry)))
            };
            let ocalls = self.gramine.ocalls(&demand);
            Some(CallRow {
                name,
                count: total(|entry| entry.calls.count),
                ocalls: ((ocalls.low + ocalls.high) / 2.0).round(),
                bytes: total(|entry| entry.calls.bytes),
                time_ns: self.gramine.estimate(&serial, Usage::default()).total_ns(),
                others: entries
                    .chunk_by(|one, next| one.resource.name == next.resource.name)
                    .filter(|of_one| of_one.iter().any(|entry| entry.calls.count > 0))
                    .count()
                    .saturating_sub(1),
                main: entries.iter().max_by_key(|entry| entry.calls.count)?,
            })
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|one, other| other.time_ns.high.total_cmp(&one.time_ns.high));
        rows
    }

    /// Start-up is included, since a call that fails there stops the program all the same.
    pub fn limit_rows(&self) -> Vec<LimitRow> {
        let mut counts = BTreeMap::<_, u64>::new();
        for entry in self.entries.iter().filter(|entry| entry.calls.count > 0) {
            if let Some(limit) = entry.call.limit() {
                let key = (
                    limit.support,
                    limit.effect.as_str(),
                    entry.call.name,
                    limit.detail(),
                );
                let count = counts.entry(key).or_default();
                *count = count.saturating_add(entry.calls.count);
            }
        }
        let rows = counts
            .into_iter()
            .map(|((support, effect, name, detail), count)| LimitRow {
                label: detail.map_or(name.into(), |detail| format!("{name} ({detail})")),
                name: name.into(),
                count,
                support,
                effect,
            });
        rows.collect()
    }

    pub fn needed_threads(&self) -> u32 {
        self.program
            .activity
            .threads
            .saturating_add(Gramine::OWN_THREADS)
    }

    /// What will go wrong, besides single calls.
    pub fn obstacles(&self) -> Vec<String> {
        let (manifest, mut found) = (&self.program.manifest, Vec::new());
        if self.enclave_bytes < self.needed_bytes {
            let size = units::bytes(self.enclave_bytes);
            found.push(format!(
                "An enclave of {size} may be too small for the memory that the program maps."
            ));
        }
        if let Some(threads) = manifest
            .max_threads
            .filter(|most| !manifest.edmm && *most < self.needed_threads())
        {
            found.push(format!(
                "The manifest's sgx.max_threads of {threads} is too low."
            ));
        }
        let on_unix_socket = |calls: &'static str| {
            self.entries.iter().filter(move |entry| {
                entry.resource.kind == ResourceKind::UnixSocket
                    && entry.calls.detail.is_empty()
                    && entry.call.is_among(calls)
            })
        };
        let serves_load = self.program.load.is_some()
            && on_unix_socket("accept accept4").any(|entry| !entry.calls.in_start_up);
        let calls_out =
            on_unix_socket("connect").count() > 0 && on_unix_socket("listen").count() == 0;
        if serves_load || calls_out {
            found.push("A Unix socket connects only processes of one Gramine instance, so a peer outside needs TCP.".into());
        }
        found.extend(self.unlisted_files());
        found.extend(self.files_absent_from_tmpfs());
        found.extend(self.on_tmpfs_in_a_child().map(|file| {
            format!("Processes do not share a tmpfs, and a child process uses {file}.")
        }));
        found
    }

    pub fn on_tmpfs_in_a_child(&self) -> Option<&str> {
        let mut uses = self
            .entries
            .iter()
            .filter(|entry| entry.call.target == Target::Tmpfs);
        let shared =
            uses.find(|entry| entry.call.in_child && entry.call.is_among("READS WRITES COPIES"));
        Some(&shared?.resource.name)
    }

    fn unlisted_files(&self) -> Option<String> {
        let manifest = &self.program.manifest;
        let opened = self
            .entries
            .iter()
            .filter(|entry| entry.call.is_among("OPENS") && entry.calls.detail.is_empty());
        let unlisted = opened.filter(|entry| {
            let path = Path::new(&entry.resource.name);
            // Gramine brings its own C library, and a template finds the others through variables.
            let is_library = entry.resource.is_code
                || path.ends_with("ld.so.cache")
                || path.iter().any(|part| part == "lib" || part == "lib64");
            let is_suspect = match entry.call.target {
                Target::Trusted => !is_library,
                target => target == Target::Allowed,
            };
            is_suspect && manifest.kind_of(path).is_none()
        });
        let names = distinct(unlisted.map(|entry| &entry.resource.name));
        (manifest.denies_others && !names.is_empty()).then(|| {
            format!(
                "Gramine denies a file that the manifest does not list, and it seems to lack {}.",
                units::first_few(&names)
            )
        })
    }

    fn files_absent_from_tmpfs(&self) -> Option<String> {
        let inputs = self
            .entries
            .iter()
            .filter(|entry| entry.call.target == Target::Tmpfs && entry.reads_input());
        let read = distinct(inputs.map(|entry| &entry.resource.name));
        (!read.is_empty()).then(|| {
            format!("A tmpfs starts empty, so {} must first be copied there. That time is not included.", units::first_few(&read))
        })
    }
}

impl Entry<'_> {
    /// Whether the calls read a file that the program did not create.
    pub fn reads_input(&self) -> bool {
        let reads = self.call.is_among("READS mmap") || self.calls.detail == "source";
        reads && self.calls.bytes > 0 && self.resource.existing_bytes > 0
    }

    /// The file or socket, with a file's kind.
    pub fn place(&self) -> String {
        let kind = match self.call.target {
            Target::Allowed => "allowed",
            Target::Trusted => "trusted",
            Target::Encrypted => "encrypted",
            Target::Tmpfs => "tmpfs",
            _ => return self.resource.name.clone(),
        };
        format!("{} ({kind})", self.resource.name)
    }
}
