//! Running the C compiler, binutils and the signer.

use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs a command to its end, and returns its output.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}: is it installed?"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed:\n{messages}");
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
