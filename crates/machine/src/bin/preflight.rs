//! Stops `make` before a long build whose result could not run.

use std::io::Write;
use std::process::ExitCode;

const USAGE: &str = "sgx-bench-preflight takes no arguments. It checks that this machine can run \
                     what SGX_MODE asks for, and prints nothing if it can.";

fn main() -> ExitCode {
    let outcome = match std::env::args_os().len() {
        0 | 1 => sgx_bench_machine::preflight(),
        _ => Err(anyhow::anyhow!(USAGE)),
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    let message = format!("{error:#}");
    let lines: Vec<_> = message.lines().map(sgx_bench_text::plain).collect();
    // If standard error is closed, the exit status still reports the failure.
    let _ = writeln!(std::io::stderr(), "error: {}", lines.join("\n"));
    ExitCode::from(2)
}
