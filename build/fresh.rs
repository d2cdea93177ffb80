//! Skipping a step whose inputs have not changed. The script reruns for any change to its sources, and
//! most changes leave the images as they are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Runs `step`, unless the file `stamp` says that this script already ran it on the same inputs.
pub fn unless_fresh(
    stamp: &Path,
    inputs: &[PathBuf],
    step: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut state = String::new();
    for path in inputs.iter().chain([&std::env::current_exe()?]) {
        let file = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        state += &format!("{path:?} {} {:?}\n", file.len(), file.modified()?);
    }
    if fs::read_to_string(stamp).is_ok_and(|last| last == state) {
        return Ok(());
    }
    // An interrupted step must not count as done when the old inputs come back.
    fs::write(stamp, "")?;
    step()?;
    Ok(fs::write(stamp, state)?)
}
