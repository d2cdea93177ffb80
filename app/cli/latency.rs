//! `latency` and `latency-matrix`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{ArgAction, value_parser};
use sgx_bench_process::{cpus, interrupt};
use sgx_bench_runtimes::Choice;

use super::outcome::Outcome;
use crate::latency::flags::Flags;
use crate::latency::load::{Load, Preset};
use crate::latency::unsupported::Unsupported;
use crate::latency::{guard, matrix, single};
use crate::run::default_folder;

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

    /// Do not show the table of threads. Print the histogram, or a summary, at the end
    #[arg(short, long)]
    quiet: bool,

    /// Redraw the table of threads only when a thread has a new maximum
    #[arg(short = 'M', long = "refresh_on_max")]
    refresh_on_max: bool,

    /// Write the histogram to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    histfile: Option<PathBuf>,

    /// Also write the results to this file, in cyclictest's JSON format
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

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
        let outputs = single::Outputs {
            quiet: self.quiet,
            refresh_on_max: self.refresh_on_max,
            sum_column: self.flags.histofall.is_some(),
            histfile: self.histfile.as_deref(),
            json: self.json.as_deref(),
        };
        let plan = self.flags.plan(self.duration)?;
        single::run(&plan, self.stress, &self.choice, &outputs).map(|()| Outcome::Fine)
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

    /// Repeat a published experiment
    #[arg(
        long,
        value_name = "NAME",
        ignore_case = true,
        conflicts_with = "interval"
    )]
    preset: Option<Preset>,

    /// Scale the preset's loads down to about this much memory, such as 4GiB
    #[arg(long, value_name = "SIZE", requires = "preset", value_parser = sgx_bench_text::parse_size)]
    load_memory: Option<u64>,

    /// Measure on these CPUs, such as 2 or 0,2-3 [default: all; with --preset, the last four]
    #[arg(long, value_name = "LIST")]
    cpu: Option<String>,

    /// The time between a thread's wake-ups, in microseconds
    #[arg(long, value_name = "US", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u64).range(1..=100_000))]
    interval: u64,

    /// Create the results folder in this folder [default: target/criterion under Cargo and Make,
    /// otherwise sgx-bench-results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    choice: Choice,
}

impl Matrix {
    pub fn execute(self) -> Result<Outcome> {
        interrupt::catch()?;
        let matrix = matrix::Matrix {
            duration: self.duration.unwrap_or(PRESET_DURATION),
            cpus: self.cpu,
            interval_us: self.interval,
            preset: self.preset,
            load_memory_bytes: self.load_memory,
            out: self.out.unwrap_or_else(default_folder),
        };
        matrix.run(&self.choice).map(Outcome::finding_if)
    }
}

/// Run a stressor until standard input ends
#[derive(clap::Args)]
pub struct Guard {
    cpus: String,
    program: OsString,
    arguments: Vec<OsString>,
}

impl Guard {
    pub fn execute(self) -> Result<Outcome> {
        let cpus = cpus::parse_list(&self.cpus)?;
        guard::run(&cpus, &self.program, &self.arguments).map(|()| Outcome::Fine)
    }
}
