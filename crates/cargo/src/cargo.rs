//! Running Cargo, and reading its configuration.

use std::io::Seek;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result};
use sgx_bench_process::child::Owned;
use toml_edit::DocumentMut;

const NO_CARGO: &str =
    "cannot run cargo: install Rust, or build a static library and give it to --library";

/// Cargo in the crate's folder, so that the crate's toolchain and configuration apply.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder);
    // rustup sets this variable for its children, and then prefers it to any toolchain file.
    let names = ["rust-toolchain.toml", "rust-toolchain"];
    let has_toolchain_file = |folder: &Path| names.iter().any(|name| folder.join(name).is_file());
    if folder.ancestors().any(has_toolchain_file) {
        command.env_remove("RUSTUP_TOOLCHAIN");
    }
    command
}

/// Whether Cargo succeeded, and its standard output. Its progress and errors go to the user.
pub fn run(command: &mut Command) -> Result<(bool, String)> {
    let mut output = tempfile::tempfile().context("cannot create a temporary file")?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?);
    let status = Owned::spawn(command)
        .context(NO_CARGO)?
        .wait(Duration::MAX)?;
    output.rewind()?;
    let succeeded = status.is_some_and(|status| status.success());
    Ok((succeeded, io::read_to_string(output)?))
}

/// Cargo's configuration files, nearest first, each with the folder that its paths are relative to.
/// Stable Cargo has no command that prints them.
pub struct Config(Vec<(PathBuf, DocumentMut)>);

impl Config {
    pub fn of(folder: &Path) -> Self {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let places = folder.ancestors().map(|folder| folder.join(".cargo"));
        let read = |place: PathBuf| {
            let text = fs::read_to_string(place.join("config"))
                .or_else(|_| fs::read_to_string(place.join("config.toml")));
            Some((place.parent()?.to_owned(), text.ok()?.parse().ok()?))
        };
        Self(places.chain(home).filter_map(read).collect())
    }

    /// The user's own wrapper of the compiler. An empty name means none.
    pub fn wrapper(&self) -> PathBuf {
        let configured = self.0.iter().find_map(|(base, file)| {
            let program = file.get("build")?.get("rustc-wrapper")?.as_str()?;
            Some(match program.contains('/') {
                true => base.join(program),
                false => program.into(),
            })
        });
        let given = env::var_os("RUSTC_WRAPPER").or(env::var_os("CARGO_BUILD_RUSTC_WRAPPER"));
        given.map(PathBuf::from).or(configured).unwrap_or_default()
    }

    /// The variables of `[env]`, the farthest file's first.
    pub fn variables(&self) -> Vec<(String, String)> {
        let mut variables = Vec::new();
        for (base, file) in self.0.iter().rev() {
            let table = file.get("env").and_then(|table| table.as_table_like());
            for (name, item) in table.iter().flat_map(|table| table.iter()) {
                let value = item.get("value").unwrap_or(item).as_str().unwrap_or("");
                let value = match item.get("relative").and_then(|flag| flag.as_bool()) {
                    Some(true) => base.join(value).display().to_string(),
                    _ => value.to_owned(),
                };
                variables.push((name.to_owned(), value));
            }
        }
        variables
    }
}
