//! Running the C compiler, binutils and the signer.

use std::process::{Command, ExitStatus};

use anyhow::{Result, ensure};

/// Runs a command to its end, and returns what it wrote to both streams.
pub fn run(command: &mut Command) -> Result<String> {
    let (status, text) = output(command)?;
    let program = command.get_program().display();
    ensure!(status.success(), "{program} failed:\n{text}");
    Ok(text)
}

/// The program catches Ctrl-C and SIGTERM, and so must end the command itself.
#[cfg(feature = "interruptible")]
fn output(command: &mut Command) -> Result<(ExitStatus, String)> {
    sgx_bench_process::child::output(command, std::time::Duration::MAX)
}

#[cfg(not(feature = "interruptible"))]
fn output(command: &mut Command) -> Result<(ExitStatus, String)> {
    let problem = format!("cannot start {}", command.get_program().display());
    let output = anyhow::Context::context(command.output(), problem)?;
    let both = [output.stdout, output.stderr].concat();
    Ok((output.status, String::from_utf8_lossy(&both).into()))
}
