//! Libraries that cannot be measured.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::{Signal, kill};
use sgx_bench_process::child::Owned;

use crate::common::{library, measure, run};
use crate::support::{Ran, TestDir, eventually};

fn benchmark(name: &str, before: &str, body: &str) -> String {
    format!(
        "#include \"sgx_bench.h\"\n{before}\nstatic uint64_t step(void *state) {{ {body} }}\n\
         SGX_BENCH({name}, 0, step);\n"
    )
}

#[track_caller]
fn refused(dir: &TestDir, arguments: &[&str], words: &[&str]) {
    let message = run(dir, arguments).exits(2).err;
    assert!(
        words.iter().all(|word| message.contains(word)),
        "{words:?} are not all in: {message}"
    );
}

#[test]
fn a_library_that_an_enclave_cannot_load_is_refused_with_the_remedy() {
    let dir = TestDir::new();
    let plain = benchmark("a", "", "return 0;");
    let with = |fields: &str| format!("{plain}SGX_BENCH_WITH(b, {fields});");
    for (flags, sources, words) in [
        (
            "-fPIC",
            vec!["int unrelated;".into()],
            &["no benchmark", "SGX_BENCH"][..],
        ),
        (
            "-fPIC -flto",
            vec![plain.clone()],
            &["no benchmark", "-flto"],
        ),
        (
            "-fno-pic",
            vec![benchmark("a", "int x;", "return (uint64_t)&x;")],
            &["part0.o", "position-independent", "-fPIC"],
        ),
        (
            "-m32 -ffreestanding",
            vec![plain.clone()],
            &["part0.o", "x86-64"],
        ),
        (
            "-fPIC",
            vec![plain.clone(), plain.clone()],
            &["`a` is used twice", "part0.o", "part1.o"],
        ),
        (
            "-fPIC",
            vec![benchmark("ecall_empty", "", "return 0;")],
            &["`ecall_empty` is used twice"],
        ),
        (
            "-fPIC",
            vec![benchmark("a", "int deflate(void);", "return deflate();")],
            &["`deflate`", "--library"],
        ),
        ("-fPIC", vec![with(".batch = 2")], &["`b`", "no step"]),
        (
            "-fPIC",
            vec![with(".step = step, SGX_BENCH_SIZES(1)")],
            &["`b`", "setup_sized"],
        ),
        (
            "-fPIC",
            vec![plain.clone() + "struct sgx_bench_entry sgx_bench_entry_b = {3};"],
            &["another version"],
        ),
    ] {
        let sources: Vec<&str> = sources.iter().map(String::as_str).collect();
        library(&dir, "lib.a", flags, &sources);
        refused(&dir, &["run", "--library", "lib.a"], words);
    }
}

#[test]
fn a_file_that_is_no_library_and_wrong_options_are_refused() {
    let dir = TestDir::new();
    library(&dir, "lib.a", "-fPIC", &[&benchmark("a", "", "return 0;")]);
    let whole = fs::read(dir.path("lib.a")).unwrap();
    fs::write(dir.path("cut.a"), &whole[..whole.len() - 100]).unwrap();
    fs::write(dir.path("empty.a"), "").unwrap();
    for (file, cause) in [
        ("absent.a", "No such file"),
        (".", "not a regular file"),
        ("empty.a", "not a static library"),
        ("part0.c", "not a static library"),
        ("part0.o", "ar rcs"),
        ("cut.a", "cut short"),
    ] {
        refused(&dir, &["run", "--library", file], &[file, cause]);
    }
    for (options, cause) in [
        (["--heap", "1"], "at least 64 KiB"),
        (["--heap", "900TiB"], "free memory"),
        (["--stack", "2GiB"], "at most 1 GiB"),
        (["--batch", "0"], "not in 1.."),
        (["--enclave", "x.so"], "cannot be used with"),
        (["--example", "x"], "--crate"),
        (["--save-image", "lib.a"], "overwrite"),
    ] {
        refused(
            &dir,
            &[&["run", "--library", "lib.a"][..], &options].concat(),
            &[cause],
        );
    }
    refused(&dir, &["run", "--heap", "1MiB"], &["--crate"]);
    Ran::from(dir.command(&["run", "--library", "lib.a"]).env("PATH", ""))
        .refuses("Install gcc and binutils");
}

#[test]
fn a_cpuid_that_cannot_be_rewritten_is_named() {
    let dir = TestDir::new();
    let cramped = "__asm__(\".text; .type cramped, @function; cramped: cpuid; ret; .size cramped, 3\");\n\
                   void cramped(void); volatile int never;";
    let sources = [
        &benchmark("a", cramped, "if (never) cramped(); return helper();"),
        "int helper(void) { return 1; }",
    ];
    library(
        &dir,
        "lib.a",
        "-fPIC -Wno-error=implicit-function-declaration",
        &sources[..1],
    );
    library(&dir, "more.a", "-fPIC", &sources[1..]);
    let (ran, _) = measure(
        &dir,
        &["--library", "lib.a", "--library", "more.a", "^a/"],
        0,
    );
    assert!(
        ran.err
            .contains("`cramped` has a CPUID instruction that cannot be rewritten"),
        "{}",
        ran.err
    );
}

#[test]
fn what_an_ordinary_program_may_use_is_not_refused() {
    let dir = TestDir::new();
    let ifunc = "static int one(void) { return 1; } static void *pick(void) { return one; }\n\
                 int chosen(void) __attribute__((ifunc(\"pick\"))); __thread int count; int main() {}";
    for flags in [
        "-fPIE",
        "-fPIC -ftls-model=initial-exec",
        "-fPIC -mtls-dialect=gnu2",
    ] {
        library(
            &dir,
            "lib.a",
            flags,
            &[&benchmark("a", ifunc, "return chosen() + count++;")],
        );
        measure(&dir, &["--library", "lib.a", "^a/"], 0);
    }
}

#[test]
fn an_interruption_does_not_wait_for_the_linker() {
    let dir = TestDir::new();
    library(&dir, "lib.a", "-fPIC", &[&benchmark("a", "", "return 0;")]);
    let real = which::which("cc").unwrap();
    for (step, signal) in [("driver.c", Signal::SIGINT), ("guest.ld", Signal::SIGTERM)] {
        let script = format!(
            "#!/bin/sh\ncase \"$*\" in *{step}*) touch linking; sleep 9999;; esac\nexec {} \"$@\"\n",
            real.display()
        );
        fs::write(dir.path("cc"), script).unwrap();
        fs::set_permissions(dir.path("cc"), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!(
            "{}:{}",
            dir.path("").display(),
            std::env::var("PATH").unwrap()
        );
        let mut run = Owned::spawn(
            dir.command(&["run", "--library", "lib.a"])
                .env("PATH", path),
        )
        .unwrap();
        eventually("the link began", || {
            fs::remove_file(dir.path("linking")).is_ok()
        });
        kill(run.id(), signal).unwrap();
        eventually("everything ended", || dir.processes().is_empty());
        assert_eq!(run.end().unwrap().code(), Some(130));
    }
}
