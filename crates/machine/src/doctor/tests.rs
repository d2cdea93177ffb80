//! Saved machines, judged and printed.

use super::device::{Access, Device, LEGACY_NAME};
use super::{Diagnosis, Survey, judge};
use crate::check::{Check, fail};
use crate::cpuid::Cpu;
use crate::facts::Facts;
use crate::psw::Psw;

fn ready_machine() -> Survey {
    Survey {
        cpu: Cpu {
            sgx: true,
            sgx1: true,
            sgx2: true,
            launch_control: true,
            hypervisor: Some(false),
            epc_section_bytes: vec![64 << 20, 32 << 20],
            ..Cpu::default()
        },
        device: Some(Device {
            name: "/dev/sgx_enclave",
            access: Access::Granted,
            noexec: false,
        }),
        sdk: Ok("2.26 in /sdk".into()),
        sdk_has_simulator: true,
        psw: Ok(Psw {
            path: "/lib/libsgx_urts.so.2".into(),
            version: "2.26".into(),
        }),
        facts: Facts::default(),
        builtin_cpu: Ok(()),
        temp_folder: Ok("/tmp".into()),
    }
}

fn judged(change: impl FnOnce(&mut Survey)) -> Diagnosis {
    let mut survey = ready_machine();
    change(&mut survey);
    judge(survey)
}

fn device(survey: &mut Survey) -> &mut Device {
    survey.device.as_mut().unwrap()
}

fn failing(diagnosis: &Diagnosis) -> Vec<&str> {
    diagnosis
        .checks
        .iter()
        .filter(|check| !check.ok)
        .map(|check| check.name.as_str())
        .collect()
}

#[test]
fn a_ready_machine_passes_everything() {
    let diagnosis = judged(|_| ());
    assert!(diagnosis.hardware_ready() && failing(&diagnosis).is_empty());
    assert!(
        diagnosis
            .to_string()
            .contains("96 MiB (100663296 bytes) in 2 sections")
    );
}

#[test]
fn each_obstacle_blocks_hardware_with_its_own_words() {
    let denied = |group: Option<&str>| Access::Denied {
        group: group.map(str::to_owned),
    };
    let off = |sgx, hypervisor| Cpu {
        sgx,
        hypervisor: Some(hypervisor),
        ..Cpu::default()
    };
    let cases = [
        (
            judged(|it| it.cpu = off(false, false)),
            "sgx1",
            "reports no SGX",
        ),
        (
            judged(|it| it.cpu = off(true, false)),
            "sgx1",
            "it is disabled",
        ),
        (
            judged(|it| it.cpu = off(false, true)),
            "sgx1",
            "virtual machine",
        ),
        (
            judged(|it| it.cpu.launch_control = false),
            "launch-control",
            "Unlock",
        ),
        (
            judged(|it| it.cpu.epc_section_bytes.clear()),
            "epc",
            "PRMRR",
        ),
        (judged(|it| it.device = None), "device", "no SGX device"),
        (
            judged(|it| device(it).access = denied(Some("sgx"))),
            "device",
            "usermod -aG sgx",
        ),
        (
            judged(|it| device(it).access = denied(None)),
            "device",
            "udev",
        ),
        (
            judged(|it| device(it).access = Access::Failed("busy".into())),
            "device",
            "busy",
        ),
        (
            judged(|it| device(it).noexec = true),
            "device-mount",
            "remount,exec",
        ),
        (
            judged(|it| it.sdk = fail("no SDK", "Install it.")),
            "sdk",
            "Install it.",
        ),
        (
            judged(|it| it.psw = fail("no PSW", "Install libsgx-urts.")),
            "psw",
            "libsgx-urts",
        ),
    ];
    for (diagnosis, name, words) in cases {
        assert_eq!(diagnosis.hw_blocked_by, [name]);
        assert!(!diagnosis.hardware_ready() && failing(&diagnosis).contains(&"hw"));
        let text = diagnosis.require_hardware().unwrap_err().to_string();
        assert!(
            text.contains("\n\nFAIL") && text.contains(words),
            "{words} is not in {text}"
        );
        assert!(
            diagnosis
                .checks
                .iter()
                .all(|check| check.ok == check.remedy.is_none())
        );
    }
}

