//! The loads: which program makes each, and keeping it running for as long as a measurement.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use sgx_bench_machine::available_memory_bytes;
use sgx_bench_text::plain;
use tempfile::TempDir;

use super::guard;
use sgx_bench_host::myself;
use sgx_bench_host::streams::tell;

const MIB: u64 = 1 << 20;
/// The available memory that it takes to have one more group of 40 hackbench processes.
const GROUP_BYTES: u64 = 256 * MIB;
/// For each of stress-ng's two memory stressors.
const MOST_STRESSED_BYTES: u64 = 512 * MIB;
/// How long a stressor gets to start its processes.
const RUN_UP: Duration = Duration::from_millis(300);
const LOG: &str = "output";
const LOG_LINES_SHOWN: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Load {
    /// Nothing
    Idle,
    /// The scheduler, with hackbench
    Hackbench,
    /// Timer interrupts, with stress-ng
    Irq,
    /// Memory and page tables, with stress-ng
    Vm,
}

impl Load {
    pub const ALL: [Self; 4] = [Self::Idle, Self::Hackbench, Self::Irq, Self::Vm];

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Hackbench => "hackbench",
            Self::Irq => "irq",
            Self::Vm => "vm",
        }
    }

    /// The program that makes it. One that is not installed is an error.
    pub fn program(self) -> Result<Option<PathBuf>> {
        let (name, package) = match self {
            Self::Idle => return Ok(None),
            Self::Hackbench => ("hackbench", "rt-tests"),
            Self::Irq | Self::Vm => ("stress-ng", "stress-ng"),
        };
        let found = which::which(name).ok().with_context(|| {
            let load = self.name();
            format!(
                "the load {load} needs {name}, which is not on PATH: install the package {package}"
            )
        })?;
        Ok(Some(std::path::absolute(found)?))
    }

    /// They let the program run for ever, so that any end of it is an early one.
    fn arguments(self, cpus: u64, available_bytes: u64) -> String {
        match self {
            Self::Idle => String::new(),
            Self::Hackbench => {
                let groups = cpus.min(available_bytes / GROUP_BYTES).max(1);
                format!("--groups {groups} --loops {}", i32::MAX)
            }
            Self::Irq => format!("--timer {cpus} --timer-freq 100000 --timeout 0"),
            Self::Vm => {
                // Some versions give this much to each process, and others share it out.
                let size = (available_bytes / 16 / cpus).clamp(MIB, MOST_STRESSED_BYTES) / MIB;
                format!(
                    "--vm {cpus} --vm-bytes {size}M --mmap {cpus} --mmap-bytes {size}M --timeout 0"
                )
            }
        }
    }
}

/// A running load. It ends on drop, and when this process ends by whatever means.
pub struct Stressor {
    guard: Child,
    program: PathBuf,
    folder: TempDir,
}

impl Stressor {
    pub fn start(load: Load, cpus: &[usize]) -> Result<Option<Self>> {
        let Some(program) = load.program()? else {
            return Ok(None);
        };
        let available = available_memory_bytes().unwrap_or(GROUP_BYTES);
        let arguments = load.arguments(cpus.len() as u64, available);
        let cpus: Vec<_> = cpus.iter().map(usize::to_string).collect();
        let cpus = cpus.join(",");
        tell(format_args!(
            "The load on CPUs {cpus} is {} {arguments}",
            program.display()
        ));
        let folder = TempDir::with_prefix("sgx-bench-")?;
        let log = File::create(folder.path().join(LOG))?;
        let guard = myself::subcommand(guard::COMMAND)
            .args([&cpus, "--"])
            .arg(&program)
            .args(arguments.split(' '))
            .current_dir(folder.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
            .context("cannot start the stressor")?;
        let mut stressor = Self {
            guard,
            program,
            folder,
        };
        std::thread::sleep(RUN_UP);
        stressor.check().map(|()| Some(stressor))
    }

    /// An error if it has ended.
    pub fn check(&mut self) -> Result<()> {
        if self.peek(WaitPidFlag::WNOHANG) == Ok(WaitStatus::StillAlive) {
            return Ok(());
        }
        let log = fs::read(self.folder.path().join(LOG)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        bail!(
            "the stressor {} ended early, so the load was not as named: {}",
            self.program.display(),
            plain(&lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("; "))
        )
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.guard.id() as i32)
    }

    /// Does not reap the guard, so that its id stays that of its group.
    fn peek(&self, flags: WaitPidFlag) -> nix::Result<WaitStatus> {
        let flags = flags | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
        waitid(Id::Pid(self.id()), flags)
    }
}

impl Drop for Stressor {
    fn drop(&mut self) {
        drop(self.guard.stdin.take());
        if self.peek(WaitPidFlag::empty()).is_ok() {
            // In case the guard itself was killed.
            let _ = killpg(self.id(), Signal::SIGKILL);
        }
        let _ = self.guard.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_shrink_to_fit_a_small_machine() {
        assert!(Load::Vm.arguments(4, 512 * MIB).contains("--vm-bytes 8M"));
        assert!(Load::Vm.arguments(4, 1 << 40).contains("--vm-bytes 512M"));
        assert!(
            Load::Hackbench
                .arguments(8, 512 * MIB)
                .contains("--groups 2 ")
        );
        assert!(Load::Hackbench.arguments(8, 0).contains("--groups 1 "));
    }
}
