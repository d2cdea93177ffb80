//! The folder for the files of a run, a soak or a latency matrix.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const NAME: &str = "sgx-bench-results";

/// `target/criterion` under Cargo and Make, and `sgx-bench-results` otherwise.
pub fn default_folder() -> PathBuf {
    let under_cargo =
        std::env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == env!("CARGO_PKG_NAME"));
    if under_cargo {
        folder_under_cargo()
    } else {
        elsewhere()
    }
}

/// `cargo publish` ships whatever lies beside a manifest, except for its target folder.
fn elsewhere() -> PathBuf {
    match Path::new("Cargo.toml").exists() {
        true => Path::new("target").join(NAME),
        false => NAME.into(),
    }
}

/// `CRITERION_HOME`, or `criterion` in the target folder that holds this program.
pub fn folder_under_cargo() -> PathBuf {
    let program = std::env::current_exe().unwrap_or_default();
    // Of the folders above a program that Cargo built, only a profile's has `deps`.
    let profile = program
        .ancestors()
        .find(|folder| folder.join("deps").is_dir());
    let built = profile
        .and_then(Path::parent)
        .map(|target| target.join("criterion"));
    let chosen = std::env::var_os("CRITERION_HOME").filter(|path| !path.is_empty());
    chosen
        .map(PathBuf::from)
        .or(built)
        .unwrap_or_else(elsewhere)
}

/// Git ignores a new folder that has the default name.
pub fn create_folder(folder: &Path) -> Result<()> {
    let is_new = !folder.exists();
    fs::create_dir_all(folder)
        .and_then(|()| match is_new && folder.ends_with(NAME) {
            true => fs::write(folder.join(".gitignore"), "*\n"),
            false => Ok(()),
        })
        .with_context(|| format!("cannot create the folder {}", folder.display()))
}
