//! The facts of the machine that go into every record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rustix::thread::sched_getcpu;
use serde::Serialize;

use crate::cpuid::Cpu;
use crate::memory::meminfo_bytes;
use crate::sysfs::{field, names, numbered, read};

/// A fact that the machine does not report is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Facts {
    pub cpu: String,
    /// CPUID's vendor string, such as `GenuineIntel`.
    pub vendor: Option<String>,
    /// The logical CPUs that are online.
    pub cpus: Option<u32>,
    pub microcode: Option<String>,
    pub kernel: Option<String>,
    /// The kernel's status for each CPU vulnerability.
    pub mitigations: BTreeMap<String, String>,
    /// Where CPUs differ, all their governors, with commas between.
    pub governor: Option<String>,
    pub turbo: Option<bool>,
    pub smt: Option<bool>,
    pub virtual_machine: Option<bool>,
    pub clock_source: Option<String>,
    /// The NUMA node of the CPU on which the facts were collected.
    pub numa_node: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub epc_bytes: Option<u64>,
    /// Over the last minute.
    pub load_average: Option<f64>,
}

impl Facts {
    pub fn collect() -> Facts {
        Facts::below(Path::new("/"), &Cpu::this_one(), sched_getcpu())
    }

    fn below(root: &Path, cpu: &Cpu, current_cpu: usize) -> Facts {
        let cpuinfo = read(root.join("proc/cpuinfo")).unwrap_or_default();
        let system = root.join("sys/devices/system");
        let cpus = system.join("cpu");
        let switch = |name: &str| read(cpus.join(name)).map(|value| value != "0");
        Facts {
            cpu: field(&cpuinfo, "model name")
                .unwrap_or("unknown CPU")
                .to_owned(),
            vendor: cpu.vendor.clone(),
            cpus: Some(processors(&cpuinfo) as u32).filter(|&count| count > 0),
            microcode: field(&cpuinfo, "microcode").map(str::to_owned),
            kernel: read(root.join("proc/sys/kernel/osrelease")),
            mitigations: mitigations(&cpus.join("vulnerabilities")),
            governor: governors(&cpus),
            turbo: switch("intel_pstate/no_turbo")
                .map(|off| !off)
                .or(switch("cpufreq/boost")),
            smt: switch("smt/active"),
            virtual_machine: cpu.hypervisor,
            clock_source: read(system.join("clocksource/clocksource0/current_clocksource")),
            numa_node: node_below(root, current_cpu),
            memory_bytes: meminfo_bytes(root, "MemTotal"),
            epc_bytes: cpu.epc_bytes(),
            load_average: read(root.join("proc/loadavg"))
                .and_then(|text| text.split(' ').next()?.parse().ok()),
        }
    }
}

fn mitigations(folder: &Path) -> BTreeMap<String, String> {
    let with_state = |name: String| read(folder.join(&name)).map(|state| (name, state));
    names(folder).into_iter().filter_map(with_state).collect()
}

fn governors(cpus: &Path) -> Option<String> {
    let distinct: BTreeSet<String> = numbered(cpus, "cpu")
        .iter()
        .filter_map(|cpu| read(cpus.join(format!("cpu{cpu}/cpufreq/scaling_governor"))))
        .collect();
    (!distinct.is_empty()).then(|| Vec::from_iter(distinct).join(", "))
}

/// The NUMA node of a CPU.
pub fn numa_node(cpu: usize) -> Option<u32> {
    node_below(Path::new("/"), cpu)
}

fn node_below(root: &Path, cpu: usize) -> Option<u32> {
    let folder = root.join(format!("sys/devices/system/cpu/cpu{cpu}"));
    numbered(folder, "node").pop().map(|node| node as u32)
}

/// It ignores affinity and quotas, so that a build and a run on one machine agree.
pub fn online_cpus() -> usize {
    let usable = std::thread::available_parallelism().map_or(1, usize::from);
    processors(&read("/proc/cpuinfo").unwrap_or_default()).max(usable)
}

fn processors(cpuinfo: &str) -> usize {
    let lines = cpuinfo.lines();
    lines.filter(|line| line.starts_with("processor")).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn a_saved_machine_replays() {
        let root = tree(&[
            (
                "proc/cpuinfo",
                "processor\t: 0\nmodel name\t: Xeon\nmicrocode\t: 0xf4\n\nprocessor\t: 1",
            ),
            ("proc/meminfo", "MemTotal:    16 kB\n"),
            ("proc/loadavg", "3.50 0.1 0.1 1/99 7\n"),
            ("proc/sys/kernel/osrelease", "6.8.0\n"),
            (
                "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
                "powersave\n",
            ),
            (
                "sys/devices/system/cpu/cpu1/cpufreq/scaling_governor",
                "performance\n",
            ),
            ("sys/devices/system/cpu/cpu1/node3/x", ""),
            ("sys/devices/system/cpu/intel_pstate/no_turbo", "0\n"),
            ("sys/devices/system/cpu/smt/active", "0\n"),
            (
                "sys/devices/system/cpu/vulnerabilities/mds",
                "Not affected\n",
            ),
            (
                "sys/devices/system/clocksource/clocksource0/current_clocksource",
                "tsc\n",
            ),
        ]);
        let cpu = Cpu {
            epc_section_bytes: vec![4096, 8192],
            hypervisor: Some(false),
            vendor: Some("GenuineIntel".into()),
            ..Cpu::default()
        };
        let facts = Facts::below(root.path(), &cpu, 1);
        let expected = Facts {
            cpu: "Xeon".into(),
            vendor: Some("GenuineIntel".into()),
            cpus: Some(2),
            microcode: Some("0xf4".into()),
            kernel: Some("6.8.0".into()),
            mitigations: [("mds".into(), "Not affected".into())].into(),
            governor: Some("performance, powersave".into()),
            turbo: Some(true),
            smt: Some(false),
            virtual_machine: Some(false),
            clock_source: Some("tsc".into()),
            numa_node: Some(3),
            memory_bytes: Some(16384),
            epc_bytes: Some(12288),
            load_average: Some(3.5),
        };
        assert_eq!(facts, expected);
        let warnings = facts.warnings();
        assert_eq!(warnings.len(), 2, "{warnings:?}");
        assert!(warnings[0].contains("powersave") && warnings[1].contains("3.50"));
    }

    #[test]
    fn what_is_hidden_is_none_and_no_warning() {
        let facts = Facts::below(tree(&[]).path(), &Cpu::default(), 0);
        let known = Facts {
            cpu: "unknown CPU".into(),
            ..Facts::default()
        };
        assert_eq!(facts, known);
        assert!(facts.warnings().is_empty());
    }
}
