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
        let profile_dir = out_dir.ancestors().nth(3).unwrap_or(out_dir);
        Ok(Self {
            program: variable("CARGO")?,
            target: variable("TARGET")?,
            target_dir: profile_dir.join("embedded"),
        })
    }

    /// It keeps its path from build to build, which `OUT_DIR` does not.
    pub fn target_dir(&self) -> &Path {
        &self.target_dir
    }

    /// Runs `cargo rustc` on a package, and returns the folder of what it made.
    pub fn rustc(&self, package: &str, profile: &str, arguments: &[&str]) -> Result<PathBuf> {
        let mut command = Command::new(&self.program);
        command.args(["rustc", "--locked", "--package", package]);
        command.args(["--profile", profile, "--target", &self.target]);
        command.arg("--target-dir").arg(&self.target_dir);
        command.env("CARGO_BUILD_BUILD_DIR", &self.target_dir);
        command.env_remove("RUSTC_WORKSPACE_WRAPPER");
        run(command.args(arguments))?;
        Ok(self.target_dir.join(&self.target).join(profile))
    }

    pub fn static_library(&self, package: &str, profile: &str, features: &str) -> Result<PathBuf> {
        let features = format!("--features={features}");
        let arguments = [
            "--lib",
            "--crate-type=staticlib",
            "--no-default-features",
            &features,
        ];
        let folder = self.rustc(package, profile, &arguments)?;
        Ok(folder.join(format!("lib{}.a", package.replace('-', "_"))))
    }
}
