//! Settings and conditions that disturb measurements, and their remedies.

use crate::facts::Facts;

/// Clock sources that a program reads without a system call or a slow device.
const FAST_CLOCKS: [&str; 3] = ["tsc", "kvm-clock", "hyperv_clocksource_tsc_page"];

/// The load for each CPU above which other work is likely to share a core with the benchmark.
const BUSY_LOAD_PER_CPU: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Disturbance {
    Governor,
    Turbo,
    Smt,
    VirtualMachine,
    Load,
    ClockSource,
}

use Disturbance::*;

impl Disturbance {
    pub const ALL: [Disturbance; 6] = [Governor, Turbo, Smt, VirtualMachine, Load, ClockSource];

    /// The others hold on most machines, so that a warning on every run would go unread.
    pub const WORTH_A_WARNING: [Disturbance; 3] = [Governor, Load, ClockSource];

    pub fn name(self) -> &'static str {
        match self {
            Governor => "governor",
            Turbo => "turbo",
            Smt => "smt",
            VirtualMachine => "virtual-machine",
            Load => "load",
            ClockSource => "clock-source",
        }
    }

    /// Whether it is present, and a description. An unknown state counts as absent.
    pub fn observe(self, facts: &Facts) -> (bool, String) {
        let switch = |state: Option<bool>, on: &str, off: &str| {
            state.map(|state| (state, if state { on } else { off }.to_owned()))
        };
        let seen = match self {
            Governor => facts.governor.as_ref().map(|governor| {
                (
                    governor != "performance",
                    format!("the CPU frequency governor is {governor}"),
                )
            }),
            Turbo => switch(
                facts.turbo,
                "on: the clock rate follows heat and load",
                "off",
            ),
            Smt => switch(facts.smt, "on: a sibling thread shares each core", "off"),
            VirtualMachine => switch(
                facts.virtual_machine,
                "yes: the hypervisor adds to interrupts and page faults",
                "no",
            ),
            Load => facts.load_average.zip(facts.cpus).map(|(load, cpus)| {
                let busy = load > BUSY_LOAD_PER_CPU * f64::from(cpus);
                let plural = if cpus == 1 { "" } else { "s" };
                (
                    busy,
                    format!("the load average is {load:.2} on {cpus} CPU{plural}"),
                )
            }),
            ClockSource => facts.clock_source.as_deref().map(|source| {
                (
                    !FAST_CLOCKS.contains(&source),
                    format!("the clock source is {source}"),
                )
            }),
        };
        seen.unwrap_or_else(|| (false, "not known".to_owned()))
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Governor => "For steady times, run `sudo cpupower frequency-set -g performance`.",
            Turbo => {
                "Write 1 to intel_pstate/no_turbo, or 0 to cpufreq/boost, in \
                 /sys/devices/system/cpu."
            }
            Smt => "Write off to /sys/devices/system/cpu/smt/control, or keep the siblings idle.",
            VirtualMachine => "Measure on bare metal, unless this is where your enclaves will run.",
            Load => "For steady times, stop other work or wait for it to end.",
            ClockSource => "It is slow to read: boot with clocksource=tsc.",
        }
    }
}

impl Facts {
    /// One line of cause and remedy for each problem that is worth fixing before a run.
    pub fn warnings(&self) -> Vec<String> {
        Disturbance::WORTH_A_WARNING
            .iter()
            .filter_map(|disturbance| {
                let (disturbs, state) = disturbance.observe(self);
                disturbs.then(|| format!("{state}. {}", disturbance.remedy()))
            })
            .collect()
    }
}
