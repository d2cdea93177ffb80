//! A private folder for one run, with the embedded programs in it. It is removed on drop.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::sys::statvfs::{FsFlags, statvfs};
use sgx_bench_system::System;
use sgx_bench_system::programs::{HELPER, MINIMAL};
use tempfile::TempDir;

use crate::assets::Assets;

pub struct Scratch {
    pub assets: &'static Assets,
    folder: TempDir,
    system: &'static System,
}

impl Scratch {
    pub fn new(assets: &'static Assets) -> Result<Self> {
        let parent = std::path::absolute(std::env::temp_dir())?;
        let remedy = || {
            format!(
                "cannot keep programs in {}: set TMPDIR to another folder",
                parent.display()
            )
        };
        let folder = tempfile::Builder::new()
            .prefix("sgx-bench-")
            .tempdir_in(&parent)
            .with_context(remedy)?;
        let executable = !statvfs(folder.path())
            .with_context(remedy)?
            .flags()
            .contains(FsFlags::ST_NOEXEC);
        ensure!(executable, "{} (it is mounted noexec)", remedy());
        let scratch = Self {
            system: Box::leak(Box::new(System::new(folder.path()))),
            folder,
            assets,
        };
        scratch.write(HELPER, &[assets.programs.helper])?;
        scratch.write(MINIMAL, &[assets.programs.minimal])?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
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
                let _ = std::fs::remove_file(&path);
            }
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(path)
    }
}
