//! Signing with a real SDK, when `SGX_SDK` names one.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use sgx_bench_link::{Limits, Signature, Trusted, compiler, enclave, run, sign, signing_key};
use sgx_bench_machine::environment::variable;
use sgx_bench_machine::{Mode, Sdk};

/// An enclave without ECALLs: just what the SDK's runtime and the link refer to.
const SOURCE: &str = "const unsigned long g_ecall_table[1], g_dyn_entry_table[1], sgx_bench_start;
void sgx_bench_absent(void) {}\n";

fn sdk() -> Option<Sdk> {
    let sdk = variable("SGX_SDK").map(|root| Sdk::at(Path::new(&root)).unwrap());
    if sdk.is_none() {
        // Written directly, since the test runner hides what a passing test prints.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let notice = format!("skipped {test}: SGX_SDK is not set\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    sdk
}

fn link(mode: Mode, folder: &Path) -> Vec<u8> {
    fs::write(folder.join("empty.c"), SOURCE).unwrap();
    run(compiler()
        .args(["-fPIC", "-c", "empty.c"])
        .current_dir(folder))
    .unwrap();
    let trusted = Trusted::of(&mode, || unreachable!()).unwrap();
    enclave(
        &[&folder.join("empty.o")],
        &trusted,
        &folder.join("plain.so"),
    )
    .unwrap();
    fs::read(folder.join("plain.so")).unwrap()
}

#[test]
fn an_image_is_signed_and_signed_again_only_for_other_limits() {
    let Some(sdk) = sdk() else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("signed one.so");
    let signed =
        |image: &[u8], limits| sign(&sdk, image, limits, &path).map(|()| fs::read(&path).unwrap());
    let mut limits = Limits {
        heap_bytes: 1 << 20,
        stack_bytes: 1 << 16,
        threads: 3,
    };
    let small = signed(&link(Mode::IntelSim(sdk.clone()), folder.path()), limits).unwrap();
    let signature = Signature::read(&small).unwrap();
    assert!(signature.has(limits) && signature.debug_allowed && signature.misc_select == 0);
    assert!(!signature.hardware && !signature.threads_bound && !signature.thread_locals);

    fs::remove_file(signing_key(folder.path()).unwrap()).unwrap();
    assert!(signed(&small, limits).unwrap() == small);
    limits.stack_bytes *= 2;
    assert!(
        Signature::read(&signed(&small, limits).unwrap())
            .unwrap()
            .has(limits)
    );
    limits.threads = 0;
    let error = signed(&small, limits).unwrap_err();
    assert!(error.to_string().contains("TCSNum"), "{error}");
}

#[test]
fn someone_elses_settings_are_read_as_the_signer_reports_them() {
    let Some(sdk) = sdk() else { return };
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    link(Mode::Hardware(sdk.clone()), folder);
    let config = "<EnclaveConfiguration>
        <HeapMaxSize>0x300000</HeapMaxSize><HeapInitSize>0x100000</HeapInitSize>
        <StackMaxSize>0x20000</StackMaxSize><DisableDebug>1</DisableDebug>
        <MiscSelect>1</MiscSelect><MiscMask>0xFFFFFFFE</MiscMask>
        <TCSNum>5</TCSNum><TCSMaxNum>9</TCSMaxNum><TCSMinPool>2</TCSMinPool><TCSPolicy>0</TCSPolicy>
        </EnclaveConfiguration>";
    fs::write(folder.join("config.xml"), config).unwrap();
    let line = "sign -config config.xml -enclave plain.so -out signed.so -dumpfile dump -key";
    let mut signer = Command::new(sdk.signer());
    signer
        .args(line.split(' '))
        .arg(signing_key(folder).unwrap());
    run(signer.current_dir(folder)).unwrap();

    let dump = fs::read_to_string(folder.join("dump")).unwrap();
    let hash = dump
        .split_once("enclave_hash.m:")
        .unwrap()
        .1
        .split_whitespace();
    let expected = Signature {
        mrenclave: hash.take(32).map(|byte| &byte[2..]).collect(),
        hardware: true,
        debug_allowed: false,
        heap_bytes: Some(0x10_0000),
        stack_bytes: Some(0x2_0000),
        threads: Some(5),
        threads_bound: true,
        misc_select: 1,
        thread_locals: false,
    };
    let image = fs::read(folder.join("signed.so")).unwrap();
    assert_eq!(Signature::read(&image).unwrap(), expected);
}
