//! Looks a system call up in `rules.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::pricing::{Cost, Demand};
use crate::range::Range;

const CHUNK_BYTES: f64 = 16384.0;
const NODE_BYTES: f64 = 4096.0;
/// An encrypted file is a tree. Each of its inner nodes has this many data nodes and inner nodes.
const DATA_NODES: f64 = 96.0;
const INNER_NODES: f64 = 32.0;
const CACHED_NODES: f64 = 48.0;

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    serde_json::from_str(include_str!("rules.json")).expect("the built-in rules are valid")
});

/// What a call acts on, as Gramine tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Process,
    Allowed,
    Trusted,
    Encrypted,
    Tmpfs,
    /// A file that Gramine makes up.
    Pseudo,
    /// A standard stream, which is the host's.
    Stream,
    /// A pipe or a Unix socket.
    Pipe,
    Network,
    Eventfd,
}

/// One way of using a system call.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub name: &'a str,
    pub detail: &'a str,
    pub target: Target,
    pub in_child: bool,
}

/// How much such calls did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amounts {
    pub calls: f64,
    /// Those that were `syscall` instructions outside the shared C library.
    pub raw_calls: f64,
    pub bytes: f64,
    /// The pieces of 16 KiB and the blocks of 4 KiB that they touched.
    pub chunks: f64,
    pub blocks: f64,
    /// Those that were not sequential.
    pub jumps: f64,
    pub items: f64,
    pub file_bytes: f64,
    /// How often the file was opened.
    pub opens: f64,
}

/// Something that Gramine does not do as Linux does.
#[derive(Debug, Deserialize)]
pub struct Limit {
    #[serde(flatten)]
    pattern: Pattern,
    pub support: Support,
    /// What happens instead, as a predicate.
    pub effect: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    /// The call fails.
    Missing,
    /// It succeeds, but does less than it should.
    Pretended,
    /// It fails, and glibc does without it.
    Fallback,
}

#[derive(Deserialize)]
struct Rules {
    /// Names for sets of calls.
    groups: BTreeMap<String, String>,
    /// In both lists the first entry that matches applies.
    costs: Vec<Rule>,
    limits: Vec<Limit>,
}

/// A field that is left out matches everything.
#[derive(Debug, Deserialize)]
struct Pattern {
    /// The names of calls and groups, with spaces between them.
    calls: Option<String>,
    unless: Option<String>,
    detail: Option<String>,
    on: Option<Vec<Target>>,
    in_child: Option<bool>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(flatten)]
    pattern: Pattern,
    per: BTreeMap<Unit, BTreeMap<Cost, Factor>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unit {
    Call,
    Byte,
    Chunk,
    /// A byte of a chunk that is touched, whether it is asked for or not.
    ChunkByte,
    /// A node of an encrypted file that is not in the cache.
    Node,
    /// The same for reads, which find a small file in the cache until it is closed.
    ReadNode,
    Jump,
    Item,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Factor {
    Exactly(f64),
    Between(f64, f64),
}

impl Use<'_> {
    pub fn demand(self, amounts: &Amounts) -> Demand {
        let mut demand = Demand::default();
        demand.add(Cost::Calls, amounts.calls.into());
        demand.add(Cost::Traps, amounts.raw_calls.into());
        let rule = RULES.costs.iter().find(|rule| self.matches(&rule.pattern));
        for (unit, costs) in rule.iter().flat_map(|rule| &rule.per) {
            for (cost, factor) in costs {
                let factor = match *factor {
                    Factor::Exactly(factor) => factor.into(),
                    Factor::Between(low, high) => Range::new(low, high),
                };
                demand.add(*cost, factor * amounts.of(*unit));
            }
        }
        demand
    }

    pub fn limit(self) -> Option<&'static Limit> {
        RULES
            .limits
            .iter()
            .find(|limit| self.matches(&limit.pattern))
    }

    /// Whether the call is in a group of `rules.json`, such as `READS`.
    pub fn is_among(self, calls: &str) -> bool {
        calls.split(' ').any(|word| match RULES.groups.get(word) {
            Some(group) => self.is_among(group),
            None => word == self.name,
        })
    }

    fn matches(self, pattern: &Pattern) -> bool {
        pattern
            .on
            .as_ref()
            .is_none_or(|on| on.contains(&self.target))
            && pattern
                .detail
                .as_ref()
                .is_none_or(|detail| detail == self.detail)
            && pattern
                .in_child
                .is_none_or(|in_child| in_child == self.in_child)
            && pattern
                .calls
                .as_ref()
                .is_none_or(|calls| self.is_among(calls))
            && pattern
                .unless
                .as_ref()
                .is_none_or(|calls| !self.is_among(calls))
    }
}

impl Limit {
    /// The variety of a call that it is about, if it is not about all.
    pub fn detail(&self) -> Option<&str> {
        self.pattern
            .detail
            .as_deref()
            .filter(|detail| !detail.is_empty())
    }
}

