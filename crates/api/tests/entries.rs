//! What the attribute and the header's macros put into an entry, and what they refuse.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const API: &str = env!("CARGO_MANIFEST_DIR");

/// The version, bytes, batch, check and number of sizes; the first two sizes; the input and output.
const FIELDS: [usize; 9] = [0, 1, 2, 3, 4, 5, 6, 43, 44];
const SIZE: u64 = u64::MAX;
const NOT_GIVEN: u64 = u64::MAX - 1;
const EVERY_OPTION: [u64; 9] = [2, SIZE, 3, 1, 2, 64, 4096, 0, SIZE];

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(folder.join("src")).unwrap();
    folder
}

/// The fields of each entry, from a program that writes its entries to standard output.
fn entries(program: &mut Command) -> Vec<[u64; 9]> {
    let output = program.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    let word = |entry: &[u8], index: usize| {
        u64::from_le_bytes(entry[8 * index..][..8].try_into().unwrap())
    };
    let entries = output.stdout.chunks(360);
    entries
        .map(|entry| FIELDS.map(|index| word(entry, index)))
        .collect()
}

fn cargo(name: &str, source: &str) -> Command {
    let folder = folder(name);
    let manifest = format!(
        "[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n\
         [dependencies]\nsgx-bench-api.path = {API:?}"
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/main.rs"), source).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder);
    cargo.env("CARGO_TARGET_DIR", self::folder("api-target"));
    cargo.args(["run", "--offline", "--quiet", "--message-format=short"]);
    cargo
}

#[test]
fn the_header_gives_the_same_entries_in_c_and_cpp_without_a_warning() {
    let source = r#"
        #include <stdio.h>
        #include <stdlib.h>
        #include "sgx_bench.h"
        static void *sized(uint64_t size) { return malloc(size); }
        static uint64_t step(void *state) { return state != 0; }
        SGX_BENCH(plain, 0, step);
        SGX_BENCH_WITH(silent, .step = step);
        SGX_BENCH_WITH(every, .output = SGX_BENCH_SIZE, .setup_sized = sized, .step = step,
                       .teardown = free, SGX_BENCH_SIZES(64, 4096), .bytes = SGX_BENCH_SIZE,
                       .input = 0, .check = 1, .batch = 3,);
        #define SHOW(name) fwrite(&sgx_bench_entry_##name, sizeof(struct sgx_bench_entry), 1, stdout)
        int main(void) { SHOW(plain); SHOW(silent); SHOW(every); }
    "#;
    let folder = folder("header");
    fs::write(folder.join("entries.c"), source).unwrap();
    for compiler in [
        "cc -std=c99",
        "c++ -xc++ -std=c++14",
        "c++ -xc++ -std=c++20",
    ] {
        let script = format!(
            "{compiler} -Wall -Wextra -Wpedantic -Werror -I \"$0/include\" entries.c && ./a.out"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, API]).current_dir(&folder);
        let silent = [2, 0, 0, 0, 0, 0, 0, NOT_GIVEN, NOT_GIVEN];
        assert_eq!(entries(&mut shell), [silent, silent, EVERY_OPTION]);
    }
}

#[test]
fn the_attribute_gives_the_layout_of_the_header() {
    let source = r#"#[sgx_bench_api::bench] fn silent() -> impl FnMut() { || () }
        #[sgx_bench_api::bench(sizes = [64, 4096], bytes = size, input = 0, output = size, batch = 3, check)]
        fn every(size: usize) -> impl FnMut() -> usize { move || size }
        unsafe extern "C" {
            #[link_name = "sgx_bench_entry_silent.layout.1"] safe static SILENT: [u8; 360];
            #[link_name = "sgx_bench_entry_every.layout.2"] safe static EVERY: [u8; 360];
        }
        fn main() { std::io::Write::write_all(&mut std::io::stdout(), &[SILENT, EVERY].concat()).unwrap() }
    "#;
    let silent = [2, 0, 1, 0, 0, 0, 0, NOT_GIVEN, NOT_GIVEN];
    assert_eq!(
        entries(&mut cargo("layout", source)),
        [silent, EVERY_OPTION]
    );
}

#[test]
fn a_misused_attribute_does_not_compile_and_says_why() {
    let plain = "fn f() -> impl FnMut() { || () }";
    let sized = "fn f(_: usize) -> impl FnMut() { || () }";
    let misuses = [
        ("size = 1", plain, "the options are"),
        ("input", plain, "the options are"),
        ("check = true", plain, "the options are"),
        ("input = 1, input = 2", plain, "given twice"),
        ("output = size", plain, "`size` needs `sizes"),
        ("input = \"4 KiB\"", plain, "mismatched types"),
        ("sizes = [1]", plain, "takes the size"),
        ("", sized, "needs `sizes"),
        ("sizes = []", sized, "from 1 to 32 sizes"),
        ("batch = 0", plain, "at least 1"),
        ("", "fn f<T>() {}", "cannot be generic"),
        ("", "struct S;", "belongs on a function"),
    ];
    let mut source = String::new();
    for (index, (options, item, _)) in misuses.iter().enumerate() {
        source += &format!("mod m{index} {{ #[sgx_bench_api::bench({options})] {item} }}\n");
    }
    let output = cargo("misuse", &(source + "fn main() {}")).output();
    let errors = String::from_utf8(output.unwrap().stderr).unwrap();
    for (index, (options, _, cause)) in misuses.iter().enumerate() {
        let place = format!("src/main.rs:{}:", index + 1);
        let says_why = |line: &str| line.starts_with(&place) && line.contains(cause);
        assert!(errors.lines().any(says_why), "{options}: {errors}");
    }
}
