//! Signing with a real SDK, when `SGX_SDK` names one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sgx_bench_machine::{Limits, Sdk, signing_key};

/// An enclave without ECALLs: just the two tables that the SDK's runtime refers to.
const SOURCE: &str = "const unsigned long g_ecall_table[1], g_dyn_entry_table[1];\n";

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn link_enclave(sdk: &Sdk, folder: &Path) -> PathBuf {
    fs::write(folder.join("empty.c"), SOURCE).unwrap();
    run(Command::new("cc")
        .current_dir(folder)
        .args(["empty.c", "-o", "empty.so", "-fPIE", "-nostdlib", "-L"])
        .arg(sdk.lib_dir())
        .args(["-Wl,--whole-archive,-lsgx_trts,--no-whole-archive"])
        .args(["-Wl,--start-group,-lsgx_tstdc,-lsgx_tcrypto,-lsgx_tservice,--end-group"])
        .args(["-Wl,-Bstatic,-Bsymbolic,-pie,-eenclave_entry,--export-dynamic"])
        .args(["-Wl,--defsym,__ImageBase=0"]));
    folder.join("empty.so")
}

/// A number from the signer's own account of an image.
fn metadata(sdk: &Sdk, image: &Path, field: &str) -> u64 {
    let dump = image.with_extension("txt");
    run(Command::new(sdk.root().join("bin/x64/sgx_sign"))
        .args(["dump", "-enclave"])
        .arg(image)
        .arg("-dumpfile")
        .arg(&dump));
    let text = fs::read_to_string(dump).unwrap();
    let (_, rest) = text.split_once(&format!("{field}: 0x")).unwrap();
    u64::from_str_radix(rest.lines().next().unwrap(), 16).unwrap()
}

#[test]
fn an_image_is_signed_signed_again_and_never_left_stale() {
    let Some(root) = std::env::var_os("SGX_SDK").filter(|root| !root.is_empty()) else {
        eprintln!("skipped: SGX_SDK is not set");
        return;
    };
    let sdk = Sdk::at(Path::new(&root)).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let key = signing_key(folder).unwrap();
    let (small, large) = (folder.join("small one.so"), folder.join("large.so"));
    let limits = Limits {
        heap_bytes: 1_000_000,
        stack_bytes: 1 << 16,
        threads: 3,
    };

    sdk.sign(&link_enclave(&sdk, folder), &small, &key, limits)
        .unwrap();
    assert!(metadata(&sdk, &small, "enclave_size") < 16 << 20);
    assert_eq!(metadata(&sdk, &small, "desired_misc_select"), 0);

    sdk.sign(
        &small,
        &large,
        &key,
        Limits {
            heap_bytes: 32 << 20,
            ..limits
        },
    )
    .unwrap();
    assert_eq!(metadata(&sdk, &large, "enclave_size"), 64 << 20);

    let error = sdk
        .sign(
            &small,
            &large,
            &key,
            Limits {
                threads: 0,
                ..limits
            },
        )
        .unwrap_err();
    assert!(error.to_string().contains("TCSNum"), "{error}");
    assert!(!large.exists());
}
