//! Standard output and error. A reader that has gone away is no error.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Context, Result};
use nix::unistd::{dup2_stderr, dup2_stdout};

/// Writes a result, and ends its last line.
pub fn print(text: impl Display) -> Result<()> {
    let mut text = text.to_string();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let mut output = io::stdout().lock();
    match output
        .write_all(text.as_bytes())
        .and_then(|()| output.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Writes a line of progress or a message.
pub fn tell(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn warn(text: impl Display) {
    tell(format_args!("warning: {text}"));
}

/// Sends both streams to a file until it is dropped.
pub struct Diverted {
    output: OwnedFd,
    error: OwnedFd,
}

impl Diverted {
    pub fn to(file: &File) -> Result<Self> {
        let _ = io::stdout().flush();
        let saved = Self {
            output: io::stdout().as_fd().try_clone_to_owned()?,
            error: io::stderr().as_fd().try_clone_to_owned()?,
        };
        dup2_stdout(file)?;
        dup2_stderr(file)?;
        Ok(saved)
    }
}

impl Drop for Diverted {
    fn drop(&mut self) {
        let _ = io::stdout().flush();
        let _ = dup2_stdout(&self.output);
        let _ = dup2_stderr(&self.error);
    }
}
