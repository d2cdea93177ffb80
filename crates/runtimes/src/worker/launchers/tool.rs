//! Finding and running a runtime's own tools.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::launcher::Missing;
use sgx_bench_process::{interrupt, process};

/// Signing a large enclave takes minutes.
pub const BUILD_LIMIT: Duration = Duration::from_secs(1800);
pub const QUESTION_LIMIT: Duration = Duration::from_secs(30);
const SHOWN_LINES: usize = 8;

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

/// How it ended, and what it wrote to both streams.
pub fn output(command: &mut Command, limit: Duration) -> Result<(ExitStatus, String)> {
    let program = command.get_program().display().to_string();
    let mut log = tempfile::tempfile_in(sgx_bench_machine::temp_folder()?)?;
    command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    let mut process =
        process::Owned::spawn(command).with_context(|| format!("cannot start {program}"))?;
    let start = Instant::now();
    while !process.has_exited() {
        interrupt::check()?;
        ensure!(
            start.elapsed() < limit,
            "{program} did not finish within {}",
            humantime::format_duration(limit)
        );
        std::thread::sleep(Duration::from_millis(2));
    }
    let status = process.end().context("cannot wait for a tool")?;
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
}

/// Its output. A failure holds the end of that.
pub fn run(command: &mut Command, limit: Duration) -> Result<String> {
    let (status, text) = output(command, limit)?;
    let lines: Vec<_> = text.trim().lines().map(str::trim).collect();
    ensure!(
        status.success(),
        "{} failed ({status}): {}",
        command.get_program().display(),
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join(" ")
    );
    Ok(text)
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
