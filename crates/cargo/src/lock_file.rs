//! Keeping the user's Cargo.lock as it is.
//!
//! Stable Cargo cannot build without writing a lock file that is missing or out of date. So it may write
//! one, and what was there before is put back when the build ends.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use sgx_bench_process::streams::warn;

use crate::update;

pub struct LockFile {
    path: PathBuf,
    original: Option<(Vec<u8>, SystemTime)>,
    /// Where ours stays between builds if the user has none, so that they all use the same versions.
    spare: PathBuf,
    resolved: Option<Vec<u8>>,
}

impl LockFile {
    pub fn protect(workspace_root: &Path, tools: &Path, is_locked: bool) -> Result<Self> {
        let path = workspace_root.join("Cargo.lock");
        let original = match path.try_exists()? {
            true => Some((fs::read(&path)?, path.metadata()?.modified()?)),
            false => None,
        };
        // Several workspaces may share one target directory.
        let mut hasher = DefaultHasher::new();
        workspace_root.hash(&mut hasher);
        let spare = tools.join(format!("{:016x}.lock", hasher.finish()));
        if original.is_none() && !is_locked && spare.exists() {
            fs::copy(&spare, &path)?;
        }
        Ok(Self {
            path,
            original,
            spare,
            resolved: None,
        })
    }

    /// Notes that Cargo has chosen the versions. A later change is the user's own, and stays.
    pub fn settle(&mut self) {
        self.resolved = fs::read(&self.path).ok();
    }

    fn restore(&self) -> Result<()> {
        let present = fs::read(&self.path).ok();
        let Some(ours) =
            present.filter(|text| self.resolved.as_ref().is_none_or(|ours| ours == text))
        else {
            return Ok(());
        };
        match &self.original {
            Some((text, time)) if update(&self.path, text)? => {
                File::open(&self.path)?.set_modified(*time)?
            }
            Some(_) => {}
            None => {
                fs::remove_file(&self.path)?;
                update(&self.spare, &ours)?;
            }
        }
        Ok(())
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        if let Err(error) = self.restore() {
            warn(format_args!(
                "cannot put {} back as it was: {error:#}",
                self.path.display()
            ));
        }
    }
}
