//! The runs that observe a whole program: timed, timed without store bypass, and traced.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::getpid;
use sgx_bench_process::streams::warn;
use sgx_bench_record::program::{Activity, NativeTimes, Program};

use crate::observer::Phase;
use crate::refusal::refusal_of_program;
use crate::run::{Run, Streams, TICK};
use crate::scaling::{self, Work, loopback_bytes};
use crate::server::{self, Used, io_bytes};
use crate::system;

const DEFAULT_LIMIT: Duration = Duration::from_secs(600);
const DEFAULT_LISTENING_LIMIT: Duration = Duration::from_secs(60);
/// The most that tracing slows a program, which is when it does nothing but the cheapest calls.
const TRACING_SLOWDOWN: f64 = 1000.0;
/// How long a server has to end after SIGTERM.
const PATIENCE: Duration = Duration::from_secs(3);
/// Counts are not scaled by more than this factor.
const MOST_SCALING: f64 = 200.0;
const HINT_DELAY: Duration = Duration::from_secs(3);
const BUSY_SHARE: f64 = 0.4;

/// What becomes of the output of the program, the load and the preparation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Hidden,
    Shown,
    /// For when standard output is taken.
    ShownOnStandardError,
}

pub struct Plan {
    /// The program and its arguments. It is not empty.
    pub command: Vec<OsString>,
    /// A shell command that loads the program, which is then a server.
    pub load: Option<String>,
    /// A shell command that runs before each run.
    pub prepare: Option<String>,
    pub input: Option<PathBuf>,
    /// The timed runs of each kind. It is at least 1.
    pub runs: u32,
    pub measures_store_bypass: bool,
    /// For each run that is not traced.
    pub timeout: Option<Duration>,
    pub output: Output,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Timed,
    WithoutStoreBypass,
    /// With the time that tracing may add.
    Traced(Duration),
}

#[derive(Default)]
struct Outcome {
    times: NativeTimes,
    work: Work,
    left_processes: bool,
    activity: Activity,
}

impl Plan {
    /// How many times the program will run.
    pub fn total_runs(&self) -> u32 {
        self.runs * (1 + u32::from(self.measures_store_bypass)) + 1
    }

    /// Fails if the plan cannot work, as far as that shows without running anything.
    pub fn check(&self) -> Result<()> {
        let name = Path::new(&self.command[0]);
        let program = which::which(name)
            .ok()
            .with_context(|| match fs::metadata(name) {
                Ok(file) if file.is_dir() => {
                    format!("{} is a folder, not a program", name.display())
                }
                Ok(_) if name.components().count() > 1 => {
                    format!("{} is not executable", name.display())
                }
                _ => format!("there is no program {}", name.display()),
            })?;
        let mut start = [0; 5];
        let _ = File::open(&program).and_then(|mut file| file.read_exact(&mut start));
        if let Some(reason) = refusal_of_program(&program, start == *b"\x7fELF\x01") {
            bail!("{} cannot be estimated: {reason}", name.display());
        }
        self.standard_input().map(drop)
    }

    pub fn observe(&self) -> Result<Program> {
        let mut notes = Vec::from_iter(busy_machine());
        // The first run shows a failure at full speed, and how long the traced one may take.
        let mut timed = vec![self.run(Mode::Timed)?];
        let allowance = Duration::from_secs_f64(timed[0].times.elapsed_ns / 1e9 * TRACING_SLOWDOWN);
        let mut traced = self.run(Mode::Traced(allowance))?;
        let mut without_bypass = Vec::new();
        for round in 0..self.runs {
            if round > 0 {
                timed.push(self.run(Mode::Timed)?);
            }
            if self.measures_store_bypass {
                without_bypass.push(self.run(Mode::WithoutStoreBypass)?);
            }
        }
        // The fastest run is the one that other work on the machine disturbed least.
        timed.sort_by(|one, other| one.times.elapsed_ns.total_cmp(&other.times.elapsed_ns));
        let fastest = &timed[0];

        let measure = scaling::shortfall(&fastest.work, &traced.work, &traced.activity);
        if let Some(measure) = measure {
            let work_ratio = measure(&fastest.work) / measure(&traced.work);
            ensure!(
                work_ratio < MOST_SCALING,
                "the load runs for a fixed time, and got almost nothing done while the program was traced: \
                 let it run longer, or give it a fixed number of requests"
            );
            scaling::scale(&mut traced.activity, work_ratio);
            notes.push("The load got less done while traced, as one that runs for a fixed time does. The counts are scaled to the work of a native run, and the estimate is the time for that work.".into());
        }
        if fastest.left_processes {
            notes.push("The program left processes running. They were ended, and their time is not included. A server needs --load.".into());
        }
        let least_cpu = |outcomes: &[Outcome]| {
            let cost = |Outcome { times, work, .. }: &Outcome| {
                (times.user_ns + times.kernel_ns) / measure.map_or(1.0, |measure| measure(work))
            };
            outcomes
                .iter()
                .map(cost)
                .reduce(f64::min)
                .filter(|ns| *ns > 0.0)
        };
        Ok(Program {
            command: self
                .command
                .iter()
                .map(|word| word.display().to_string())
                .collect(),
            load: self.load.clone(),
            times: server::refine(fastest.times, &traced.activity),
            store_bypass_ratio: least_cpu(&without_bypass)
                .zip(least_cpu(&timed))
                .map(|(slow, fast)| slow / fast),
            activity: traced.activity,
            notes,
            ..Program::default()
        })
    }