impl Amounts {
    fn of(&self, unit: Unit) -> Range {
        match unit {
            Unit::Call => self.calls.into(),
            Unit::Byte => self.bytes.into(),
            Unit::Chunk => self.chunks.into(),
            Unit::ChunkByte => (self.chunks * self.file_bytes.min(CHUNK_BYTES))
                .max(self.bytes)
                .into(),
            Unit::ReadNode if self.miss_rate() == 0.0 => {
                let whole_file = (self.file_bytes / NODE_BYTES).ceil();
                self.blocks.min(whole_file * self.opens.max(1.0)).into()
            }
            Unit::Node | Unit::ReadNode => self.nodes(),
            Unit::Jump => (self.jumps * self.miss_rate()).into(),
            Unit::Item => self.items.into(),
        }
    }

    /// How often a jump lands outside the cache.
    fn miss_rate(&self) -> f64 {
        (1.0 - CACHED_NODES * NODE_BYTES / self.file_bytes).max(0.0)
    }

    /// A jump also needs the inner nodes above its block, unless they are cached.
    fn nodes(&self) -> Range {
        let leaves = self.file_bytes / NODE_BYTES / DATA_NODES;
        let uncached_levels = (leaves / (CACHED_NODES / 4.0))
            .max(1.0)
            .log(INNER_NODES)
            .ceil();
        let misses = self.jumps * self.miss_rate();
        let sequential = (self.blocks - self.jumps).max(0.0) * (1.0 + 1.0 / DATA_NODES);
        // The header holds the first 3 KiB, so a whole block of the program's lies in two nodes.
        let data_nodes = 1.0 + (self.bytes / self.calls.max(1.0) / NODE_BYTES).min(1.0);
        Range::new(data_nodes, data_nodes + uncached_levels) * misses + sequential.into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn every_rule_has_a_source_and_no_unknown_field() {
        let rules: Value = serde_json::from_str(include_str!("rules.json")).unwrap();
        let known = "calls unless detail on in_child per support effect source why";
        for rule in ["costs", "limits"]
            .iter()
            .flat_map(|list| rules[list].as_array().unwrap())
        {
            assert!(
                rule["source"]
                    .as_str()
                    .is_some_and(|path| path.contains('/')),
                "{rule}"
            );
            let mut fields = rule.as_object().unwrap().keys();
            assert!(
                fields.all(|field| known.split(' ').any(|name| name == field)),
                "{rule}"
            );
        }
    }

    #[test]
    fn a_small_read_costs_what_its_kind_of_file_demands() {
        let amounts = Amounts {
            calls: 1.0,
            bytes: 100.0,
            chunks: 1.0,
            blocks: 1.0,
            jumps: 1.0,
            file_bytes: 1e9,
            ..Amounts::default()
        };
        let read = |target| {
            Use {
                name: "pread64",
                detail: "",
                target,
                in_child: false,
            }
            .demand(&amounts)
        };
        assert_eq!(read(Target::Allowed).of(Cost::Ocalls), Range::ONE);
        assert_eq!(read(Target::Allowed).of(Cost::BytesIn), 100.0.into());
        assert_eq!(
            read(Target::Trusted).of(Cost::HashedBytes),
            CHUNK_BYTES.into()
        );
        assert!(read(Target::Encrypted).of(Cost::Ocalls).contains(2.5));
        assert_eq!(read(Target::Tmpfs).of(Cost::Ocalls), Range::ZERO);
    }

    #[test]
    fn a_small_encrypted_file_is_decrypted_once_each_time_that_it_is_opened() {
        let ocalls = |file_blocks: f64, opens| {
            let amounts = Amounts {
                calls: 100.0,
                bytes: 100.0 * file_blocks * NODE_BYTES,
                blocks: 100.0 * file_blocks,
                file_bytes: file_blocks * NODE_BYTES,
                opens,
                ..Amounts::default()
            };
            let read = Use {
                name: "read",
                detail: "",
                target: Target::Encrypted,
                in_child: false,
            };
            read.demand(&amounts).of(Cost::Ocalls).low.round()
        };
        assert_eq!(ocalls(25.0, 1.0), 25.0);
        assert_eq!(ocalls(25.0, 100.0), 2500.0);
        assert_eq!(ocalls(96.0, 1.0), 9700.0);
    }

    #[test]
    fn calls_that_glibc_does_without_are_told_from_those_that_fail() {
        let support = |name| {
            let call = Use {
                name,
                detail: "",
                target: Target::Process,
                in_child: false,
            };
            call.limit().map(|limit| limit.support)
        };
        assert_eq!(support("read"), None);
        assert_eq!(support("clone3"), Some(Support::Fallback));
        assert_eq!(support("io_uring_setup"), Some(Support::Missing));
        assert_eq!(support("mlockall"), Some(Support::Pretended));
    }
}
