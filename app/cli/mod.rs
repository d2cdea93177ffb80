//! The command line: the commands, and how their outcomes become exit statuses.

mod bench;
mod calibrate;
mod estimate;
mod files;
mod init;
mod inspect;
mod latency;
mod manual;
mod outcome;
mod run;
mod soak;
mod user_code;
mod values;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use nix::errno::Errno;

use sgx_bench_harness::{criterion, rounds};
use sgx_bench_process::interrupt::{self, Interrupted};
use sgx_bench_process::streams::tell;

use outcome::Outcome;

const EXAMPLES: &str = "\
Examples:
  sgx-bench doctor                          Can this machine run SGX, and measure well?
  sgx-bench run --quick                     Every benchmark, briefly
  sgx-bench run --family crypto --cpu 2     OpenSSL against ring, on one CPU
  sgx-bench init; sgx-bench run --crate .   Your own Rust code, natively and in the enclave
  sgx-bench latency -m -p 90 -D 1m -h 1000  Wake-up latency, as cyclictest gives it
  sgx-bench soak --duration 6h              Does an enclave slow down over hours?
  sgx-bench estimate run.json               What would a simulated run cost on hardware?
  sgx-bench compare old.json new.json       Exit 1 on a regression
  sgx-bench report a.json b.json --out site One page from two records

Exit status: 0 fine, 1 a finding, 2 bad usage, bad input or a missing prerequisite, 130 interrupted.";

/// Measures what Intel SGX costs, against the same work done natively
#[derive(Parser)]
#[command(name = "sgx-bench", version, after_help = EXAMPLES, arg_required_else_help = true)]
enum Command {
    Run(run::Run),
    List(run::List),
    Init(init::Init),
    Header(user_code::Header),
    Doctor(inspect::Doctor),
    Audit(inspect::Audit),
    Compare(files::Compare),
    Estimate(estimate::Estimate),
    Report(files::Report),
    Export(files::Export),
    Latency(latency::Latency),
    LatencyMatrix(latency::Matrix),
    Histogram(files::Histogram),
    Soak(soak::Soak),
    Trend(files::Trend),
    Calibrate(calibrate::Calibrate),
    Completions(manual::Completions),
    Man(manual::Man),
    #[command(name = sgx_bench_user_code::probe::COMMAND, hide = true)]
    Probe(user_code::Probe),
}

/// The `sgx-bench` program.
pub fn main() -> ExitCode {
    if let Some(status) = sgx_bench_cargo::serve_as_tool() {
        return status;
    }
    exit_status(|| match Command::try_parse()? {
        Command::Run(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Init(command) => command.execute(),
        Command::Header(command) => command.execute(),
        Command::Probe(command) => command.execute(),
        Command::Doctor(command) => command.execute(),
        Command::Audit(command) => command.execute(),
        Command::Compare(command) => command.execute(),
        Command::Estimate(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Export(command) => command.execute(),
        Command::Histogram(command) => command.execute(),
        Command::Trend(command) => command.execute(),
        Command::Calibrate(command) => command.execute(),
        Command::Completions(command) => command.execute(Command::command()),
        Command::Man(command) => command.execute(Command::command()),
        Command::Latency(command) => command.execute(),
        Command::LatencyMatrix(command) => command.execute(),
        Command::Soak(command) => command.execute(),
    })
}

/// The program that `cargo bench` runs.
pub fn bench_main() -> ExitCode {
    exit_status(bench::execute)
}

fn exit_status(command: impl FnOnce() -> Result<Outcome>) -> ExitCode {
    sgx_bench_process::child::keep_exit_statuses();
    let outcome = if criterion::is_this_process() {
        criterion::serve().map(|()| Outcome::Fine)
    } else if rounds::is_this_process() {
        rounds::serve(&crate::catalog::ASSETS).map(|()| Outcome::Fine)
    } else {
        command()
    };
    ExitCode::from(
        match outcome.map_err(anyhow::Error::downcast::<clap::Error>) {
            Ok(Outcome::Fine) => 0,
            Ok(Outcome::Finding) => 1,
            // It may quote an argument, which must not control the terminal.
            Err(Ok(usage)) if usage.use_stderr() => {
                tell(usage.to_string().trim_end());
                2
            }
            Err(Ok(help)) => help.exit(),
            Err(Err(error)) if error.is::<Interrupted>() || interrupt::check().is_err() => {
                interrupt::EXIT_STATUS
            }
            Err(Err(error)) => {
                tell(format_args!(
                    "error: {error:#}{}",
                    limit_behind(&error).unwrap_or_default()
                ));
                2
            }
        },
    )
}

/// The resource limit that usually causes such an error.
fn limit_behind(error: &anyhow::Error) -> Option<&'static str> {
    // By its words, because some libraries wrap the error in a type that hides its number.
    let text = format!("{error:#}");
    let is_named = |number: &i32| {
        text.contains(Errno::from_raw(*number).desc())
            || text.contains(&format!("(os error {number})"))
    };
    match [libc::EMFILE, libc::EAGAIN, libc::ENOMEM]
        .into_iter()
        .find(is_named)?
    {
        libc::EMFILE => Some("\nThe limit on open files is too low: raise `ulimit -n`."),
        libc::EAGAIN => Some(
            "\nThe limit on processes may be too low: check `ulimit -u`, and a container's limit.",
        ),
        libc::ENOMEM => {
            Some("\nThere is too little memory: check `ulimit -v`, and a container's limit.")
        }
        _ => None,
    }
}
