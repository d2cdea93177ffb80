//! Turns a survey into checks, without accessing the machine.

use sgx_bench_text::units;

use super::device::{Access, Device, LEGACY_NAME};
use super::{Diagnosis, Survey};
use crate::check::{Check, Verdict, fail};
use crate::cpuid::Cpu;
use crate::sdk;

pub(super) fn judge(survey: Survey) -> Diagnosis {
    let (cpu, device, psw) = (&survey.cpu, survey.device.as_ref(), survey.psw.clone());
    let old_psw = psw.as_ref().is_ok_and(|psw| psw.accepts_legacy_driver());
    let old_driver = old_psw && device.is_some_and(|device| device.name == LEGACY_NAME);
    let psw = psw.map(|psw| format!("{} in {}", psw.version, psw.path.display()));

    let (mut checks, mut hw_blocked_by) = (Vec::new(), Vec::new());
    let mut add = |name: &str, hw_needs_it: bool, verdict: Verdict| {
        if hw_needs_it && verdict.is_err() {
            hw_blocked_by.push(name.to_owned());
        }
        checks.push(Check::new(name, verdict));
    };
    // Without SGX1 the next three follow from it, and would bury the one cause.
    let given_sgx1 = |verdict| match cpu.sgx1 {
        true => verdict,
        false => fail(
            "not available, because SGX is not available",
            "Follow the remedy for sgx1 first.",
        ),
    };
    add("sgx1", true, sgx1(cpu));
    add("sgx2", false, given_sgx1(sgx2(cpu)));
    let launch = given_sgx1(launch_control(cpu, old_driver, old_psw));
    add("launch-control", cpu.sgx1 && !old_driver, launch);
    add("epc", cpu.sgx1, given_sgx1(epc(cpu)));
    add("device", true, device_access(device, old_psw));
    if let Some(device) = device {
        add("device-mount", true, device_mount(device));
    }
    add("sdk", true, survey.sdk.clone());
    add("psw", true, psw);
    add("tmpdir", true, survey.temp_folder.clone());
    for (name, verdict) in survey.facts.disturbances() {
        add(name, false, verdict);
    }
    add("sim-builtin", false, sim_builtin(&survey));
    add("sim-intel", false, sim_intel(&survey));
    checks.push(Check::new("hw", hw(&hw_blocked_by)));
    Diagnosis {
        cpuid_file: None,
        epc_bytes: cpu.epc_bytes(),
        checks,
        hw_blocked_by,
    }
}

fn sgx1(cpu: &Cpu) -> Verdict {
    if cpu.sgx1 {
        Ok("the CPU has SGX, and it is enabled".into())
    } else if cpu.hypervisor == Some(true) {
        fail(
            "the CPU of this virtual machine offers no SGX",
            "Use a virtual machine to which the host passes SGX and an EPC, or bare metal with SGX.",
        )
    } else if cpu.sgx {
        fail(
            "the CPU has SGX, but it is disabled",
            "Set Intel SGX to Enabled, not Software Controlled, in the firmware setup.",
        )
    } else {
        fail(
            "the CPU reports no SGX",
            "Enable Intel SGX in the firmware setup if it is offered there, or use a CPU with SGX.",
        )
    }
}

fn sgx2(cpu: &Cpu) -> Verdict {
    match cpu.sgx2 {
        true => Ok("enclaves can add memory (EDMM) and execute RDTSC".into()),
        false => fail(
            "the CPU has SGX1 only: no EDMM, and no RDTSC in an enclave",
            "The suite's enclave needs neither. For EDMM in a library OS, use a CPU with SGX2.",
        ),
    }
}

