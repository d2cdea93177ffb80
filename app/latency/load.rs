//! The loads, and the commands that produce them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use sgx_bench_machine::available_memory_bytes;

const MIB: u64 = 1 << 20;
/// hackbench has no option to run for ever, and would need days for this many loops.
const ENDLESS_LOOPS: i32 = i32::MAX;
/// The standard load has one group of 40 hackbench processes for this much available memory.
const AVAILABLE_PER_GROUP: u64 = 256 * MIB;
/// The most that each process of the standard memory load maps.
const MAX_STRESSED_BYTES: u64 = 512 * MIB;

/// The paper measures on four CPUs.
pub const ECRTS_CPUS: usize = 4;
const ECRTS_GROUPS: u64 = 32;
/// An upper estimate for one of the paper's groups: 16 processes and 8 full sockets.
const ECRTS_GROUP_BYTES: u64 = 8 * MIB;
const ECRTS_VM_BYTES: u64 = 64 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Load {
    /// No load
    Idle,
    /// Stress the scheduler, with hackbench
    Hackbench,
    /// Timer interrupts, with stress-ng
    Irq,
    /// Stress memory and page tables, with stress-ng
    Vm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// The loads and method of "On Real-Time Guarantees in Intel SGX and TDX" (ECRTS 2025)
    Ecrts,
}

impl Load {
    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Hackbench => "hackbench",
            Self::Irq => "irq",
            Self::Vm => "vm",
        }
    }

    /// The program that produces the load. It is an error if that is not installed.
    fn program(self) -> Result<Option<PathBuf>> {
        let (name, package) = match self {
            Self::Idle => return Ok(None),
            Self::Hackbench => ("hackbench", "rt-tests"),
            Self::Irq | Self::Vm => ("stress-ng", "stress-ng"),
        };
        let (load, remedy) = (self.name(), format!("install the package {package}"));
        let missing = format!("the load {load} needs {name}, which is not on PATH: {remedy}");
        let found = which::which(name).ok().context(missing)?;
        Ok(Some(std::path::absolute(found)?))
    }

    fn standard_arguments(self, cpus: u64, available_bytes: u64) -> String {
        match self {
            Self::Idle => String::new(),
            Self::Hackbench => {
                let groups = cpus.min(available_bytes / AVAILABLE_PER_GROUP).max(1);
                format!("--groups {groups} --loops {ENDLESS_LOOPS}")
            }
            Self::Irq => format!("--timer {cpus} --timer-freq 100000 --timeout 0"),
            Self::Vm => {
                // Some versions give this much to each process, and others divide it among them.
                let size = (available_bytes / 16 / cpus).clamp(MIB, MAX_STRESSED_BYTES) / MIB;
                format!(
                    "--vm {cpus} --vm-bytes {size}M --mmap {cpus} --mmap-bytes {size}M --timeout 0"
                )
            }
        }
    }

    /// The paper's arguments, and a caution if they had to be scaled down. A load that needs more than
    /// 80% of the available memory gets half of it, as the paper's memory load has half of its machine's.
    fn ecrts_arguments(self, cpus: u64, available: u64, limit: u64) -> (String, Option<String>) {
        let allowed = |wanted: u64| match wanted <= available / 5 * 4 {
            true => wanted.min(limit),
            false => (available / 2).min(limit),
        };
        let scaled = |ours: &str, papers: &str| {
            let why = "the load is scaled down to fit in memory";
            (ours != papers).then(|| format!("{why}: {ours} instead of the paper's {papers}"))
        };
        match self {
            Self::Idle => (String::new(), None),
            Self::Hackbench => {
                let bytes = cpus * ECRTS_GROUP_BYTES;
                let groups = format!("-g {}", (allowed(ECRTS_GROUPS * bytes) / bytes).max(1));
                let caution = scaled(&groups, &format!("-g {ECRTS_GROUPS}"));
                (format!("-s 512 -l {ENDLESS_LOOPS} {groups} -f 8"), caution)
            }
            Self::Irq => ("--timer 4 --timer-freq 1000000 --timeout 0".into(), None),
            Self::Vm => {
                // stress-ng divides this between the two processes.
                let papers = "--vm-bytes 64G";
                let size = match allowed(ECRTS_VM_BYTES) {
                    ECRTS_VM_BYTES => papers.into(),
                    bytes => format!("--vm-bytes {}M", (bytes / MIB).max(1)),
                };
                let arguments = format!("--vm 2 {size} --mmap 2 --page-in --timeout 0");
                (arguments, scaled(&size, papers))
            }
        }
    }
}

