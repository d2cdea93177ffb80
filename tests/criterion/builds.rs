//! What Cargo builds, and what stays as it was.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Ran, eventually};
use crate::{User, bench_named, ids, package};

fn one_bench(more: &str) -> User {
    User::new(&[("one", &bench_named("\"one\""))], more)
}

fn add_script(user: &User, name: &str, lines: &str) {
    user.write(name, &format!("#!/bin/sh\n{lines}\n"));
    fs::set_permissions(user.0.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_tree_stays_as_it_was_with_any_lock_file() {
    let user = one_bench("");
    let stale = "# Out of date.\nversion = 3\n";
    for lock_file in [None, None, Some(stale)] {
        lock_file.inspect(|text| user.write("mine/Cargo.lock", text));
        let before = user.tree();
        assert_eq!(user.ids(""), ["one"]);
        user.run("list --locked").refuses("--locked");
        assert_eq!(user.tree(), before);
    }
}

#[test]
fn cargo_bench_keeps_the_real_criterion_and_is_not_rebuilt() {
    let user = one_bench("");
    user.write(
        "mine/.cargo/config.toml",
        "build.build-dir = 'target/shared'",
    );
    let cargo_bench = || {
        let mut cargo = user.in_tree(Command::new(env!("CARGO")));
        Ran::from(cargo.args(["bench", "--bench", "one"])).exits(0)
    };
    cargo_bench();
    assert_eq!(user.ids("--locked"), ["one"]);
    let again = cargo_bench();
    assert_eq!(again.out, "a plot");
    assert!(!again.err.contains("Compiling"), "{}", again.err);

    let fresh = user.run("list").exits(0);
    assert!(!fresh.err.contains("Compiling"), "{}", fresh.err);
    assert_eq!(ids(&fresh), ["one"]);
}

#[test]
fn a_package_is_compiled_only_once_the_user_needs_it_too() {
    let user = one_bench("");
    user.write(
        "plots/src/lib.rs",
        "compile_error!(\"plots were compiled\");",
    );
    assert_eq!(user.ids(""), ["one"]);
    let benches = [("one", &*bench_named("\"one\""))];
    let both = "[dev-dependencies]\ncriterion.path = '../criterion'\nplots.path = '../plots'\n";
    user.add_crate("mine", both, &benches, "");
    user.run("list").refuses("plots were compiled");
}

#[test]
fn workspaces_features_and_profiles_work_as_in_cargo() {
    let user = User::with_criterion("criterion", "0.5.1");
    user.write(
        "mine/Cargo.toml",
        "[workspace]\nmembers = ['a', 'b']\nresolver = '2'\n\
         [workspace.dependencies]\nrenamed = { package = 'criterion', path = '../criterion' }\n\
         [profile.bench]\nlto = true\nstrip = true\ndebug-assertions = true",
    );
    let head = "[dev-dependencies]\nrenamed.workspace = true\n[features]\ndefault = ['usual']\nusual = []\nextra = []\n";
    let renamed = |id| bench_named(id).replace("criterion::", "renamed::");
    let plain = renamed(r#"&format!("{}-{}", cfg!(debug_assertions), cfg!(feature = "usual"))"#);
    let benches = [("plain", &*plain), ("gated", &renamed("\"gated\""))];
    user.add_crate("mine/a", head, &benches, "required-features = ['extra']");
    user.add_crate("mine/b", "", &[], "");

    let listing = user.run("list").exits(0);
    assert_eq!(ids(&listing), ["true-true"]);
    assert!(
        listing
            .err
            .contains("`gated` is left out: it needs --features extra")
    );
    user.run("list --bench gated").refuses("--features extra");
    let options = "--benches -F extra --no-default-features";
    assert_eq!(user.ids(options), ["gated", "true-false"]);

    user.add_crate("mine/b", head, &[("other", &renamed("\"other\""))], "");
    user.run("list").refuses("choose one with -p (a, b)");
    user.run("list -p c").refuses("no member named `c`");
    assert_eq!(user.ids("-p b"), ["other"]);
    assert_eq!(user.ids("--bench other"), ["other"]);
}

#[test]
fn the_users_wrapper_flags_and_variables_apply() {
    let names = "CARGO_PKG_NAME SCRIPTED CONFIGURED";
    let id = format!(
        "&{names:?}.split(' ').map(|name| std::env::var(name).unwrap()).collect::<Vec<_>>().join(\"-\")"
    );
    let source = bench_named(&id) + "const _: () = assert!(cfg!(wrapped) && cfg!(flagged));";
    let user = User::new(&[("one", &source)], "");
    let script = r#"fn main() { println!("cargo:rustc-env=SCRIPTED=script") }"#;
    user.write("mine/build.rs", script);
    add_script(&user, "mine/wrap", "exec \"$@\" --cfg wrapped");
    for (config, variable) in [
        ("build.rustc-wrapper = './wrap'", "UNUSED"),
        ("", "RUSTC_WRAPPER"),
    ] {
        let config = format!("env.CONFIGURED = 'config'\n{config}");
        user.write("mine/.cargo/config.toml", &config);
        user.write("mine/benches/one.rs", &format!("{source}// {variable}"));
        let mut list = user.command("list");
        list.env_remove("RUSTC_WRAPPER");
        list.env(variable, user.0.path("mine/wrap"));
        let listing = Ran::from(list.env("RUSTFLAGS", "--cfg flagged")).exits(0);
        assert_eq!(ids(&listing), ["mine-script-config"]);
    }
}

#[test]
fn a_toolchain_file_wins_over_an_inherited_toolchain() {
    let user = one_bench("");
    add_script(
        &user,
        "bin/cargo",
        "echo \"toolchain=$RUSTUP_TOOLCHAIN.\" >&2; exit 1",
    );
    let path = format!(
        "{}:{}",
        user.0.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let mut list = user.command("list");
    list.env("PATH", path).env("RUSTUP_TOOLCHAIN", "inherited");
    Ran::from(&mut list).refuses("toolchain=inherited.");
    user.write("rust-toolchain.toml", "");
    Ran::from(&mut list).refuses("toolchain=.");
}

#[test]
fn a_system_library_that_the_crate_links_is_found() {
    let declaration = "#[link(name = \"answer\")] extern \"C\" { fn answer() -> i32; }";
    let source = bench_named("&unsafe { answer() }.to_string()") + declaration;
    let user = User::new(&[("one", &source)], "");
    user.write("answer.c", "int answer(void) { return 42; }");
    let mut shell = Command::new("sh");
    shell.args(["-c", "cc -fPIC -c answer.c && ar rcs libanswer.a answer.o"]);
    Ran::from(shell.current_dir(user.0.path(""))).exits(0);
    user.write(
        "mine/build.rs",
        r#"fn main() { println!("cargo:rustc-link-search=..") }"#,
    );
    assert_eq!(user.ids(""), ["42"]);
}

#[test]
fn marked_functions_come_first_unless_the_user_chooses() {
    let user = one_bench("");
    Ran::from(&mut user.in_tree(user.0.command(&["init"]))).exits(0);
    assert_eq!(user.ids(""), ["sort_numbers"]);
    assert_eq!(user.ids("--benches"), ["one"]);
    user.write("mine/examples/enclave.rs", "");
    assert_eq!(user.ids(""), ["one"]);
    user.run("list --example enclave").refuses("no benchmark");

    let function = "#[sgx_bench_api::bench] fn same() -> impl FnMut() { || () }";
    let twice = format!("mod a {{ {function} }} mod b {{ {function} }}");
    user.write("mine/examples/enclave.rs", &twice);
    user.run("list").refuses("`same` is used twice");
    user.write("mine/examples/enclave.rs", "fn f() -> u8 { \"text\" }");
    user.run("list")
        .refuses("does not compile: mismatched types");
}

#[test]
fn a_target_that_is_not_criterions_is_named_and_does_not_stop_the_rest() {
    let benches = [
        ("broken", "compile_error!(\"it needs a nightly compiler\");"),
        ("one", &bench_named("\"one\"")),
        ("other", "fn main() {}"),
        ("off", &bench_named("\"off\"")),
    ];
    let user = User::new(&benches, "bench = false");
    user.write("mine/benches/libtest.rs", "#![feature(test)]");
    // Cargo builds a package's programs along with its bench targets.
    user.write("mine/src/main.rs", "fn main() {}");

    let listing = user.run("list --benches").exits(0);
    assert_eq!(ids(&listing), ["one"]);
    for (name, cause) in [
        ("broken", "it does not compile"),
        ("libtest", "it uses Rust's own harness"),
        ("other", "it does not use Criterion"),
    ] {
        let warning = format!("`{name}` is left out: {cause}");
        assert!(listing.err.contains(&warning), "{}", listing.err);
        user.run(&format!("list --bench {name}"))
            .refuses(&format!("`{name}`: {cause}"));
    }
    assert_eq!(user.ids("--bench off --bench one"), ["off", "one"]);
    user.run("list --bench absent")
        .refuses("named `absent`: it has broken, libtest, off");
}

#[test]
fn a_crate_that_cannot_be_built_is_refused_with_the_cause() {
    let source = "fn main() { criterion::Criterion::default().with_magic(); }";
    let user = User::new(&[("one", source)], "");
    let message = user.run("list").exits(2).err;
    let last = message.lines().last().unwrap();
    assert!(message.contains("benches/one.rs:1"), "{message}");
    assert!(
        last.contains("`with_magic`") && last.contains("sgx-bench lacks"),
        "{message}"
    );

    user.write("mine/src/lib.rs", "fn f() -> u8 { \"text\" }");
    user.run("list").refuses("mismatched types");
    user.run("list --features absent").refuses("absent");
    user.write("mine/Cargo.toml", &package("mine", ""));
    user.run("list").refuses("`sgx-bench init`");
    user.run("list --example absent")
        .refuses("no example named `absent`");
    fs::remove_file(user.0.path("mine/Cargo.toml")).unwrap();
    user.run("list").refuses("no Cargo.toml");
}

#[test]
fn an_interruption_ends_cargo_and_leaves_the_tree_as_it_was() {
    let user = one_bench("");
    let script =
        r#"fn main() { std::fs::write("../started", "").unwrap(); loop { std::thread::park() } }"#;
    user.write("mine/build.rs", script);
    let before = user.tree();
    let mut child = user.command("list").stderr(Stdio::null()).spawn().unwrap();
    eventually("the build script starts", || {
        user.0.path("started").exists()
    });
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    eventually("Cargo's processes end", || user.0.processes().is_empty());
    assert_eq!(user.tree(), before);
}
