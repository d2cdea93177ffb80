//! Settings and conditions that disturb measurements, and their remedies.

use crate::check::{Verdict, fail};
use crate::facts::Facts;

/// Clock sources that a program reads without a system call or a slow device.
const FAST_CLOCKS: [&str; 3] = ["tsc", "kvm-clock", "hyperv_clocksource_tsc_page"];

/// The load for each CPU above which other work is likely to share a core with the benchmark.
const BUSY_LOAD_PER_CPU: f64 = 0.5;

/// The others hold on most machines, so that a warning on every run would go unread.
const WORTH_A_WARNING: [&str; 3] = ["governor", "load", "clock-source"];

impl Facts {
    /// One line of cause and remedy for each problem that is worth fixing before a run.
    pub fn warnings(&self) -> Vec<String> {
        let all = self.disturbances().into_iter();
        all.filter(|(name, _)| WORTH_A_WARNING.contains(name))
            .filter_map(|(_, verdict)| Some(verdict.err()?.to_string()))
            .collect()
    }

    /// Each possible disturbance by name. An unknown state counts as absent.
    pub(crate) fn disturbances(&self) -> [(&'static str, Verdict); 6] {
        let load = self.load_average.zip(self.cpus);
        [
            ("governor", self.governor.as_deref().map(governor)),
            ("turbo", self.turbo.map(turbo)),
            ("smt", self.smt.map(smt)),
            ("virtual-machine", self.virtual_machine.map(hypervisor)),
            ("load", load.map(other_work)),
            ("clock-source", self.clock_source.as_deref().map(clock)),
        ]
        .map(|(name, verdict)| (name, verdict.unwrap_or(Ok("not known".into()))))
    }
}

fn fine_if(is_fine: bool, state: String, remedy: &str) -> Verdict {
    if is_fine {
        Ok(state)
    } else {
        fail(state, remedy)
    }
}

fn governor(name: &str) -> Verdict {
    let state = format!("the CPU frequency governor is {name}");
    let remedy = "For steady times, run `sudo cpupower frequency-set -g performance`.";
    fine_if(name == "performance", state, remedy)
}

fn turbo(is_on: bool) -> Verdict {
    let remedy =
        "Write 1 to intel_pstate/no_turbo, or 0 to cpufreq/boost, in /sys/devices/system/cpu.";
    match is_on {
        true => fail("on: the clock rate follows heat and load", remedy),
        false => Ok("off".into()),
    }
}

fn smt(is_on: bool) -> Verdict {
    let remedy = "Write off to /sys/devices/system/cpu/smt/control, or keep the siblings idle.";
    match is_on {
        true => fail("on: a sibling thread shares each core", remedy),
        false => Ok("off".into()),
    }
}

fn hypervisor(is_present: bool) -> Verdict {
    let cause = "yes: the hypervisor adds to interrupts and page faults";
    let remedy = "Measure on bare metal, unless this is where your enclaves will run.";
    match is_present {
        true => fail(cause, remedy),
        false => Ok("no".into()),
    }
}

fn other_work((load, cpus): (f64, u32)) -> Verdict {
    let plural = if cpus == 1 { "" } else { "s" };
    let state = format!("the load average is {load:.2} on {cpus} CPU{plural}");
    let remedy = "For steady times, stop other work or wait for it to end.";
    fine_if(load <= BUSY_LOAD_PER_CPU * f64::from(cpus), state, remedy)
}

fn clock(source: &str) -> Verdict {
    let state = format!("the clock source is {source}");
    let remedy = "It is slow to read: boot with clocksource=tsc.";
    fine_if(FAST_CLOCKS.contains(&source), state, remedy)
}