fn launch_control(cpu: &Cpu, old_driver: bool, old_psw: bool) -> Verdict {
    let otherwise = match old_psw {
        true => "install Intel's out-of-tree driver (isgx), which the installed PSW still accepts",
        false => "use another CPU: PSW 2.28 and later require it",
    };
    if cpu.launch_control {
        Ok("flexible: any signing key can launch an enclave".into())
    } else if old_driver {
        fail(
            "not flexible: each launch needs a token from Intel's launch enclave",
            "Install libsgx-launch, keep the aesmd service running, and leave SGX_DEBUG at 1.",
        )
    } else {
        fail(
            "not flexible, but the kernel's SGX driver requires flexible launch control",
            format!(
                "Unlock SGX launch control in the firmware setup. If the CPU lacks it, {otherwise}."
            ),
        )
    }
}

fn epc(cpu: &Cpu) -> Verdict {
    let Some(bytes) = cpu.epc_bytes() else {
        return fail(
            "no memory is reserved for enclaves",
            "Set the SGX memory size (PRMRR) in the firmware setup, or give the virtual machine an EPC.",
        );
    };
    let (size, count) = (units::bytes(bytes), cpu.epc_section_bytes.len());
    let plural = if count == 1 { "" } else { "s" };
    Ok(format!("{size} ({bytes} bytes) in {count} section{plural}"))
}

fn device_access(device: Option<&Device>, old_psw: bool) -> Verdict {
    let Some(Device { name, access, .. }) = device else {
        return fail(
            "no SGX device: /dev/sgx_enclave does not exist",
            "Enable SGX in the firmware, and boot Linux 5.11 or later with CONFIG_X86_SGX. Start \
             a container with `--device /dev/sgx_enclave`.",
        );
    };
    match access {
        _ if *name == LEGACY_NAME && !old_psw => fail(
            format!(
                "{name} belongs to Intel's out-of-tree driver, which PSW 2.28 and later refuse"
            ),
            "Remove that driver, and boot Linux 5.11 or later with CONFIG_X86_SGX, which provides \
             /dev/sgx_enclave.",
        ),
        Access::Granted => Ok(format!("{name} opens for reading and writing")),
        Access::Denied { group } => {
            let grant = match group {
                Some(group) => format!("Run `sudo usermod -aG {group} $USER` and log in again."),
                None => "Give your user read and write access to it with a udev rule.".to_owned(),
            };
            let remedy = format!("{grant} A container needs it as a `--device`, not as a volume.");
            fail(format!("permission to open {name} is denied"), remedy)
        }
        Access::Failed(error) => fail(
            format!("{name} does not open: {error}"),
            "See what the driver reports: `sudo dmesg | grep -i sgx`.",
        ),
    }
}

fn device_mount(Device { name, noexec, .. }: &Device) -> Verdict {
    let cause = format!("{name} is on a noexec mount, so an enclave's code cannot be mapped");
    match noexec {
        true => fail(cause, "Run `sudo mount -o remount,exec /dev`."),
        false => Ok("allows execution".into()),
    }
}

/// Refers to an earlier check that failed.
fn depends_on(name: &str, verdict: &Verdict) -> Verdict {
    let remedy = format!("Follow the remedy for {name}.");
    verdict
        .clone()
        .or(fail(format!("cannot run, because of: {name}"), remedy))
}

fn sim_builtin(survey: &Survey) -> Verdict {
    survey.builtin_cpu.clone()?;
    depends_on("tmpdir", &survey.temp_folder)?;
    Ok("can run: `make bench-sim SGX_SIMULATOR=builtin`".into())
}

fn sim_intel(survey: &Survey) -> Verdict {
    depends_on("sdk", &survey.sdk)?;
    if !survey.sdk_has_simulator {
        return fail("the SDK has no lib64/libsgx_urts_sim.so", sdk::INSTALL);
    }
    depends_on("tmpdir", &survey.temp_folder)?;
    Ok("can run: `make bench-sim SGX_SIMULATOR=intel`".into())
}

fn hw(blockers: &[String]) -> Verdict {
    match blockers {
        [] => Ok("can run: `make bench-hw`".into()),
        _ => fail(
            format!("cannot run, because of: {}", blockers.join(", ")),
            "Follow the remedy for each, or run `make bench-sim`, which needs no SGX and no SDK.",
        ),
    }
}