    fn run(&self, mode: Mode) -> Result<Outcome> {
        let limit = self.timeout.unwrap_or(DEFAULT_LIMIT);
        if let Some(prepare) = &self.prepare {
            self.shell("the command of --prepare", prepare)?
                .finish(limit, |_| Ok(()))?;
        }
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .stdin(self.standard_input()?);
        let (phase, allowance) = match mode {
            Mode::Traced(allowance) if self.load.is_some() => (Some(Phase::StartUp), allowance),
            Mode::Traced(allowance) => (Some(Phase::Work), allowance),
            _ => (None, Duration::ZERO),
        };
        if phase.is_some() {
            system::mark_default_stacks(&mut command);
        }
        if mode == Mode::WithoutStoreBypass {
            system::disable_store_bypass(&mut command);
        }
        // Many servers report their errors on standard output.
        let streams = self.streams(&mut command, self.load.is_some());
        let mut run = Run::start(&self.command[0].to_string_lossy(), command, streams, phase)?;
        let limit = limit.saturating_add(allowance);
        let mut outcome = match &self.load {
            Some(load) => {
                let listening_limit = self.timeout.unwrap_or(DEFAULT_LISTENING_LIMIT);
                server::wait_until_ready(&mut run, listening_limit.saturating_add(allowance))?;
                self.serve(&mut run, load, limit)?
            }
            None => Outcome {
                times: run.finish(limit, hint_at_load())?,
                left_processes: !run.family.living().is_empty(),
                ..Outcome::default()
            },
        };
        if phase.is_some() {
            outcome.activity = run.observer().context("the tracer failed")?.finish();
        }
        run.family.terminate(PATIENCE);
        Ok(outcome)
    }

    fn serve(&self, server: &mut Run, load: &str, limit: Duration) -> Result<Outcome> {
        if let Some(mut observer) = server.observer() {
            observer.read_symbols();
            observer.enter_phase(Phase::Work);
        }
        // A server's `send` and `recv` count in no total of bytes, but its load's `write` may.
        let written = || io_bytes(getpid(), "wchar");
        let (before, written_before) = (Used::by(server), written());
        let loopback_before = loopback_bytes();
        let mut load = self.shell("the load", load)?;
        let finished = load.finish(limit, |_| server.tick(Duration::ZERO));
        drop(load);
        // A server that has crashed is the cause of its load's failure, so it is reported first.
        let after = server::outlast_load(server)?;
        let elapsed_ns = finished?.elapsed_ns;
        Ok(Outcome {
            times: after.since(&before, elapsed_ns),
            work: Work {
                moved_bytes: after.moved_bytes.saturating_sub(before.moved_bytes) + written()
                    - written_before,
                loopback_bytes: loopback_bytes().saturating_sub(loopback_before),
                elapsed_ns,
            },
            ..Outcome::default()
        })
    }

    fn shell(&self, name: &str, script: &str) -> Result<Run> {
        let mut command = Command::new("sh");
        command.args(["-c", script]).stdin(Stdio::null());
        let streams = self.streams(&mut command, true);
        Run::start(name, command, streams, None)
    }

    fn streams(&self, command: &mut Command, keeps_hidden_output: bool) -> Streams {
        if self.output == Output::Hidden {
            command.stdout(Stdio::null());
        }
        Streams {
            keeps_output: match self.output {
                Output::Hidden => keeps_hidden_output,
                Output::Shown => false,
                Output::ShownOnStandardError => true,
            },
            is_shown: self.output != Output::Hidden,
        }
    }

    fn standard_input(&self) -> Result<Stdio> {
        let Some(path) = &self.input else {
            return Ok(Stdio::null());
        };
        let unreadable = || format!("cannot read {}", path.display());
        let is_file = fs::metadata(path).with_context(unreadable)?.is_file();
        ensure!(
            is_file || path == Path::new("/dev/null"),
            "--input needs a regular file, which every run can read again, and {} is not one",
            path.display()
        );
        Ok(File::open(path).with_context(unreadable)?.into())
    }
}

/// Says once that a program which listens may be waiting for a load.
fn hint_at_load() -> impl FnMut(&Run) -> Result<()> {
    let mut due = Some(Instant::now() + HINT_DELAY);
    move |run| {
        let is_due = due.take_if(|due| *due < Instant::now()).is_some();
        if is_due && run.observer().is_none() && server::listens(&run.family.living()) {
            warn("the program listens on a socket. If it is a server, stop this and give --load");
        }
        Ok(())
    }
}

/// A note, if other processes use enough of the CPUs to stretch the native time.
fn busy_machine() -> Option<String> {
    let ticks = || {
        let text = fs::read_to_string("/proc/stat").ok()?;
        let fields = text.split_whitespace().skip(1).take(8);
        let fields: Vec<f64> = fields.map(str::parse).collect::<Result<_, _>>().ok()?;
        Some((fields.iter().sum::<f64>(), fields.get(3)? + fields.get(4)?))
    };
    let (all_before, idle_before) = ticks()?;
    std::thread::sleep(5 * TICK);
    let (all, idle) = ticks()?;
    let share = 1.0 - (idle - idle_before) / (all - all_before);
    (share > BUSY_SHARE).then(|| {
        format!(
            "Other processes used {:.0}% of the CPUs, so the native time may be too long and the slowdown too small.",
            100.0 * share
        )
    })
}
