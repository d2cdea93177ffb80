//! Standard output and error. A reader that has gone away is no error.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use sgx_bench_text::plain;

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

/// Writes a line of progress or a message. Nothing that it quotes can control the terminal.
pub fn tell(text: impl Display) {
    let text: String = text
        .to_string()
        .split('\n')
        .map(|line| plain(line) + "\n")
        .collect();
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn warn(text: impl Display) {
    tell(format_args!("warning: {text}"));
}
