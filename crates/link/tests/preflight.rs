//! The program that `make` runs first.

use std::process::Command;

/// The exit status and standard error.
fn preflight(variables: &[(&str, &str)]) -> (Option<i32>, String) {
    preflight_under(&[], variables)
}

/// Like [`preflight`], as the last argument of a wrapper command.
fn preflight_under(wrapper: &[&str], variables: &[(&str, &str)]) -> (Option<i32>, String) {
    let mut command = Command::new("env");
    command
        .args(wrapper)
        .arg(env!("CARGO_BIN_EXE_sgx-bench-preflight"));
    for name in sgx_bench_machine::Mode::VARIABLES {
        command.env_remove(name);
    }
    command.env_remove("OPENSSL_NO_VENDOR");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    assert!(output.stdout.is_empty());
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn simulation_passes_silently_and_empty_is_unset() {
    let variables = [
        ("SGX_SIMULATOR", "builtin"),
        ("SGX_MODE", ""),
        ("SGX_SDK", ""),
        ("SGX_DEBUG", ""),
        ("TMPDIR", ""),
        ("OPENSSL_NO_VENDOR", "0"),
    ];
    assert_eq!(preflight(&variables), (Some(0), String::new()));
}

#[test]
fn a_wrong_variable_is_named() {
    for name in [
        "SGX_MODE",
        "SGX_SIMULATOR",
        "SGX_SDK",
        "SGX_DEBUG",
        "TMPDIR",
    ] {
        let (status, message) = preflight(&[(name, "/nonsense")]);
        assert_eq!(status, Some(2));
        assert!(
            message.contains(name) && message.contains("/nonsense"),
            "{message}"
        );
    }
}

#[test]
fn hardware_without_an_sdk_lists_the_other_causes_too() {
    let (status, message) = preflight(&[("SGX_MODE", "hw"), ("SGX_SDK", "/nonsense")]);
    assert_eq!(status, Some(2));
    assert!(
        message.contains("FAIL  sdk ") && message.contains("make bench-sim"),
        "{message}"
    );
    let diagnosis = sgx_bench_machine::doctor::examine(None).unwrap();
    for check in diagnosis
        .checks
        .iter()
        .filter(|check| ["sgx1", "device"].contains(&&*check.name))
    {
        assert_eq!(
            message.contains(&format!("FAIL  {}  ", check.name)),
            !check.ok,
            "{message}"
        );
    }
}

const BUILTIN: (&str, &str) = ("SGX_SIMULATOR", "builtin");

fn works(command: &[&str]) -> bool {
    let output = Command::new("env").args(command).output();
    output.is_ok_and(|output| output.status.success())
}

#[test]
fn the_systems_openssl_is_refused_before_the_build() {
    for value in ["1", ""] {
        let (status, message) = preflight(&[BUILTIN, ("OPENSSL_NO_VENDOR", value)]);
        assert_eq!(status, Some(2));
        assert!(message.contains("Unset OPENSSL_NO_VENDOR"), "{message}");
    }
}

#[test]
fn sim_builtin_needs_xsave_and_rdrand_but_not_avx() {
    if !works(&["qemu-x86_64", "--version"]) {
        assert!(std::env::var_os("CI").is_none(), "CI needs qemu-user");
        eprintln!("skipped: qemu-x86_64 is not installed");
        return;
    }
    for (model, status, cause) in [
        ("Denverton", 0, ""),
        ("Denverton,-rdrand", 2, "lacks RDRAND."),
        ("Nehalem", 2, "lacks XSAVE and RDRAND."),
    ] {
        let (found, message) = preflight_under(&["qemu-x86_64", "-cpu", model], &[BUILTIN]);
        assert!(
            found == Some(status) && message.contains(cause),
            "{model}: {message}"
        );
    }
}

#[test]
fn a_noexec_tmpdir_is_refused() {
    let unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"];
    if !works(&[&unshare[..], &["true"]].concat()) {
        eprintln!("skipped: this user cannot create a mount namespace");
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let script = r#"mount -t tmpfs -o noexec none "$TMPDIR" && exec "$0""#;
    let (status, message) = preflight_under(
        &[&unshare[..], &[script]].concat(),
        &[BUILTIN, ("TMPDIR", folder.path().to_str().unwrap())],
    );
    assert_eq!(status, Some(2));
    assert!(message.contains("noexec. Set TMPDIR"), "{message}");
}
