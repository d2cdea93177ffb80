//! `--enclave`: someone else's image. With an SDK, the tests build one from the enclave crate and the
//! bridges that `sgx_edger8r` generates.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use sgx_bench_link::{Limits, sign};
use sgx_bench_machine::Sdk;
use support::{ENCLAVE, Ran, TestDir, result, skipped};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SUITE: &str = r#"from "sgx_bench.edl" import *;"#;
const OWN: &str = r#"from "own.edl" import *;"#;
const OWN_EDL: &str = "enclave {
    trusted { public void own_ecall(void); };
    untrusted { void own_ocall(void); };
};";

const MANIFEST: &str = r#"
[package]
name = "foreign"
edition = "2021"

[lib]
path = "lib.rs"
crate-type = ["staticlib"]

[dependencies]
sgx-bench-enclave = { path = 'ROOT/enclave', default-features = false, features = ["openssl"] }

[profile.release]
panic = "abort"

[workspace]
"#;

/// What `sgx_tstd` would bring.
const RUST: &str = r#"
#![no_std]
extern crate sgx_bench_enclave;
use core::alloc::{GlobalAlloc, Layout};

extern "C" {
    fn memalign(alignment: usize, size: usize) -> *mut u8;
    fn free(block: *mut u8);
    fn abort() -> !;
}

struct Heap;
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 { memalign(layout.align(), layout.size()) }
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) { free(block) }
}
#[global_allocator]
static HEAP: Heap = Heap;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { unsafe { abort() } }
"#;

/// The linker's `--wrap` puts a `__wrap_` function in the place of the suite's.
const C: &str = r#"
#include <stdlib.h>
#include <string.h>
#include "top_t.h"

void own_ecall(void) {}
void rust_eh_personality(void) { abort(); }
void _Unwind_Resume(void) { abort(); }
/* Names that Teaclave 2.0 defines too. They must neither clash nor be called. */
void pthread_once(void) { abort(); }
void syscall(void) { abort(); }
void getenv(void) { abort(); }

uint64_t __wrap_sgx_bench_version(void) { return 9999; }
#ifdef THREAD_LOCAL
__attribute__((used, retain)) __thread int unused = 1;
#endif
sgx_status_t __wrap_sgx_bench_ocall_empty(void) { return own_ocall(); }

/* Calls what OpenSSL calls when it is compiled with another distribution's defaults. */
int sgx_bench_c___snprintf_chk(char *, size_t, int, size_t, const char *, ...);
char *sgx_bench_c___strcat_chk(char *, const char *, size_t);
long sgx_bench_c___isoc23_strtol(const char *, char **, int);
uint64_t __real_sgx_bench_workloads(uint64_t, uint8_t *, size_t);
uint64_t __wrap_sgx_bench_workloads(uint64_t unused, uint8_t *names, size_t length) {
    char text[32];
    sgx_bench_c___snprintf_chk(text, sizeof text, 1, sizeof text, "%d %s %.1f %d", 12, "b", 0.5, 4);
    if (strcmp(sgx_bench_c___strcat_chk(text, "!", sizeof text), "12 b 0.5 4!") != 0
        || sgx_bench_c___isoc23_strtol(text, NULL, 10) != 12)
        abort();
    return __real_sgx_bench_workloads(unused, names, length);
}
"#;

#[track_caller]
fn succeed(command: &mut Command) {
    let ran = Ran::from(command);
    assert_eq!(ran.status, Some(0), "{}{}", ran.out, ran.err);
}

/// The enclave crate in the form that someone else links, built once.
fn archive() -> &'static Path {
    static ARCHIVE: OnceLock<PathBuf> = OnceLock::new();
    ARCHIVE.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("foreign");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("Cargo.toml"), MANIFEST.replace("ROOT", ROOT)).unwrap();
        fs::write(folder.join("lib.rs"), RUST).unwrap();
        fs::copy(format!("{ROOT}/Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        succeed(
            Command::new(env!("CARGO"))
                .args(["build", "--release", "--offline", "--target-dir", "target"])
                .env("CARGO_BUILD_BUILD_DIR", folder.join("target"))
                .current_dir(&folder),
        );
        folder.join("target/release/libforeign.a")
    })
}

