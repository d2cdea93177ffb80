//! A crate's Criterion benchmarks, as a user runs them.
//!
//! sgx-bench never compiles the source of Criterion, so these crates depend on a small package of that
//! name. `.ci/criterion-crates` runs crates that depend on the real one.

mod builds;
mod runs;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use support::{Ran, TestDir};

/// Enough of Criterion for `cargo bench` to build a target of [`bench_named`].
const CRITERION: &str = r#"
    #[derive(Default)] pub struct Criterion;
    impl Criterion {
        pub fn bench_function(&mut self, _: &str, _: impl FnMut(&mut Self)) { plots::draw() }
        pub fn iter(&mut self, _: impl FnMut()) {}
    }"#;

/// A test's folder, with the user's tree in `mine` and the packages that it depends on beside it.
struct User(TestDir);

impl User {
    fn with_criterion(name: &str, version: &str) -> Self {
        let user = Self(TestDir::new());
        let manifest = package(name, "[dependencies]\nplots.path = '../plots'");
        user.write("criterion/Cargo.toml", &manifest.replace("0.1.0", version));
        user.write("criterion/src/lib.rs", CRITERION);
        user.write("plots/Cargo.toml", &package("plots", ""));
        user.write("plots/src/lib.rs", r#"pub fn draw() { print!("a plot") }"#);
        user
    }

    /// A crate with these Criterion targets, and more lines at the end of its manifest.
    fn new(benches: &[(&str, &str)], more: &str) -> Self {
        let user = Self::with_criterion("criterion", "0.8.0");
        let dependency = "[dev-dependencies]\ncriterion.path = '../criterion'\n";
        user.add_crate("mine", dependency, benches, more);
        user
    }

    fn add_crate(&self, folder: &str, head: &str, benches: &[(&str, &str)], tail: &str) {
        let mut manifest = package(folder.rsplit('/').next().unwrap(), head);
        for (name, source) in benches {
            manifest += &format!("[[bench]]\nname = '{name}'\nharness = false\n");
            let source = source.replace("sgx_bench_criterion", "criterion");
            self.write(&format!("{folder}/benches/{name}.rs"), &source);
        }
        self.write(&format!("{folder}/Cargo.toml"), &(manifest + tail));
        self.write(&format!("{folder}/src/lib.rs"), "");
    }

    fn write(&self, name: &str, text: &str) {
        sgx_bench_text::atomic::write(&self.0.path(name), text).unwrap();
    }

    /// A user's Cargo builds into the crate's own folder, whatever the build of these tests does.
    fn in_tree(&self, mut command: Command) -> Command {
        command.current_dir(self.0.path("mine"));
        command.env_remove("CARGO_TARGET_DIR");
        command.env("CARGO_NET_OFFLINE", "true");
        command
    }

    /// sgx-bench with these words, and `--crate .`.
    fn command(&self, words: &str) -> Command {
        let words: Vec<_> = words.split_whitespace().chain(["--crate", "."]).collect();
        self.in_tree(self.0.command(&words))
    }

    fn run(&self, words: &str) -> Ran {
        Ran::from(&mut self.command(words))
    }

    #[track_caller]
    fn ids(&self, options: &str) -> Vec<String> {
        ids(&self.run(&format!("list {options}")).exits(0))
    }

    /// The content and time of each file in the user's tree, and its folders, without `target`.
    fn tree(&self) -> BTreeMap<PathBuf, Option<(Vec<u8>, SystemTime)>> {
        let (mut tree, mut folders) = (BTreeMap::new(), vec![self.0.path("mine")]);
        let file =
            |path: &Path| Some((fs::read(path).ok()?, path.metadata().ok()?.modified().ok()?));
        while let Some(folder) = folders.pop() {
            let paths = fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path());
            for path in paths.filter(|path| *path != self.0.path("mine/target")) {
                folders.extend(path.is_dir().then(|| path.clone()));
                tree.insert(path.clone(), file(&path));
            }
        }
        tree
    }
}

fn package(name: &str, more: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more}\n")
}

/// A target with one benchmark, whose id is the value of this Rust expression.
fn bench_named(id: &str) -> String {
    format!(
        "fn main() {{ criterion::Criterion::default().bench_function({id}, |b| b.iter(|| ())); }}"
    )
}

/// The user's ids in a listing, without the runtime.
fn ids(listing: &Ran) -> Vec<String> {
    let ids = listing
        .out
        .lines()
        .filter_map(|line| Some(line.split_once("/native")?.0));
    let is_ours = |id: &str| id.starts_with("control_noise") || id.ends_with("call_empty");
    ids.filter(|id| !is_ours(id)).map(String::from).collect()
}
