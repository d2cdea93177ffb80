use anyhow::Result;
use sgx_bench_image::check_indexes;

use crate::fixture::{self, BRIDGES, COMPILED, assert_fails, objcopy};

const ECALLS: [&str; 2] = ["open", "run"];
const OCALLS: [&str; 3] = ["host_empty", "host_write", "host_inlined_away"];
const BUILDS: [&[&str]; 6] = [
    &["-O0", "-fvisibility=hidden"],
    &["-O2", "-fvisibility=hidden"],
    &["-Os", "-fvisibility=hidden"],
    &["-O2", "-fcf-protection"],
    &["-O2", "-fno-plt"],
    &["-O0", "-fno-plt"],
];

fn check(flags: &[&str]) -> Result<()> {
    check_indexes(&fixture::c(BRIDGES, flags), &ECALLS, &OCALLS)
}

#[test]
fn the_expected_numbering_passes() {
    for flags in BUILDS {
        assert_eq!(
            check(flags).map_err(|error| error.to_string()),
            Ok(()),
            "{flags:?}"
        );
    }
}

#[test]
fn shifted_ocalls_are_refused() {
    for flags in BUILDS {
        let shifted = [flags, &["-DFIRST_OCALL=7"]].concat();
        assert_fails(
            check(&shifted),
            "OCALL host_empty has index 7, not 0. The enclave's top EDL",
        );
    }
}

#[test]
fn shifted_ecalls_are_refused() {
    let result = check(&["-DECALLS={sgx_theirs},{sgx_open},{sgx_run}"]);
    assert_fails(
        result,
        "ECALL open has index 1, not 0. The enclave's top EDL",
    );
}

#[test]
fn a_missing_ecall_is_named() {
    assert_fails(
        check(&["-DECALLS={sgx_open},{sgx_theirs}"]),
        "lacks the ECALL run",
    );
}

#[test]
fn a_proxy_without_a_constant_index_is_refused() {
    let elf = fixture::c(BRIDGES, &["-O2"]);
    for name in ["host_any", "sgx_ocalloc"] {
        assert_fails(
            check_indexes(&elf, &ECALLS, &[name]),
            "cannot tell the index of the OCALL",
        );
    }
}

#[test]
fn unrelated_images_are_told_from_stripped_ones() {
    let enclave = fixture::c(BRIDGES, &["-fvisibility=hidden"]);
    assert_fails(check_indexes(&enclave, &["other"], &[]), "unrelated");
    assert_fails(
        check_indexes(&fixture::c(COMPILED, &[]), &ECALLS, &OCALLS),
        "unrelated",
    );
    assert_fails(
        check_indexes(&objcopy(&enclave, &["--strip-all"]), &ECALLS, &OCALLS),
        "stripped",
    );
}

#[test]
fn an_exported_table_does_not_hide_that_the_bridges_are_stripped() {
    let stripped = objcopy(&fixture::c(BRIDGES, &[]), &["--strip-all"]);
    assert_fails(check_indexes(&stripped, &ECALLS, &OCALLS), "stripped");
}
