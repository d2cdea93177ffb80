//! `latency` and `latency-matrix`.

use std::time::Duration;

use anyhow::Result;
use clap::ArgAction;
use sgx_bench_process::interrupt;
use sgx_bench_runtimes::Choice;

use super::outcome::Outcome;
use crate::latency::{Flags, Load, Plan, Unsupported, matrix, single};

/// The length of each of the paper's runs.
const PRESET_DURATION: Duration = Duration::from_secs(60 * 60);

/// Measure how late periodic threads wake up, with cyclictest's options and output
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    args_override_self = true,
    infer_long_args = true,
    mut_arg("runtimes", |arg| arg.help("Measure in this runtime [default: native]")),
    after_help = "\
Without -D or -l, the command runs until Ctrl-C and then prints its results.
cyclictest's -F, -s, -x, --smi, --tracemark and --dbg_cyclictest are refused with the reason.

Examples:
  sgx-bench latency -a 4-7 -t 4 -m -p 90 -i 100 -h 10000 -D 60m -q > native.ct
  sgx-bench latency -a -t -p 90 -D 1m --runtime gramine-direct --stress hackbench"
)]
pub struct Latency {
    #[command(flatten)]
    flags: Flags,

    /// Stop after this many seconds, or after a time such as 15m, 6h or 2d. 0 means no limit
    #[arg(short = 'D', long, value_name = "TIME", default_value = "0", value_parser = super::values::time)]
    duration: Duration,

    #[command(flatten)]
    outputs: single::Outputs,

    /// Do not buffer the output (always on)
    #[arg(short = 'u', long = "unbuffered")]
    _unbuffered: bool,

    /// Measure the clock's resolution (always on)
    #[arg(short = 'R', long = "resolution")]
    _resolution: bool,

    /// Sleep with clock_nanosleep (always on)
    #[arg(short = 'n', long = "nanosleep")]
    _nanosleep: bool,

    #[command(flatten)]
    unsupported: Unsupported,

    /// Run this load on the measured CPUs
    #[arg(long, value_name = "LOAD", default_value = "idle")]
    stress: Load,

    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,

    #[command(flatten)]
    choice: Choice,
}

impl Latency {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        self.unsupported.check()?;
        let plan = Plan::new(self.flags, self.duration)?;
        single::run(&plan, self.stress, &self.choice, &self.outputs).map(|()| Outcome::Fine)
    }
}

/// Measure the wake-up latency of each runtime under four loads, and write one report
#[derive(clap::Args)]
#[command(after_help = "\
Without --runtime, every runtime that is installed is measured. Each run is the same as
`latency -a -t -m -p 90 -i 100 -h 10000`. If this user may not set the priority or lock memory,
the runs go ahead without that, and the results say so.

Examples:
  sgx-bench latency-matrix --duration 15m --cpu 4-7
  sgx-bench latency-matrix --preset ecrts")]
pub struct Matrix {
    /// How long each runtime is measured under each load, such as 15m [default with --preset: 60m]
    #[arg(long, value_name = "TIME", required_unless_present = "preset")]
    #[arg(value_parser = super::values::time_above_zero)]
    duration: Option<Duration>,

    #[command(flatten)]
    options: matrix::Options,
}

impl Matrix {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        let duration = self.duration.unwrap_or(PRESET_DURATION);
        self.options.run(duration).map(Outcome::finding_if)
    }
}
