//! `sgx-bench init`: adding a working benchmark to a user's crate, and changing nothing else about it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sgx_bench_process::streams::warn;
use toml_edit::{Array, value};

use crate::manifest::Manifest;
use crate::workspace::{Package, Workspace, folder_of, mentions};
use crate::{cargo, update};

/// The package's name, and that of the folder in the workspace's root that gets a copy of it. Nothing
/// is published, and a copy resolves wherever the program came from.
const API: &str = "sgx-bench-api";

macro_rules! api_files {
    ($($path:literal),*) => {
        [$(($path, include_str!(concat!("../../api/", $path)))),*]
    };
}

const API_FILES: [(&str, &str); 6] = api_files![
    "macros/Cargo.toml",
    "macros/src/lib.rs",
    "src/__private.rs",
    "src/lib.rs",
    "rustfmt.toml",
    "Cargo.toml"
];

const BENCHMARK: &str = include_str!("first_benchmark.rs.txt");

/// Adds what is missing, and returns the files that it wrote.
pub fn init(given: &Path, example: &str) -> Result<Vec<PathBuf>> {
    ensure!(
        example.starts_with(|c: char| c.is_ascii_alphabetic())
            && example
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
        "an example's name starts with a letter, and has only letters, digits, `_` and `-`"
    );
    let folder = folder_of(given)?;
    let workspace = Workspace::of(&folder)?;
    let package = workspace.package_in(&folder).with_context(|| {
        let members = workspace
            .members()
            .map(|member| relative(member.folder(), &folder));
        format!(
            "{} is a workspace without a package of its own: name the folder of a member ({})",
            folder.display(),
            members.collect::<Vec<_>>().join(", ")
        )
    })?;
    let root = &workspace.workspace_root;
    let mut changes = Changes {
        files: Vec::new(),
        manifest: Manifest::read(&package.manifest_path)?,
        root_manifest: (*root != folder)
            .then(|| Manifest::read(&root.join("Cargo.toml")))
            .transpose()?,
    };
    changes.add_api(&root.join(API), &folder)?;
    let source = changes.add_example(package, example)?;
    changes.leave_out_of_package(&source)?;

    // The manifest comes last, so that the crate still builds if anything before it fails.
    let manifests = changes.root_manifest.into_iter().chain([changes.manifest]);
    let mut written = Vec::new();
    for (path, text) in changes
        .files
        .into_iter()
        .chain(manifests.filter_map(Manifest::changed))
    {
        if update(&path, text.as_bytes())? {
            written.push(path);
        }
    }
    // It lacks the new dependency, so `--locked` would fail. No version that it holds changes.
    let lock_file = root.join("Cargo.lock");
    if let Ok(before) = fs::read(&lock_file) {
        if !cargo::run(cargo::command(&folder).args(["update", "--workspace", "--quiet"]))?.0 {
            warn("Cargo.lock may be out of date: run `cargo update --workspace`");
        }
        written.extend((fs::read(&lock_file)? != before).then_some(lock_file));
    }
    Ok(written)
}

fn relative(path: &Path, base: &Path) -> String {
    let path = pathdiff::diff_paths(path, base).unwrap_or(path.into());
    path.display().to_string()
}

/// Nothing is written until all of it is known to be possible.
struct Changes {
    files: Vec<(PathBuf, String)>,
    manifest: Manifest,
    /// The workspace's, if that is another file.
    root_manifest: Option<Manifest>,
}

impl Changes {
    fn root(&mut self) -> &mut Manifest {
        self.root_manifest.as_mut().unwrap_or(&mut self.manifest)
    }

    fn add_api(&mut self, copy: &Path, folder: &Path) -> Result<()> {
        let tables = ["dependencies", "dev-dependencies"];
        let is_declared = tables
            .iter()
            .any(|table| self.manifest.get(&[table, API]).is_some());
        let is_ours = mentions(&copy.join("Cargo.toml"), &format!("name = \"{API}\""));
        if is_declared && !is_ours {
            return Ok(());
        }
        ensure!(
            is_ours
                || fs::read_dir(copy).map_or(!copy.exists(), |mut files| files.next().is_none()),
            "{} exists and is not a copy of that package: move it away",
            copy.display()
        );
        if !is_declared {
            self.manifest
                .add_dev_dependency(API, &relative(copy, folder))?;
        }
        self.files
            .extend(API_FILES.map(|(name, text)| (copy.join(name), text.to_owned())));
        // Otherwise the copy becomes a member, and every command with `--workspace` includes it.
        if self.root().get(&["workspace"]).is_some() {
            self.root().add_to_list(&["workspace", "exclude"], API)?;
        }
        Ok(())
    }

    /// Returns the example's source, relative to the package.
    fn add_example(&mut self, package: &Package, name: &str) -> Result<String> {
        let target = package.example(name);
        let usual = package.folder().join(format!("examples/{name}.rs"));
        let source = target.map_or(usual, |target| target.src_path.clone());
        let is_library = target.is_some_and(|target| target.is_static_library());
        if source.symlink_metadata().is_err() {
            self.files.push((source.clone(), BENCHMARK.into()));
        } else {
            ensure!(
                is_library || mentions(&source, "sgx_bench_api"),
                "the crate already has an example named `{name}` that holds no benchmark: choose \
                 another name with --example"
            );
        }
        let source = relative(&source, package.folder());
        let table = self.manifest.example(name)?;
        if !is_library {
            table["crate-type"] = value(Array::from_iter(["staticlib"]));
        }
        // Without it, Cargo before 1.80 refuses a package that lacks the file.
        table["path"].or_insert(value(&source));

        // In edition 2015, the first [[example]] turns off the search for others.
        let is_ours = |other: &str| {
            let target = package.example(other);
            other == name
                || target.is_some_and(|target| mentions(&target.src_path, "sgx_bench_api"))
        };
        if package.edition == "2015"
            && self
                .manifest
                .targets("example")
                .all(|(name, _)| is_ours(name))
        {
            self.manifest.document["package"]["autoexamples"].or_insert(value(true));
        }
        Ok(source)
    }

    /// A published crate loses its path dependencies, so the example would not compile there.
    fn leave_out_of_package(&mut self, source: &str) -> Result<()> {
        let (list, pattern) = match self.manifest.get(&["package", "include"]) {
            Some(_) => ("include", format!("!/{source}")),
            None => ("exclude", format!("/{source}")),
        };
        match self.manifest.get(&["package", list, "workspace"]) {
            Some(_) => self
                .root()
                .add_to_list(&["workspace", "package", list], &pattern),
            None => self.manifest.add_to_list(&["package", list], &pattern),
        }
    }
}