struct Workshop {
    dir: TestDir,
    sdk: Sdk,
}

impl Workshop {
    fn open() -> Option<Self> {
        if ENCLAVE == "sim-builtin" {
            skipped("it needs a build for Intel's SDK: set SGX_SDK");
            return None;
        }
        Some(Self {
            dir: TestDir::new(),
            sdk: Sdk::at(Path::new(env!("SGX_BENCH_SDK"))).unwrap(),
        })
    }

    /// Makes `mine.so` and `mine.signed.so`.
    fn build(&self, imports: &[&str], flags: &[&str], hardware: bool) {
        let (dir, sdk) = (&self.dir, self.sdk.root());
        let top = format!("enclave {{ {} }};", imports.join("\n"));
        let exports = "{ global: enclave_entry; g_global_data; g_global_data_sim; local: *; };";
        let mut source = C.to_owned();
        if !imports.contains(&SUITE) {
            source = "void own_ecall(void) {}".into();
        }
        for (name, text) in [
            ("top.edl", &*top),
            ("own.edl", OWN_EDL),
            ("own.c", &source),
            ("exports", exports),
        ] {
            fs::write(dir.path(name), text).unwrap();
        }
        succeed(
            Command::new(sdk.join("bin/x64/sgx_edger8r"))
                .args(["--trusted", "top.edl", "--search-path", "."])
                .args(["--search-path", &format!("{ROOT}/enclave")])
                .current_dir(dir.path("")),
        );
        let mode = if hardware { "" } else { "_sim" };
        let options = format!(
            "-O2 -fpie -ffreestanding -fvisibility=hidden -nostdinc -nostdlib -fuse-ld=bfd -o mine.so
             -Wl,-Bstatic,-Bsymbolic,--no-undefined,-pie,-eenclave_entry,--export-dynamic,--gc-sections
             -Wl,--defsym,__ImageBase=0,--version-script=exports,--wrap=sgx_bench_workloads top_t.c own.c
             -Wl,--whole-archive -lsgx_trts{mode} -Wl,--no-whole-archive -Wl,--start-group"
        );
        succeed(
            Command::new("cc")
                .args(options.split_whitespace())
                .args([archive(), Path::new(env!("SGX_BENCH_LIBCRYPTO"))])
                .args([
                    "-lsgx_tstdc",
                    "-lsgx_tcrypto",
                    &format!("-lsgx_tservice{mode}"),
                ])
                .arg("-Wl,--end-group")
                .args(flags)
                .args([
                    "-I".into(),
                    sdk.join("include"),
                    "-I".into(),
                    sdk.join("include/tlibc"),
                ])
                .args(["-L".into(), self.sdk.lib_dir()])
                .current_dir(dir.path("")),
        );
        let limits = Limits {
            heap_bytes: 8 << 20,
            stack_bytes: 256 << 10,
            threads: 3,
        };
        let plain = fs::read(dir.path("mine.so")).unwrap();
        sign(&self.sdk, &plain, limits, &dir.path("mine.signed.so")).unwrap();
    }

    fn run(&self, filter: &str) -> Ran {
        run(&self.dir, "mine.signed.so", filter)
    }
}

fn run(dir: &TestDir, image: &str, filter: &str) -> Ran {
    dir.run(&[
        "run",
        "--quick",
        "--record",
        "record.json",
        "--enclave",
        image,
        filter,
    ])
}

fn on_hardware() -> bool {
    ENCLAVE == "hw"
}

#[test]
fn a_file_that_is_no_enclave_is_refused_with_its_cause() {
    let dir = TestDir::new();
    let program = fs::read("/bin/sh").unwrap();
    fs::write(dir.path("text.so"), "This is not an image. ".repeat(9)).unwrap();
    fs::write(dir.path("program.so"), &program).unwrap();
    fs::write(dir.path("half.so"), &program[..program.len() / 2]).unwrap();
    for (image, cause) in [
        ("absent.so", "No such file"),
        ("text.so", "ELF"),
        ("program.so", "not an SGX enclave"),
        ("half.so", "truncated"),
    ] {
        let ran = run(&dir, image, "ecall_empty");
        assert!(ran.err.contains(image), "{}", ran.err);
        ran.refuses(cause);
        dir.run(&["list", "--enclave", image]).refuses(cause);
    }
    assert!(!dir.path("record.json").exists());
}