#[test]
fn advice_does_not_block() {
    let diagnosis = judged(|it| {
        it.cpu.sgx2 = false;
        it.cpu.launch_control = false;
        device(it).name = LEGACY_NAME;
        it.facts = Facts {
            governor: Some("powersave".into()),
            turbo: Some(true),
            smt: Some(true),
            virtual_machine: Some(true),
            cpus: Some(4),
            load_average: Some(3.0),
            clock_source: Some("hpet".into()),
            ..Facts::default()
        };
    });
    assert!(diagnosis.hardware_ready() && !diagnosis.to_string().contains("FAIL"));
    assert_eq!(
        failing(&diagnosis).join(" "),
        "sgx2 launch-control governor turbo smt virtual-machine load clock-source"
    );
}

#[test]
fn the_out_of_tree_driver_counts_only_before_psw_2_28() {
    for (version, accepted) in [
        ("2.9.101.2", true),
        ("2.27.100.1", true),
        ("2.28", false),
        ("2.28.100.1", false),
        ("3.0.0.0", false),
    ] {
        let machine = |name| {
            judged(|it| {
                it.cpu.launch_control = false;
                device(it).name = name;
                it.psw = Ok(Psw {
                    path: "/lib/libsgx_urts.so.2".into(),
                    version: version.into(),
                });
            })
        };
        let blockers: &[&str] = if accepted {
            &[]
        } else {
            &["launch-control", "device"]
        };
        assert_eq!(machine(LEGACY_NAME).hw_blocked_by, blockers, "{version}");
        let recommended = machine("/dev/sgx_enclave").to_string().contains("isgx");
        assert_eq!(recommended, accepted, "{version}");
    }
}

#[test]
fn a_runtime_is_not_promised_without_its_prerequisites() {
    let no_rdrand = judged(|it| it.builtin_cpu = fail("lacks RDRAND", "Use another."));
    assert_eq!(failing(&no_rdrand), ["sim-builtin"]);
    let noexec = judged(|it| it.temp_folder = fail("it is mounted noexec", "Set TMPDIR."));
    assert_eq!(
        failing(&noexec),
        ["tmpdir", "sim-builtin", "sim-intel", "hw"]
    );
}

#[test]
fn intels_simulator_needs_only_the_sdk() {
    assert_eq!(
        failing(&judged(|it| it.sdk = fail("no SDK", "Install it."))),
        ["sdk", "sim-intel", "hw"]
    );
    assert_eq!(
        failing(&judged(|it| it.psw = fail("no PSW", "Install libsgx-urts."))),
        ["psw", "hw"]
    );
}

#[test]
fn text_fits_the_terminal_and_shows_added_checks() {
    let mut diagnosis = judged(|it| {
        it.device = None;
        it.psw = fail("/längé".repeat(40), "Install it.");
    });
    diagnosis.cpuid_file = Some("x".repeat(150));
    diagnosis.checks.push(Check {
        name: "iwasm".into(),
        ok: false,
        detail: "not installed".into(),
        remedy: Some("Install it.".into()),
    });
    let text = diagnosis.to_string();
    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    let last_row = "note  iwasm            not installed\n                       -> Install it.\n";
    assert!(text.ends_with(last_row), "{text}");
}

#[test]
fn json_has_null_for_what_is_absent() {
    let json = serde_json::to_value(judged(|it| it.cpu.epc_section_bytes.clear())).unwrap();
    assert_eq!(json.get("epc_bytes"), Some(&serde_json::Value::Null));
    assert_eq!(json["hw_blocked_by"], serde_json::json!(["epc"]));
    let first = serde_json::json!({
        "name": "sgx1", "ok": true, "detail": "the CPU has SGX, and it is enabled", "remedy": null
    });
    assert_eq!(json["checks"][0], first);
}
