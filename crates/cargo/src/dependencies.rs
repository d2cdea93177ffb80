//! The packages of one build, as `cargo tree` lists them.

use std::collections::{BTreeMap, BTreeSet};

pub const TREE_ARGUMENTS: [&str; 5] = [
    "tree",
    "--edges=normal,build,dev",
    "--prefix=depth",
    "--format= {f} {p}",
    "--color=never",
];

const CRITERION: [&str; 3] = [
    "criterion",
    "codspeed-criterion-compat",
    "codspeed-criterion-compat-walltime",
];

/// The dependencies of Criterion that the stand-in uses too.
const EXECUTORS: [&str; 4] = ["async-std", "futures", "smol", "tokio"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub name: String,
    pub version: String,
}

impl Id {
    fn is_criterion(&self) -> bool {
        CRITERION.contains(&&*self.name)
    }
}

/// What is compiled for a package.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Real,
    StandIn,
    /// Only the real Criterion would need it.
    Empty,
}

#[derive(Default)]
struct Node {
    features: BTreeSet<String>,
    dependencies: Vec<Id>,
}

#[derive(Default)]
pub struct Dependencies {
    root: Option<Id>,
    nodes: BTreeMap<Id, Node>,
}

impl Dependencies {
    pub fn parse(tree: &str) -> Self {
        let (mut graph, mut path) = (Self::default(), Vec::<Id>::new());
        for (depth, features, id) in tree.lines().filter_map(parse_line) {
            path.truncate(depth);
            if let Some(parent) = path.last().and_then(|parent| graph.nodes.get_mut(parent)) {
                parent.dependencies.push(id.clone());
            }
            let node = graph.nodes.entry(id.clone()).or_default();
            node.features.extend(features.split(',').map(String::from));
            path.push(id);
        }
        graph.root = path.into_iter().next();
        graph
    }

    pub fn has_criterion(&self) -> bool {
        self.nodes.keys().any(Id::is_criterion)
    }

    /// Whether an item of `required-features` is on: `feature` or `dependency/feature`.
    pub fn has_feature(&self, required: &str) -> bool {
        let (package, feature) = match required.split_once('/') {
            Some((package, feature)) => (Some(package), feature),
            None => (self.root.as_ref().map(|root| &*root.name), required),
        };
        let mut nodes = self.nodes.iter();
        nodes.any(|(id, node)| Some(&*id.name) == package && node.features.contains(feature))
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Id, Source)> {
        let (mut needed, mut next) = (BTreeSet::new(), Vec::from_iter(&self.root));
        while let Some(id) = next.pop() {
            let uses_all = !id.is_criterion() || Some(id) == self.root.as_ref();
            let is_used = |dependency: &&Id| uses_all || EXECUTORS.contains(&&*dependency.name);
            if needed.insert(id) {
                next.extend(self.nodes[id].dependencies.iter().filter(is_used));
            }
        }
        self.nodes.keys().map(move |id| match id {
            id if !needed.contains(id) => (id, Source::Empty),
            id if id.is_criterion() => (id, Source::StandIn),
            id => (id, Source::Real),
        })
    }
}

fn parse_line(line: &str) -> Option<(usize, &str, Id)> {
    let mut words = line.split(' ');
    let (depth, features) = (words.next()?.parse().ok()?, words.next()?);
    let id = Id {
        name: words.next()?.into(),
        version: words.next()?.strip_prefix('v')?.into(),
    };
    Some((depth, features, id))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TREE: &str = "\
0 default,std mine v0.1.0 (/home/a user/mine)
1 async_tokio criterion v0.5.1
2  clap v4.0.0
2 derive serde v1.0.0
3  serde_derive v1.0.0 (proc-macro)
2 rt tokio v1.0.0
3  pin-project-lite v0.2.0
1  helper v0.1.0
2  clap v3.0.0
2 derive serde v1.0.0 (*)
";

    #[test]
    fn only_what_the_real_criterion_alone_needs_is_left_empty() {
        let graph = Dependencies::parse(TREE);
        let replaced = graph
            .sources()
            .filter(|(_, source)| *source != Source::Real);
        let replaced: Vec<_> = replaced
            .map(|(id, source)| (&*id.version, source))
            .collect();
        assert_eq!(
            replaced,
            [("4.0.0", Source::Empty), ("0.5.1", Source::StandIn)]
        );
    }

    #[test]
    fn a_required_feature_is_the_packages_own_or_a_dependencys() {
        let graph = Dependencies::parse(TREE);
        let required = ["std", "serde/derive", "derive", "serde/std"];
        let found = required.map(|feature| graph.has_feature(feature));
        assert_eq!(found, [true, true, false, false]);
    }
}
