//! What the built image holds.

use super::*;

#[test]
fn the_runtime_under_test_is_the_one_that_was_built() {
    if ASSETS.backend == Backend::Builtin {
        skipped("for sim-intel and hw, which need Intel's SDK; these tests ran under sim-builtin");
    }
    let info = standard().start().unwrap();
    assert_eq!(info.name, BUILT);
    assert_eq!(info.kind == RuntimeKind::Hardware, BUILT == "hw");
    assert!(
        info.settings["threads"].as_u64()
            > Some(std::thread::available_parallelism().unwrap().get() as u64)
    );
}

#[test]
fn the_image_imports_nothing_and_has_its_functions_at_their_indexes() {
    use object::{Object, ObjectSymbol};
    let image = object::File::parse(ASSETS.image).unwrap();
    let imports: Vec<_> = image
        .dynamic_symbols()
        .filter(|symbol| symbol.is_undefined() && !symbol.is_weak())
        .collect();
    assert!(imports.is_empty(), "{imports:?}");
    sgx_bench_image::check_indexes(ASSETS.image, &ECALL_NAMES, &sgx_bench_boundary::OCALL_NAMES)
        .unwrap();
}

#[test]
fn the_only_illegal_instructions_in_the_image_are_those_that_are_never_reached() {
    let list = include_str!("../../enclave/unreached.txt");
    let sites = list
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let allowed: Vec<Vec<_>> = sites
        .map(|line| line.split('|').map(str::trim).collect())
        .collect();
    assert!(
        allowed
            .iter()
            .all(|site| site.len() == 3 && !site[2].is_empty()),
        "each site needs its reason"
    );
    let mut findings = sgx_bench_image::audit(ASSETS.image).unwrap();
    assert!(
        !findings.is_empty(),
        "libcrypto has some, so the audit has missed them"
    );
    findings.retain(|finding| {
        !allowed.iter().any(|site| {
            site[0] == finding.instruction && Some(site[1]) == finding.function.as_deref()
        })
    });
    // Intel's simulation library stands in for hardware, and may use any instruction to do so.
    if ASSETS.backend == Backend::IntelSimulator {
        findings.retain(|finding| {
            finding
                .function
                .as_ref()
                .is_some_and(|name| name.contains("OPENSSL") || name.contains("ring"))
        });
    }
    assert!(
        findings.is_empty(),
        "{}",
        sgx_bench_image::audit_text(&findings)
    );
}
