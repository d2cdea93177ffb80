//! Replaces a file so that a reader sees the old content or the new, never a part.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// The folder that holds `path`; `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub fn create_folder_of(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the folder {}", folder.display()))
}

/// Writes `content` to `path`, and creates its folder if need be.
pub fn write(path: &Path, content: &str) -> Result<()> {
    create_folder_of(path)?;
    replace(path, content).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, content: &str) -> io::Result<()> {
    // A rename would put a file in the place of a symbolic link, or of a device such as /dev/null.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if fs::metadata(&target).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = tempfile::Builder::new()
        .prefix(".sgx-bench-")
        // The umask narrows this, as it does for any new file.
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder_of(&target))?;
    file.write_all(content.as_bytes())?;
    file.as_file().sync_data()?;
    file.persist(&target)?;
    Ok(())
}