/// A load, sized for this machine. Its program runs until it is killed.
pub struct Stress {
    pub load: Load,
    pub preset: Option<&'static str>,
    /// `None` for the load `idle`.
    pub program: Option<PathBuf>,
    pub arguments: String,
    /// One copy of the program runs on each of these sets of CPUs.
    pub cpu_sets: Vec<Vec<usize>>,
    /// How it differs from the preset's.
    pub cautions: Vec<String>,
}

impl Stress {
    /// `limit_bytes` bounds the memory of a preset's load.
    pub fn new(
        load: Load,
        cpus: &[usize],
        preset: Option<Preset>,
        limit_bytes: u64,
    ) -> Result<Self> {
        let available = available_memory_bytes().unwrap_or(AVAILABLE_PER_GROUP);
        let count = cpus.len() as u64;
        let mut stress = Self {
            load,
            preset: preset.map(|Preset::Ecrts| "ecrts"),
            program: load.program()?,
            arguments: load.standard_arguments(count, available),
            cpu_sets: vec![cpus.into()],
            cautions: Vec::new(),
        };
        if preset == Some(Preset::Ecrts) {
            let (arguments, scaled) = load.ecrts_arguments(count, available, limit_bytes);
            let other_cpus = (cpus.len() != ECRTS_CPUS).then(|| {
                format!("the paper measures on {ECRTS_CPUS} CPUs, and this run on {count}")
            });
            stress.arguments = arguments;
            stress.cautions = other_cpus.into_iter().chain(scaled).collect();
            if load == Load::Hackbench {
                stress.cpu_sets = cpus.iter().map(|&cpu| vec![cpu]).collect();
            }
        }
        Ok(stress)
    }

    /// The command, and where it runs.
    pub fn description(&self) -> Option<String> {
        let name = self.program.as_ref()?.file_name()?.display();
        let place = match (self.cpu_sets.len(), self.cpu_sets[0].len()) {
            (1, 1) => "on CPU",
            (1, _) => "on CPUs",
            _ => "once on each of CPUs",
        };
        let cpus = cpu_list(&self.cpu_sets.concat());
        Some(format!("{name} {}, {place} {cpus}", self.arguments))
    }
}

pub fn cpu_list(cpus: &[usize]) -> String {
    let cpus: Vec<_> = cpus.iter().map(usize::to_string).collect();
    cpus.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    #[test]
    fn the_standard_loads_shrink_to_fit_a_small_machine() {
        for (load, cpus, available, part) in [
            (Load::Vm, 4, 512 * MIB, "--vm-bytes 8M"),
            (Load::Vm, 4, 1 << 40, "--vm-bytes 512M"),
            (Load::Hackbench, 8, 512 * MIB, "--groups 2 "),
            (Load::Hackbench, 8, 0, "--groups 1 "),
        ] {
            assert!(load.standard_arguments(cpus, available).contains(part));
        }
    }

    #[test]
    fn the_papers_loads_are_scaled_only_where_memory_requires() {
        for (load, available, limit, part, is_scaled) in [
            (Load::Vm, 120 * GIB, u64::MAX, "--vm-bytes 64G ", false),
            (Load::Vm, 16 * GIB, u64::MAX, "--vm-bytes 8192M ", true),
            (Load::Vm, 120 * GIB, 2 * GIB, "--vm-bytes 2048M ", true),
            (Load::Hackbench, 2 * GIB, u64::MAX, "-g 32 -f 8", false),
            (Load::Hackbench, GIB, u64::MAX, "-g 16 -f 8", true),
            (Load::Irq, 0, 0, "--timer 4 --timer-freq 1000000 ", false),
        ] {
            let (arguments, caution) = load.ecrts_arguments(4, available, limit);
            assert!(arguments.contains(part), "{arguments}");
            assert_eq!(caution.is_some(), is_scaled, "{arguments}");
        }
    }
}
