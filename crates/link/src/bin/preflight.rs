//! Stops `make` before a long build whose result could not be signed or run. It prints nothing otherwise.

use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use sgx_bench_link::{given_key, run};
use sgx_bench_machine::environment::word;
use sgx_bench_machine::{Mode, debug_launch, doctor, require_builtin_cpu, temp_folder};

fn main() -> ExitCode {
    let Err(error) = check() else {
        return ExitCode::SUCCESS;
    };
    let message = format!("{error:#}");
    let lines: Vec<_> = message.lines().map(sgx_bench_text::plain).collect();
    // If standard error is closed, the exit status still reports the failure.
    let _ = writeln!(std::io::stderr(), "error: {}", lines.join("\n"));
    ExitCode::from(2)
}

fn check() -> Result<()> {
    debug_launch()?;
    // openssl-sys reads the first of these that is set. Any value but 0, even an empty one, makes it
    // use the system's library.
    let names = [
        "X86_64_UNKNOWN_LINUX_GNU_OPENSSL_NO_VENDOR",
        "OPENSSL_NO_VENDOR",
    ];
    let setting = |name| Some((name, std::env::var_os(name)?));
    if let Some((name, value)) = names.into_iter().find_map(setting)
        && value != "0"
    {
        bail!(
            "{name} is set, but sgx-bench must build its own OpenSSL to link it into the enclave. \
             Unset {name}, or set it to 0."
        );
    }
    // Before the mode is chosen, so that a missing SDK does not hide the other causes.
    if word("SGX_MODE").is_some_and(|mode| mode.eq_ignore_ascii_case("HW")) {
        doctor::examine(None)?.require_hardware()?;
    }
    temp_folder()?;
    if Mode::from_env()? == Mode::Builtin {
        require_builtin_cpu()?;
    } else if given_key()?.is_none() {
        run(Command::new("openssl").arg("version"))
            .context("a signing key needs the openssl package, or SGX_SIGNING_KEY")?;
    }
    Ok(())
}
