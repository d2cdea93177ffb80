//! Building other packages of the workspace from inside this build.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use sgx_bench_link::run;

/// One of the variables that Cargo sets for a build script.
pub fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("Cargo did not set {name}"))
}

pub struct Cargo {
    program: String,
    target: String,
    target_dir: PathBuf,
}

impl Cargo {
    pub fn new(out_dir: &Path) -> Result<Self> {
        // The outer build holds the lock on its own target folder. This one lies in the profile's
        // folder and not in OUT_DIR, so that builds with other features, and clippy, share it.
        let target_dir = out_dir
            .ancestors()
            .nth(3)
            .unwrap_or(out_dir)
            .join("embedded");
        Ok(Self {
            program: variable("CARGO")?,
            target: variable("TARGET")?,
            target_dir,
        })
    }

    /// It keeps its path from build to build, which `OUT_DIR` does not.
    pub fn target_dir(&self) -> &Path {
        &self.target_dir
    }

    /// Runs `cargo rustc` on a package, and returns the folder of what it made.
    pub fn rustc(&self, package: &str, profile: &str, arguments: &[&str]) -> Result<PathBuf> {
        let mut command = Command::new(&self.program);
        command.args([
            "rustc",
            "--locked",
            "--package",
            package,
            "--profile",
            profile,
            "--target",
            &self.target,
        ]);
        command
            .arg("--target-dir")
            .arg(&self.target_dir)
            .env("CARGO_BUILD_BUILD_DIR", &self.target_dir);
        run(command
            .args(arguments)
            .env_remove("RUSTC_WORKSPACE_WRAPPER"))?;
        Ok(self.target_dir.join(&self.target).join(profile))
    }

    pub fn static_library(&self, package: &str, profile: &str, features: &str) -> Result<PathBuf> {
        let arguments = [
            "--lib",
            "--crate-type",
            "staticlib",
            "--no-default-features",
            "--features",
            features,
        ];
        Ok(self
            .rustc(package, profile, &arguments)?
            .join(format!("lib{}.a", package.replace('-', "_"))))
    }
}
