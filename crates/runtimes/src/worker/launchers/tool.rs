//! Finding and running a runtime's own tools.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;
pub use sgx_bench_process::child::{output, run};

use super::launcher::Missing;

/// Signing a large enclave takes minutes.
pub const BUILD_LIMIT: Duration = Duration::from_secs(1800);
pub const QUESTION_LIMIT: Duration = Duration::from_secs(30);

/// The absolute path of a program, found as a shell would find it.
pub fn locate(program: &str) -> Option<PathBuf> {
    std::path::absolute(which::which(program).ok()?).ok()
}

pub fn require(program: &str, remedy: &str) -> Result<PathBuf, Missing> {
    locate(program).ok_or_else(|| Missing {
        cause: format!("{program} is not on the PATH"),
        remedy: remedy.into(),
    })
}

/// The first version number that `program --version` prints.
pub fn version(program: &Path) -> Result<Option<String>> {
    let text = run(Command::new(program).arg("--version"), QUESTION_LIMIT)?;
    let found = Regex::new(r"\d+\.\d+\S*")?.find(&text);
    Ok(found.map(|found| found.as_str().into()))
}

/// Whether a file's content has these bytes in it.
pub fn holds(content: &[u8], wanted: &[u8]) -> bool {
    content.windows(wanted.len()).any(|bytes| bytes == wanted)
}
