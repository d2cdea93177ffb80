//! A user's workspace, as `cargo metadata` describes it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::cargo;
use crate::manifest::Manifest;

#[derive(Deserialize)]
pub struct Workspace {
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub id: String,
    pub name: String,
    version: String,
    pub edition: String,
    pub manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    crate_types: Vec<String>,
    pub src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
}

/// A bench target, with what only the manifest says of it.
pub struct Bench<'a> {
    pub target: &'a Target,
    /// Whether it has a `main` of its own, as Criterion needs.
    pub has_main: bool,
    /// Whether `cargo bench` runs it without being given its name.
    pub is_default: bool,
}

impl Target {
    pub fn is_static_library(&self) -> bool {
        self.crate_types.iter().any(|kind| kind == "staticlib")
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        sgx_bench_text::atomic::folder_of(&self.manifest_path)
    }

    /// Names it on Cargo's command line, even if a dependency has the same name and version.
    pub fn specification(&self) -> String {
        match self.id.split_once(" (path+") {
            // The form of ids before Cargo 1.77.
            Some((_, url)) => format!("{}#{}", url.strip_suffix(')').unwrap_or(url), self.name),
            None => self.id.clone(),
        }
    }

    pub fn example(&self, name: &str) -> Option<&Target> {
        let mut targets = self.targets.iter();
        targets.find(|target| target.name == name && target.kind == ["example"])
    }

    pub fn benches(&self) -> Result<Vec<Bench<'_>>> {
        let manifest = Manifest::read(&self.manifest_path)?;
        let is_off = |target: &Target, key: &str| {
            let table = manifest
                .targets("bench")
                .find(|(name, _)| *name == target.name);
            table.and_then(|(_, table)| table.get(key)?.as_bool()) == Some(false)
        };
        let targets = self.targets.iter();
        let benches = targets.filter(|target| target.kind == ["bench"]);
        let benches = benches.map(|target| Bench {
            target,
            has_main: is_off(target, "harness"),
            is_default: !is_off(target, "bench"),
        });
        Ok(benches.collect())
    }
}

pub fn mentions(file: &Path, word: &str) -> bool {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains(word)
}

/// The crate's folder, given that or its manifest.
pub fn folder_of(given: &Path) -> Result<PathBuf> {
    let shown = given.display();
    let folder = match given.file_name() {
        Some(name) if name == "Cargo.toml" => sgx_bench_text::atomic::folder_of(given),
        _ => given,
    };
    let folder = folder
        .canonicalize()
        .with_context(|| format!("cannot use {shown}"))?;
    ensure!(
        folder.join("Cargo.toml").is_file(),
        "{shown} holds no Cargo.toml: name the folder of a crate"
    );
    Ok(folder)
}

impl Workspace {
    pub fn of(folder: &Path) -> Result<Self> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let (succeeded, listing) = cargo::run(cargo::command(folder).args(arguments))?;
        ensure!(succeeded, "Cargo cannot read the crate's manifest");
        serde_json::from_str(&listing).context("cannot read the output of `cargo metadata`")
    }

    pub fn members(&self) -> impl Iterator<Item = &Package> {
        let packages = self.packages.iter();
        packages.filter(|package| !package.name.starts_with("sgx-bench-api"))
    }

    pub fn package_in(&self, folder: &Path) -> Option<&Package> {
        self.members().find(|package| package.folder() == folder)
    }

    /// The member that `name` or `name@version` stands for.
    pub fn package_named(&self, given: &str) -> Result<&Package> {
        let is_named = |package: &&Package| {
            given == package.name || given == format!("{}@{}", package.name, package.version)
        };
        if let Some(package) = self.members().find(is_named) {
            return Ok(package);
        }
        let names: Vec<_> = self.members().map(|package| &*package.name).collect();
        bail!(
            "the workspace has no member named `{given}`: its members are {}",
            names.join(", ")
        )
    }
}
