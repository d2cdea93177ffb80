//! Building a user's benchmarks with Cargo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use sgx_bench_text::plain;

/// The example that holds the benchmarks, unless the user names another.
pub const DEFAULT_EXAMPLE: &str = "enclave";

const NO_CARGO: &str =
    "cannot run cargo: install Rust, or build a static library and give it to --library";

#[derive(Deserialize)]
pub(crate) struct Workspace {
    pub workspace_root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
pub(crate) struct Target {
    name: String,
    kind: Vec<String>,
    crate_types: Vec<String>,
    pub src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

#[derive(Deserialize)]
struct Artifact {
    target: Target,
    filenames: Vec<PathBuf>,
}

impl Target {
    fn is_example(&self, name: &str) -> bool {
        self.name == name && self.kind == ["example"]
    }

    pub fn is_static_library(&self) -> bool {
        self.crate_types.iter().any(|kind| kind == "staticlib")
    }
}

impl Package {
    pub fn example(&self, name: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.is_example(name))
    }
}

/// The crate's folder, given that or its manifest.
pub(crate) fn folder_of(given: &Path) -> Result<PathBuf> {
    let shown = plain(&given.to_string_lossy()).to_string();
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

/// Runs Cargo in the crate's folder, so that the crate's toolchain and configuration apply. Cargo's
/// progress and errors go to the user.
fn cargo(folder: &Path, arguments: &[&str], failure: &str) -> Result<Vec<u8>> {
    let mut command = Command::new("cargo");
    command
        .args(arguments)
        .current_dir(folder)
        .stderr(Stdio::inherit());
    let output = command.output().context(NO_CARGO)?;
    ensure!(output.status.success(), "{failure}");
    Ok(output.stdout)
}

impl Workspace {
    pub fn of(folder: &Path) -> Result<Self> {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let listing = cargo(folder, &arguments, "Cargo cannot read the crate's manifest")?;
        serde_json::from_slice(&listing).context("cannot read the output of `cargo metadata`")
    }

    pub fn package_in(&self, folder: &Path) -> Result<&Package> {
        let folders = self
            .packages
            .iter()
            .map(|package| (package, package.manifest_path.with_file_name("")));
        if let Some((package, _)) = folders.clone().find(|(_, place)| place == folder) {
            return Ok(package);
        }
        let members = folders
            .filter_map(|(_, place)| Some(place.strip_prefix(folder).ok()?.display().to_string()));
        let members: Vec<_> = members
            .filter(|member| !member.starts_with("sgx-bench-api"))
            .collect();
        bail!(
            "{} is a workspace without a package of its own: name the folder of a member ({})",
            plain(&folder.to_string_lossy()),
            plain(&members.join(", "))
        )
    }
}

/// Builds the example in the release profile, and returns its static library.
pub fn build(given: &Path, example: &str, features: &[String]) -> Result<PathBuf> {
    let folder = folder_of(given)?;
    let workspace = Workspace::of(&folder)?;
    let name = plain(example);
    let target = workspace
        .package_in(&folder)?
        .example(example)
        .with_context(|| {
            format!(
                "no benchmark was found: the crate has no example named `{name}`. Run \
                 `sgx-bench init` in the crate to add one, or name yours with --example"
            )
        })?;
    ensure!(
        target.is_static_library(),
        "the example `{name}` is not a static library: give its [[example]] in Cargo.toml the line \
         crate-type = [\"staticlib\"]"
    );
    let features = [features, &target.required_features].concat().join(",");
    let arguments = [
        "build",
        "--release",
        "--message-format=json-render-diagnostics",
        &format!("--example={example}"),
        &format!("--features={features}"),
    ];
    let failure = "the crate does not compile: see Cargo's errors above";
    let messages = cargo(&folder, &arguments, failure)?;
    let lines = messages.split(|&byte| byte == b'\n');
    lines
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .filter(|artifact| artifact.target.is_example(example))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "a"))
        .context("Cargo built no static library for x86-64 Linux: check the crate's build target")
}
