//! A private folder for one run, with the embedded programs in it. It is removed on drop.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sgx_bench_outside::System;
use sgx_bench_outside::programs::{HELPER, MINIMAL};
use tempfile::TempDir;

use crate::assets::Assets;

const PREFIX: &str = "sgx-bench-";
/// A run creates this file once it has locked its folder.
const LOCKED: &str = ".locked";

pub struct Scratch {
    pub assets: &'static Assets,
    path: PathBuf,
    system: &'static System,
    /// The folder and its lock, in the process that created them.
    owned: Option<(TempDir, File)>,
}

impl Scratch {
    pub fn new(assets: &'static Assets) -> Result<Self> {
        let parent = sgx_bench_machine::temp_folder()?;
        let remedy = || {
            format!(
                "cannot keep programs in {}: set TMPDIR to another folder",
                parent.display()
            )
        };
        remove_abandoned(&parent);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .tempdir_in(&parent)
            .with_context(remedy)?;
        let lock = File::open(folder.path()).with_context(remedy)?;
        if lock.lock().is_ok() {
            File::create(folder.path().join(LOCKED)).with_context(remedy)?;
        }
        let mut scratch = Self::shared(assets, folder.path());
        scratch.owned = Some((folder, lock));
        scratch.write(HELPER, &[assets.programs.helper])?;
        scratch.write(MINIMAL, &[assets.programs.minimal])?;
        Ok(scratch)
    }

    /// The folder of the run that started this process.
    pub fn shared(assets: &'static Assets, path: &Path) -> Self {
        Self {
            assets,
            path: path.into(),
            system: Box::leak(Box::new(System::new(path))),
            owned: None,
        }
    }

    /// Whether this is the first process of its run.
    pub(crate) fn is_owned(&self) -> bool {
        self.owned.is_some()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The native [`sgx_bench_workloads::Outside`], which starts this folder's minimal program.
    pub fn system(&self) -> &'static System {
        self.system
    }

    /// Writes an executable file from its parts, unless it is there already.
    pub fn write(&self, name: &str, parts: &[&[u8]]) -> Result<PathBuf> {
        let path = self.path().join(name);
        if !path.exists() {
            let written = OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(0o755)
                .open(&path);
            let written =
                written.and_then(|mut file| parts.iter().try_for_each(|part| file.write_all(part)));
            if written.is_err() {
                let _ = fs::remove_file(&path);
            }
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(path)
    }
}

/// Removes the folders of this user's runs that were killed. Nothing holds their locks.
fn remove_abandoned(parent: &Path) {
    let user = nix::unistd::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry
                .metadata()
                .is_ok_and(|found| found.is_dir() && found.uid() == user)
            && path.join(LOCKED).exists()
            && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(path);
        }
    }
}
