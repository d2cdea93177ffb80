//! Turns a survey into checks, without accessing the machine.

use std::path::PathBuf;

use sgx_bench_text::units;

use super::device::{self, Access, Device};
use super::diagnosis::{Check, Diagnosis};
use super::survey::{SdkState, Survey};
use crate::cpuid::Cpu;
use crate::disturbance::Disturbance;
use crate::facts::Facts;
use crate::prerequisites::{CPU_REMEDY, TEMP_REMEDY};
use crate::psw::{self, Psw};
use crate::sdk;

/// Whether `hw` can run without a check being ok.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Weight {
    Needed,
    Advice,
}

use Weight::{Advice, Needed};

pub(crate) fn judge(survey: &Survey) -> Diagnosis {
    let Survey {
        cpu,
        device,
        sdk,
        psw,
        facts,
        builtin_obstacle,
        temp_folder,
    } = survey;
    let legacy_driver = psw.accepts_legacy_driver()
        && device
            .as_ref()
            .is_some_and(|device| device.name == device::LEGACY_NAME);
    // Without SGX1 these follow from it, and would bury the one cause.
    let given_sgx1 = if cpu.sgx1 { Needed } else { Advice };

    let mut weighed = vec![
        (Needed, sgx1(cpu)),
        (Advice, sgx2(cpu)),
        (
            if legacy_driver { Advice } else { given_sgx1 },
            launch_control(cpu, legacy_driver, psw),
        ),
        (given_sgx1, epc(cpu)),
        (Needed, device_access(device.as_ref(), psw)),
    ];
    weighed.extend(device.as_ref().map(|device| (Needed, device_mount(device))));
    weighed.extend([
        (Needed, sdk_installed(sdk)),
        (Needed, psw_installed(psw)),
        (Needed, tmpdir(temp_folder)),
    ]);
    weighed.extend(Disturbance::ALL.map(|disturbance| (Advice, undisturbed(disturbance, facts))));

    let hw_blocked_by: Vec<String> = weighed
        .iter()
        .filter(|(weight, check)| *weight == Needed && !check.ok)
        .map(|(_, check)| check.name.clone())
        .collect();
    let mut checks: Vec<Check> = weighed.into_iter().map(|(_, check)| check).collect();
    let simulators = [sim_builtin(builtin_obstacle.as_deref()), sim_intel(sdk)];
    checks.extend(simulators.map(|check| match temp_folder {
        Err(_) if check.ok => blocked_by(&check.name, "tmpdir"),
        _ => check,
    }));
    checks.push(hw(&hw_blocked_by));
    Diagnosis {
        cpuid_file: None,
        epc_bytes: cpu.epc_bytes(),
        checks,
        hw_blocked_by,
    }
}

fn pass(name: &str, detail: impl Into<String>) -> Check {
    Check {
        name: name.to_owned(),
        ok: true,
        detail: detail.into(),
        remedy: None,
    }
}

fn fail(name: &str, detail: impl Into<String>, remedy: impl Into<String>) -> Check {
    Check {
        ok: false,
        remedy: Some(remedy.into()),
        ..pass(name, detail)
    }
}

fn follows_from_sgx1(name: &str) -> Check {
    fail(
        name,
        "not available, because SGX is not available",
        "Follow the remedy for sgx1 first.",
    )
}

fn sgx1(cpu: &Cpu) -> Check {
    let name = "sgx1";
    if cpu.sgx1 {
        pass(name, "the CPU has SGX, and it is enabled")
    } else if cpu.hypervisor == Some(true) {
        fail(
            name,
            "the CPU of this virtual machine offers no SGX",
            "Use a virtual machine to which the host passes SGX and an EPC, or bare metal with SGX.",
        )
    } else if cpu.sgx {
        fail(
            name,
            "the CPU has SGX, but it is disabled",
            "Set Intel SGX to Enabled, not Software Controlled, in the firmware setup.",
        )
    } else {
        fail(
            name,
            "the CPU reports no SGX",
            "Enable Intel SGX in the firmware setup if it is offered there, or use a CPU with SGX.",
        )
    }
}

fn sgx2(cpu: &Cpu) -> Check {
    let name = "sgx2";
    match (cpu.sgx1, cpu.sgx2) {
        (false, _) => follows_from_sgx1(name),
        (true, true) => pass(name, "enclaves can add memory (EDMM) and execute RDTSC"),
        (true, false) => fail(
            name,
            "the CPU has SGX1 only: no EDMM, and no RDTSC in an enclave",
            "The suite's enclave needs neither. For EDMM in a library OS, use a CPU with SGX2.",
        ),
    }
}

fn launch_control(cpu: &Cpu, legacy_driver: bool, psw: &Psw) -> Check {
    let name = "launch-control";
    if !cpu.sgx1 {
        follows_from_sgx1(name)
    } else if cpu.launch_control {
        pass(name, "flexible: any signing key can launch an enclave")
    } else if legacy_driver {
        fail(
            name,
            "not flexible: each launch needs a token from Intel's launch enclave",
            "Install libsgx-launch, keep the aesmd service running, and leave SGX_DEBUG at 1.",
        )
    } else {
        let otherwise = if psw.accepts_legacy_driver() {
            "install Intel's out-of-tree driver (isgx), which the installed PSW still accepts"
        } else {
            "use another CPU: PSW 2.28 and later require it"
        };
        fail(
            name,
            "not flexible, but the kernel's SGX driver requires flexible launch control",
            format!(
                "Unlock SGX launch control in the firmware setup. If the CPU lacks it, {otherwise}."
            ),
        )
    }
}

