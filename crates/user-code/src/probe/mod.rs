//! Trying a benchmark in a process of its own, to learn whether it works and what it needs. Nothing that
//! is counted or attributed here disturbs a timed round.

mod exercise;
mod inside;
mod serve;
mod touched;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sgx_bench_guest::Choice;
use sgx_bench_guest::native::Launch;
use sgx_bench_process::child::Owned;
use sgx_bench_process::{interrupt, myself};
use sgx_bench_record::program::{NativeTimes, Program};
use sgx_bench_text::units;

use crate::declared::Benchmark;
pub use exercise::Exercise;
use exercise::SLOW;
pub use inside::Inside;
pub use serve::serve;

/// The hidden subcommand. Its one argument goes to [`serve`].
pub const COMMAND: &str = "probe";
const REPORT: &str = "probe.json";
const TIMED_RUNS: usize = 3;
/// How far `brk` may grow in a guest whose needs are not known. `malloc` goes on without it.
pub const ANY_HEAP_BYTES: u64 = 256 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub enum Outcome {
    /// It cannot be measured faithfully on either side.
    Skipped(String),
    Failed(String),
    Ran(Box<Native>, Box<Attempt>),
}

/// What the native side did.
#[derive(Clone, Serialize, Deserialize)]
pub struct Native {
    pub exercise: Exercise,
    /// The first operation's result, if it is to be checked.
    pub result: Option<String>,
    /// The most memory that it kept resident while operations ran.
    pub working_set_bytes: u64,
    /// What they touched, if they left most of that alone.
    pub touched_bytes: Option<u64>,
    /// For each operation.
    pub page_faults: f64,
}

/// What happened with the enclave's kernel.
#[derive(Clone, Serialize, Deserialize)]
pub enum Attempt {
    Ran(Inside),
    Failed(String),
    /// It needs what our enclave does not offer. The tracer has then observed it, or says why not.
    Refused(String, Result<Program, String>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub functions: Vec<String>,
    pub benchmarks: Vec<(String, u64)>,
    pub failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
enum Errand {
    /// It gives a [`Listing`].
    List,
    /// It gives an [`Outcome`]. An operation copies so many bytes in and out.
    Try([u64; 2]),
    /// It runs so many operations between the tracer's marks, and gives their times.
    Repeat(u64),
}

pub struct Prober<'a> {
    /// The run's folder, which holds the guests.
    pub folder: &'a Path,
    pub stack_bytes: u64,
    pub limit: Duration,
}

impl Prober<'_> {
    pub(crate) fn list(&self, program: u32, function: u32) -> Result<Listing> {
        let listing =
            self.run(self.command(program, Choice::listing(function), Errand::List)?)?;
        Ok(listing.unwrap_or_else(|cause| Listing {
            failure: Some(cause),
            ..Listing::default()
        }))
    }

    /// An error is one of the tool's, and a failure of the user's code is an outcome.
    pub fn attempt(&self, benchmark: &Benchmark) -> Result<Outcome> {
        let copied = [benchmark.input, benchmark.output].map(|bytes| bytes.unwrap_or(0));
        let outcome =
            self.run(self.command(benchmark.program, benchmark.choice, Errand::Try(copied))?)?;
        let mut outcome = outcome.unwrap_or_else(Outcome::Failed);
        if let Outcome::Ran(native, attempt) = &mut outcome
            && let Attempt::Refused(_, observed) = &mut **attempt
        {
            *observed = self
                .observe(benchmark, &native.exercise)
                .map_err(|error| format!("{error:#}"));
            interrupt::check()?;
        }
        Ok(outcome)
    }

    /// Times some operations, then traces as many.
    fn observe(&self, benchmark: &Benchmark, exercise: &Exercise) -> Result<Program> {
        let operations = exercise.staged.unwrap_or(exercise.operations.div_ceil(2));
        let command = || {
            self.command(
                benchmark.program,
                benchmark.choice,
                Errand::Repeat(operations),
            )
        };
        let cpu_ns = |times: &NativeTimes| times.user_ns + times.kernel_ns;
        let fastest = |without_bypass: bool| {
            let mut runs = Vec::new();
            for _ in 0..if exercise.operation < SLOW {
                TIMED_RUNS
            } else {
                1
            } {
                let mut command = command()?;
                if without_bypass {
                    sgx_bench_tracer::disable_store_bypass(&mut command);
                }
                runs.push(
                    self.run::<NativeTimes>(command)?
                        .map_err(anyhow::Error::msg)?,
                );
            }
            runs.into_iter()
                .min_by(|one, other| cpu_ns(one).total_cmp(&cpu_ns(other)))
                .context("nothing was timed")
        };
        let mut times = fastest(false)?;
        let activity = sgx_bench_tracer::observe_marked(command()?, self.limit)?;
        // The kernel only samples who has the CPU, and a short run may fall between its samples.
        if activity.resources.is_empty() && times.page_faults == 0 {
            (times.user_ns, times.kernel_ns) = (cpu_ns(&times), 0.0);
        }
        Ok(Program {
            operations: Some(operations),
            times,
            // The kernel may offer no control of it.
            store_bypass_ratio: fastest(true)
                .ok()
                .map(|slow| cpu_ns(&slow) / cpu_ns(&times).max(1.0)),
            activity,
            ..Program::default()
        })
    }

    fn command(&self, program: u32, choice: Choice, errand: Errand) -> Result<Command> {
        let launch = Launch {
            program,
            choice,
            heap_bytes: ANY_HEAP_BYTES,
            stack_bytes: self.stack_bytes,
            confined: false,
        };
        let mut command = myself::subcommand(COMMAND);
        command
            .arg(self.folder)
            .arg(serde_json::to_string(&(launch.to_words(), errand))?);
        Ok(command)
    }

    /// The process's report, or why it made none.
    fn run<T: DeserializeOwned>(&self, mut command: Command) -> Result<Result<T, String>> {
        let report = self.folder.join(REPORT);
        fs::write(&report, "")?;
        let null = std::process::Stdio::null;
        let process = Owned::spawn(command.stdin(null()).stdout(null()).stderr(null()));
        let Some(status) = process
            .context("cannot start a process to try the benchmark")?
            .wait(self.limit)?
        else {
            let limit = units::span(self.limit.as_secs_f64());
            return Ok(Err(format!(
                "the set-up and the first operations did not end within {limit}. If they need longer, raise --timeout"
            )));
        };
        let report = serde_json::from_slice(&fs::read(&report)?);
        Ok(report.unwrap_or_else(|_| Err(format!("its process ended with {status}"))))
    }
}