#[test]
fn the_crate_agrees_with_generated_bridges_and_what_the_image_lacks_is_skipped() {
    let Some(shop) = Workshop::open() else { return };
    shop.build(&[SUITE, OWN], &[], on_hardware());
    let filter = "^(ecall_empty|ocall_empty|p256_sign|epc_lifecycle|epc_first_touch|spawn_posix)/\
                  |^(ecall_buffer|pipe_write)/.*/4096$";
    assert!(!shop.run(filter).exits(0).err.contains("thread-local"));

    let (record, runtime) = (shop.dir.json("record.json"), format!("{ENCLAVE}+mine"));
    let result = |id: &str| result(&record, &id.replace('@', &runtime));
    for id in [
        "ecall_empty/@",
        "ocall_empty/@",
        "ecall_buffer/in/@/4096",
        "ecall_buffer/out/@/4096",
        "pipe_write/@/4096",
        "spawn_posix/@",
        "p256_sign/openssl/@",
    ] {
        assert_eq!(result(id)["status"], "ok", "{}", result(id));
    }
    for (id, reason) in [
        ("p256_sign/ring/@", "without this workload"),
        ("epc_lifecycle/@", ""),
        ("epc_first_touch/@/16777216", "too small"),
    ] {
        assert_eq!(result(id)["status"], "skipped", "{id}");
        assert!(result(id)["reason"].as_str().unwrap().contains(reason));
    }
    let mut results = record["results"].as_array().unwrap().iter();
    assert!(results.all(|result| result["runtime"] != ENCLAVE));
}

#[test]
fn an_unsigned_a_truncated_and_an_other_mode_image_are_refused() {
    let Some(shop) = Workshop::open() else { return };
    shop.build(&[SUITE, OWN], &[], !on_hardware());
    shop.run("ecall_empty").refuses("it is linked for");
    run(&shop.dir, "mine.so", "ecall_empty").refuses("not signed");

    let image = fs::read(shop.dir.path("mine.signed.so")).unwrap();
    fs::write(shop.dir.path("half.so"), &image[..image.len() / 2]).unwrap();
    run(&shop.dir, "half.so", "ecall_empty").refuses("truncated");
}

#[test]
fn an_image_with_other_functions_at_the_indexes_is_refused() {
    let Some(shop) = Workshop::open() else { return };
    shop.build(&[OWN], &[], on_hardware());
    shop.run("ecall_empty").refuses("unrelated to sgx-bench");
    shop.build(&[OWN, SUITE], &[], on_hardware());
    shop.run("ecall_empty").refuses("has index 1, not 0");
}

#[test]
fn another_protocol_version_is_refused() {
    let Some(shop) = Workshop::open() else { return };
    shop.build(
        &[SUITE, OWN],
        &["-Wl,--wrap=sgx_bench_version"],
        on_hardware(),
    );
    shop.run("ecall_empty").refuses("speaks protocol 9999");
}

#[test]
fn an_ocall_of_the_images_own_fails_one_benchmark() {
    let Some(shop) = Workshop::open() else { return };
    shop.build(
        &[SUITE, OWN],
        &["-Wl,--wrap=sgx_bench_ocall_empty"],
        on_hardware(),
    );
    shop.run("^(ocall_empty|random_bytes)/").exits(1);

    let record = shop.dir.json("record.json");
    let failed = result(&record, &format!("ocall_empty/{ENCLAVE}+mine"));
    assert_eq!(failed["status"], "failed");
    assert!(failed["reason"].as_str().unwrap().contains("0x1001"));
    let next = result(&record, &format!("random_bytes/{ENCLAVE}+mine/32"));
    assert_eq!(next["status"], "ok");
}

#[test]
fn thread_locals_that_every_ecall_clears_get_a_warning() {
    let Some(shop) = Workshop::open() else { return };
    shop.build(&[SUITE, OWN], &["-DTHREAD_LOCAL"], on_hardware());
    let ran = shop.run("ecall_empty").exits(0);
    assert!(ran.err.contains("thread-local storage"), "{}", ran.err);
}