fn epc(cpu: &Cpu) -> Check {
    let name = "epc";
    match cpu.epc_bytes() {
        Some(bytes) => {
            let sections = cpu.epc_section_bytes.len();
            let plural = if sections == 1 { "" } else { "s" };
            let size = units::bytes(bytes);
            pass(
                name,
                format!("{size} ({bytes} bytes) in {sections} section{plural}"),
            )
        }
        None if !cpu.sgx1 => follows_from_sgx1(name),
        None => fail(
            name,
            "no memory is reserved for enclaves",
            "Set the SGX memory size (PRMRR) in the firmware setup, or give the virtual machine \
             an EPC.",
        ),
    }
}

fn device_access(device: Option<&Device>, psw: &Psw) -> Check {
    let name = "device";
    let Some(Device {
        name: path, access, ..
    }) = device
    else {
        return fail(
            name,
            "no SGX device: /dev/sgx_enclave does not exist",
            "Enable SGX in the firmware, and boot Linux 5.11 or later with CONFIG_X86_SGX. Start \
             a container with `--device /dev/sgx_enclave`.",
        );
    };
    if *path == device::LEGACY_NAME && !psw.accepts_legacy_driver() {
        return fail(
            name,
            format!(
                "{path} belongs to Intel's out-of-tree driver, which PSW 2.28 and later refuse"
            ),
            "Remove that driver, and boot Linux 5.11 or later with CONFIG_X86_SGX, which provides \
             /dev/sgx_enclave.",
        );
    }
    match access {
        Access::Granted => pass(name, format!("{path} opens for reading and writing")),
        Access::Denied { group } => {
            let grant = match group {
                Some(group) => format!("Run `sudo usermod -aG {group} $USER` and log in again."),
                None => "Give your user read and write access to it with a udev rule.".to_owned(),
            };
            fail(
                name,
                format!("permission to open {path} is denied"),
                format!("{grant} A container needs it as a `--device`, not as a volume."),
            )
        }
        Access::Failed(error) => fail(
            name,
            format!("{path} does not open: {error}"),
            "See what the driver reports: `sudo dmesg | grep -i sgx`.",
        ),
    }
}

fn device_mount(device: &Device) -> Check {
    let (name, path) = ("device-mount", device.name);
    if device.noexec {
        fail(
            name,
            format!("{path} is on a noexec mount, so an enclave's code cannot be mapped"),
            "Run `sudo mount -o remount,exec /dev`.",
        )
    } else {
        pass(name, "allows execution")
    }
}

fn sdk_installed(state: &SdkState) -> Check {
    let name = "sdk";
    match state {
        SdkState::Found { root, version, .. } => {
            let version = version.as_deref().unwrap_or("an unknown version");
            pass(name, format!("{version} in {}", root.display()))
        }
        SdkState::Misnamed(cause) => fail(name, cause, sdk::RENAME),
        SdkState::Absent => fail(name, sdk::absence(), sdk::INSTALL),
    }
}

fn psw_installed(state: &Psw) -> Check {
    match state {
        Psw::Found { .. } => pass("psw", state.describe()),
        Psw::OnlyStub(_) | Psw::Absent => fail("psw", state.describe(), psw::INSTALL),
    }
}

fn undisturbed(disturbance: Disturbance, facts: &Facts) -> Check {
    match disturbance.observe(facts) {
        (true, state) => fail(disturbance.name(), state, disturbance.remedy()),
        (false, state) => pass(disturbance.name(), state),
    }
}

fn tmpdir(folder: &Result<PathBuf, String>) -> Check {
    match folder {
        Ok(folder) => pass(
            "tmpdir",
            format!("{} is writable and allows execution", folder.display()),
        ),
        Err(cause) => fail("tmpdir", cause, TEMP_REMEDY),
    }
}

fn blocked_by(runtime: &str, check: &str) -> Check {
    fail(
        runtime,
        format!("cannot run, because of: {check}"),
        format!("Follow the remedy for {check}."),
    )
}

fn sim_builtin(obstacle: Option<&str>) -> Check {
    let name = "sim-builtin";
    match obstacle {
        None => pass(name, "can run: `make bench-sim SGX_SIMULATOR=builtin`"),
        Some(cause) => fail(name, format!("cannot run: {cause}"), CPU_REMEDY),
    }
}

fn sim_intel(state: &SdkState) -> Check {
    let name = "sim-intel";
    match state {
        SdkState::Found {
            has_simulator: true,
            ..
        } => pass(name, "can run: `make bench-sim SGX_SIMULATOR=intel`"),
        SdkState::Found { .. } => fail(
            name,
            "cannot run: the SDK has no lib64/libsgx_urts_sim.so",
            sdk::INSTALL,
        ),
        SdkState::Misnamed(_) | SdkState::Absent => blocked_by(name, "sdk"),
    }
}

fn hw(blockers: &[String]) -> Check {
    if blockers.is_empty() {
        return pass("hw", "can run: `make bench-hw`");
    }
    fail(
        "hw",
        format!("cannot run, because of: {}", blockers.join(", ")),
        "Follow the remedy for each, or run `make bench-sim`, which needs no SGX and no SDK.",
    )
}
