//! The program that `make` runs first.

use std::process::Command;

/// The exit status and standard error.
fn preflight(variables: &[(&str, &str)]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sgx-bench-preflight"));
    for name in sgx_bench_machine::Mode::VARIABLES {
        command.env_remove(name);
    }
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
    ];
    assert_eq!(preflight(&variables), (Some(0), String::new()));
}

#[test]
fn a_wrong_variable_is_named() {
    for name in ["SGX_MODE", "SGX_SIMULATOR", "SGX_SDK", "SGX_DEBUG"] {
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
