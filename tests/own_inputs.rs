//! Libraries and crates that cannot be measured, and `init`.

mod own;
mod support;

use std::fs;

use own::{library, package, run};
use support::{Ran, TestDir};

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
    let counter = benchmark("a", "__thread int count;", "return count++;");
    let ifunc = "static int one(void) { return 1; } static void *pick(void) { return one; }\n\
                 int chosen(void) __attribute__((ifunc(\"pick\")));";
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
            &["`step`", "position-independent", "-fPIC"],
        ),
        (
            "-m32 -ffreestanding",
            vec![plain.clone()],
            &["part0.o", "x86-64"],
        ),
        (
            "-fPIC",
            vec![benchmark("a", ifunc, "return chosen();")],
            &["`chosen`", "IFUNC"],
        ),
        (
            "-fPIC -ftls-model=initial-exec",
            vec![counter.clone()],
            &["`count`", "initial-exec"],
        ),
        ("-fPIE", vec![counter.clone()], &["`count`", "-fPIC"]),
        (
            "-fPIC -mtls-dialect=gnu2",
            vec![counter],
            &["`count`", "-mtls-dialect=gnu"],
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
            vec![plain.clone() + "struct sgx_bench_entry sgx_bench_entry_b = {2};"],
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
        (["--crate", "."], "cannot be used with"),
        (["--enclave", "x.so"], "cannot be used with"),
        (["--example", "x"], "cannot be used with"),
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
    let (ran, _) = own::measure(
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
fn a_crate_that_cannot_be_measured_is_refused_with_cargos_errors() {
    let dir = TestDir::new();
    let measure = ["run", "--crate", "mine"];
    refused(&dir, &["run", "--crate", "."], &["no Cargo.toml"]);
    package(&dir, "mine", "");
    refused(&dir, &measure, &["no benchmark", "sgx-bench init"]);
    run(&dir, &["init", "mine"]).exits(0);
    assert!(
        run(&dir, &["list", "--crate", "mine"])
            .exits(0)
            .out
            .contains("sort_numbers/native")
    );

    let function = "fn same() -> impl FnMut() { || () }";
    for (source, words) in [
        (
            "fn f() -> u8 { \"text\" }".to_owned(),
            &["mismatched types", "does not compile"][..],
        ),
        (String::new(), &["no benchmark", "sgx_bench_api::bench"]),
        (
            format!("#[sgx_bench_api::bench(size = 1)] {function}"),
            &["the options are"],
        ),
        (
            format!("#[sgx_bench_api::bench(sizes = [1])] {function}"),
            &["takes the size"],
        ),
        (
            format!(
                "mod a {{ #[sgx_bench_api::bench] {function} }} mod b {{ #[sgx_bench_api::bench] {function} }}"
            ),
            &["`same` is used twice", "enclave::a", "enclave::b"],
        ),
    ] {
        fs::write(dir.path("mine/examples/enclave.rs"), source).unwrap();
        refused(&dir, &measure, words);
    }
}

#[test]
fn init_keeps_the_manifests_formatting_and_can_be_run_twice() {
    let dir = TestDir::new();
    let tail =
        "\n# Why we have none.\n[dependencies]   # aligned\n\n[dev-dependencies]\n\n# The end.\n";
    for (name, more, mark, ending) in [
        ("bare", "# The end.\n", "", "\n"),
        ("tables", tail, "", "\n"),
        ("windows", tail, "\u{FEFF}", "\r\n"),
        ("unended", "rust-version = '1.70'", "", "\n"),
    ] {
        package(&dir, name, more);
        let path = dir.path(name).join("Cargo.toml");
        let before = mark.to_owned() + &fs::read_to_string(&path).unwrap().replace('\n', ending);
        fs::write(&path, &before).unwrap();
        run(&dir, &["init", name]).exits(0);

        let after = fs::read_to_string(&path).unwrap();
        let mut lines = after.split(ending);
        assert!(
            before.split(ending).all(|old| lines.any(|new| new == old)),
            "{after}"
        );
        assert_eq!(after.matches('\n').count(), after.matches(ending).count());
        assert!(
            after.contains("sgx-bench-api = { path = \"sgx-bench-api\" }"),
            "{after}"
        );

        let example = dir.path(name).join("examples/enclave.rs");
        fs::write(&example, "// mine").unwrap();
        assert!(
            run(&dir, &["init", name])
                .exits(0)
                .out
                .contains("nothing was changed")
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), after);
        assert_eq!(fs::read_to_string(&example).unwrap(), "// mine");
    }
}

#[test]
fn init_serves_each_member_of_a_workspace_from_one_copy() {
    let dir = TestDir::new();
    let root = "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n";
    fs::write(dir.path("Cargo.toml"), root).unwrap();
    for member in ["crates/one", "crates/two"] {
        package(&dir, member, "");
    }
    refused(&dir, &["init"], &["workspace", "crates/one"]);
    for member in ["crates/one", "crates/two"] {
        run(&dir, &["init", member]).exits(0);
    }
    assert!(
        run(&dir, &["list", "--crate", "crates/two"])
            .exits(0)
            .out
            .contains("sort_numbers/")
    );
    assert_eq!(fs::read_to_string(dir.path("Cargo.toml")).unwrap(), root);
}

#[test]
fn init_leaves_an_unrelated_example_and_folder_alone() {
    let dir = TestDir::new();
    package(&dir, "mine", "");
    let manifest = fs::read(dir.path("mine/Cargo.toml")).unwrap();
    for (file, remedy) in [
        ("sgx-bench-api/notes.txt", "move it away"),
        ("examples/enclave.rs", "--example"),
    ] {
        let path = dir.path("mine").join(file);
        fs::create_dir(path.parent().unwrap()).unwrap();
        fs::write(&path, "fn main() {}").unwrap();
        refused(&dir, &["init", "mine"], &[remedy]);
        assert_eq!(fs::read(dir.path("mine/Cargo.toml")).unwrap(), manifest);
        assert_eq!(fs::read(&path).unwrap(), b"fn main() {}");
        let _ = fs::remove_dir_all(dir.path("mine/sgx-bench-api"));
    }
    let hint = run(&dir, &["init", "mine", "--example", "costs"])
        .exits(0)
        .out;
    assert!(hint.contains("run --crate mine --example costs"), "{hint}");
}
