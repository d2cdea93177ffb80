//! The command line: the commands, and how their outcomes become exit statuses.

mod bench;
mod calibrate;
mod estimate;
mod files;
mod inspect;
mod latency;
mod manual;
mod run;
mod soak;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use sgx_bench_host::interrupt::{self, Interrupted};
use sgx_bench_host::streams::tell;

const EXAMPLES: &str = "\
Examples:
  sgx-bench doctor                          Can this machine run SGX, and measure well?
  sgx-bench run --quick                     Every benchmark, briefly
  sgx-bench run 'p256_sign/' --cpu 2        Signing with both libraries, on one CPU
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
    #[command(name = crate::latency::guard::COMMAND, hide = true)]
    StressGuard(latency::Guard),
    #[command(name = crate::soak::round::COMMAND, hide = true)]
    SoakRound(soak::Round),
}

/// How a command that did its job ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Fine,
    Finding,
}

impl Outcome {
    fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Fine }
    }
}

/// Reads seconds, or a time such as `15m`. As for cyclictest, `M` is minutes too.
fn time(text: &str) -> Result<Duration> {
    let seconds = text.parse().ok().map(Duration::from_secs);
    seconds
        .or_else(|| humantime::parse_duration(&text.to_lowercase()).ok())
        .context("a time is a number of seconds, or has a unit, as in 90s, 15m, 6h or 2d")
}

fn time_above_zero(text: &str) -> Result<Duration> {
    let time = time(text)?;
    ensure!(!time.is_zero(), "it must be more than 0");
    Ok(time)
}

/// The `sgx-bench` program.
pub fn main() -> ExitCode {
    exit_status(match Command::parse() {
        Command::Run(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Doctor(command) => command.execute(),
        Command::Audit(command) => command.execute(),
        Command::Compare(command) => command.execute(),
        Command::Estimate(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Export(command) => command.execute(),
        Command::Histogram(command) => command.execute(),
        Command::Trend(command) => command.execute(),
        Command::Calibrate(command) => command.execute(),
        Command::Completions(command) => command.execute(),
        Command::Man(command) => command.execute(),
        Command::Latency(command) => command.execute(),
        Command::LatencyMatrix(command) => command.execute(),
        Command::StressGuard(command) => command.execute(),
        Command::Soak(command) => command.execute(),
        Command::SoakRound(command) => command.execute(),
    })
}

/// The program that `cargo bench` runs.
pub fn bench_main() -> ExitCode {
    exit_status(bench::execute())
}

fn exit_status(outcome: Result<Outcome>) -> ExitCode {
    ExitCode::from(match outcome {
        Ok(Outcome::Fine) => 0,
        Ok(Outcome::Finding) => 1,
        Err(error) if error.is::<Interrupted>() || interrupt::check().is_err() => {
            interrupt::EXIT_STATUS
        }
        Err(error) => {
            tell(format_args!("error: {error:#}"));
            2
        }
    })
}
