//! `init` adds a benchmark, and leaves everything else about a crate as it was.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

struct Tree(TempDir);

impl Tree {
    fn of(files: &[(&str, &str)]) -> Self {
        let tree = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| tree.write(name, text));
        tree
    }

    fn write(&self, name: &str, text: &str) {
        sgx_bench_text::atomic::write(&self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn init(&self, folder: &str) -> Result<Vec<PathBuf>> {
        sgx_bench_cargo::init::init(&self.0.path().join(folder), "enclave")
    }

    /// The output of a Cargo command that must succeed.
    #[track_caller]
    fn cargo(&self, folder: &str, arguments: &str) -> String {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments.split(' '));
        cargo.current_dir(self.0.path().join(folder));
        let output = cargo.env_remove("CARGO_TARGET_DIR").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "cargo {arguments}: {text}");
        text
    }

    /// Makes the changes of the first release's `init` to the package in `folder`.
    fn init_as_released(&self, folder: &str, api: &str) {
        let manifest = format!("{folder}/Cargo.toml");
        let added = format!(
            "\n[dev-dependencies]\nsgx-bench-api = {{ path = \"{api}\" }}\n\n\
             [[example]]\nname = \"enclave\"\ncrate-type = [\"staticlib\"]\n"
        );
        self.write(&manifest, &(self.read(&manifest) + &added));
        self.write(&format!("{folder}/examples/enclave.rs"), MARKED);
        let old = "edition = '2021'\nrust-version = '1.66'\npublish = false\n";
        let dependency = "[dependencies]\nsgx-bench-api-macros = { path = 'macros' }";
        for (place, name, more) in [("", "", dependency), ("macros/", "-macros", "")] {
            let manifest = package(&format!("sgx-bench-api{name}"), &format!("{old}{more}"));
            self.write(&format!("sgx-bench-api/{place}Cargo.toml"), &manifest);
            self.write(&format!("sgx-bench-api/{place}src/lib.rs"), "");
        }
    }
}

const MARKED: &str = "#[sgx_bench_api::bench]\nfn mine() -> impl FnMut() { || () }\n";

fn package(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\n{more}")
}

/// Versions of `time` in a registry that is a folder. The newer one needs a newer compiler.
fn add_registry(tree: &Tree) {
    let config = "[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'registry'";
    tree.write(".cargo/config.toml", config);
    for (version, compiler) in [("0.3.1", "1.60"), ("0.3.2", "1.85")] {
        let manifest = package("time", &format!("rust-version = '{compiler}'"));
        let write = |name, text| tree.write(&format!("registry/{version}/{name}"), text);
        let manifest = manifest.replace("0.1.0", version);
        write("Cargo.toml", &manifest);
        write("src/lib.rs", "");
        write(".cargo-checksum.json", r#"{"files": {}}"#);
    }
}

#[test]
fn a_workspace_keeps_its_members_its_versions_and_its_packaging() {
    for was_set_up in [false, true] {
        let member = package("one", "edition = '2024'\n[dependencies]\ntime = '0.3'\n");
        let tree = Tree::of(&[
            (
                "Cargo.toml",
                "[workspace]\nmembers = ['crates/*']\nresolver = '3'\n",
            ),
            ("crates/one/Cargo.toml", &member),
            ("crates/one/src/lib.rs", ""),
            ("crates/two/Cargo.toml", &package("two", "edition = '2021'")),
            ("crates/two/src/lib.rs", ""),
        ]);
        add_registry(&tree);
        if was_set_up {
            tree.init_as_released("crates/one", "../../sgx-bench-api");
            tree.cargo("", "update");
            assert!(tree.read("Cargo.lock").contains("0.3.1"));
        }
        let refusal = tree.init("").unwrap_err().to_string();
        assert!(refusal.contains("(crates/one, crates/two)"), "{refusal}");
        tree.init("crates/one").unwrap();
        tree.init("crates/two").unwrap();

        tree.cargo("", "update");
        assert!(tree.read("Cargo.lock").contains("0.3.2"));
        let packaged = tree.cargo("", "package --workspace --no-verify");
        assert!(!packaged.contains("sgx-bench-api"), "{packaged}");
        tree.cargo("", "check --examples");
        assert_eq!(
            tree.read("crates/one/examples/enclave.rs") == MARKED,
            was_set_up
        );
    }
}

#[test]
fn the_published_crate_passes_its_tests() {
    let inherited = |list: &str, items: &str| {
        format!("{list}.workspace = true\n[workspace.package]\n{list} = [{items}]\n")
    };
    for (rules, was_set_up) in [
        ("", false),
        ("", true),
        ("exclude = ['notes']\n", false),
        ("include = ['**/*.rs']\n", false),
        (&inherited("exclude", ""), false),
        (&inherited("include", "'src', 'examples'"), false),
    ] {
        let tree = Tree::of(&[
            (
                "Cargo.toml",
                &package("mine", &format!("edition = '2024'\n{rules}")),
            ),
            ("src/lib.rs", ""),
            ("examples/hello.rs", "fn main() {}"),
        ]);
        if was_set_up {
            tree.init_as_released(".", "sgx-bench-api");
        }
        tree.init("").unwrap();
        let listed = tree.cargo("", "package --list --quiet");
        assert!(listed.contains("examples/hello.rs"), "{rules}: {listed}");
        assert!(
            !listed.contains("enclave") && !listed.contains("api"),
            "{rules}: {listed}"
        );
        if rules.is_empty() {
            tree.cargo("", "package");
            tree.cargo("target/package/mine-0.1.0", "test --tests --examples");
        }
    }
}

#[test]
fn edition_2015_finds_the_same_examples_as_before() {
    for (declared, was_set_up, finds_hello) in [
        ("", false, true),
        ("", true, true),
        ("autoexamples = false\n", false, false),
        ("[[example]]\nname = 'other'\n", false, false),
    ] {
        let tree = Tree::of(&[
            ("Cargo.toml", &package("mine", declared)),
            ("src/lib.rs", ""),
            ("examples/hello.rs", "fn main() { print!(\"hello\") }"),
            ("examples/other.rs", "fn main() {}"),
        ]);
        if was_set_up {
            tree.init_as_released(".", "sgx-bench-api");
        }
        tree.init("").unwrap();
        let targets = tree.cargo("", "metadata --no-deps --format-version=1 --quiet");
        assert_eq!(targets.contains("\"hello\""), finds_hello, "{declared}");
        if finds_hello && !was_set_up {
            assert!(tree.cargo("", "run --example hello").starts_with("hello"));
            tree.cargo("", "check --example enclave");
        }
    }
}

#[test]
fn the_manifest_keeps_its_formatting_and_a_second_init_changes_nothing() {
    let tables =
        "\n# Why we have none.\n[dependencies]   # aligned\n\n[dev-dependencies]\n\n# The end.\n";
    for (more, mark, ending) in [
        ("# The end.\n", "", "\n"),
        (tables, "", "\n"),
        (tables, "\u{FEFF}", "\r\n"),
        ("rust-version = '1.70'", "", "\n"),
    ] {
        let before = mark.to_owned() + &package("mine", more).replace('\n', ending);
        let tree = Tree::of(&[("Cargo.toml", &before), ("src/lib.rs", "")]);
        tree.init("").unwrap();

        let after = tree.read("Cargo.toml");
        let mut lines = after.split(ending);
        assert!(
            before.split(ending).all(|old| lines.any(|new| new == old)),
            "{after}"
        );
        assert_eq!(after.matches('\n').count(), after.matches(ending).count());
        assert!(after.contains("sgx-bench-api = { path = \"sgx-bench-api\" }"));

        tree.write("examples/enclave.rs", "// mine");
        assert_eq!(tree.init("").unwrap(), [] as [PathBuf; 0]);
        assert_eq!(tree.read("Cargo.toml"), after);
        assert_eq!(tree.read("examples/enclave.rs"), "// mine");
    }
}

#[test]
fn an_unrelated_example_or_folder_is_left_alone() {
    for (file, more, remedy) in [
        ("sgx-bench-api/notes.txt", "", "move it away"),
        ("examples/enclave.rs", "", "--example"),
        ("examples/enclave.rs", "autoexamples = false", "--example"),
    ] {
        let manifest = package("mine", more);
        let files = [
            ("Cargo.toml", &*manifest),
            ("src/lib.rs", ""),
            (file, "fn main() {}"),
        ];
        let tree = Tree::of(&files);
        let refusal = tree.init("").unwrap_err().to_string();
        assert!(refusal.contains(remedy), "{refusal}");
        assert!(files.iter().all(|(name, text)| tree.read(name) == *text));
    }
}

#[test]
fn a_lock_file_stays_up_to_date() {
    let tree = Tree::of(&[
        ("Cargo.toml", &package("mine", "edition = '2021'")),
        ("src/lib.rs", ""),
    ]);
    tree.cargo("", "generate-lockfile");
    assert!(
        tree.init("")
            .unwrap()
            .last()
            .unwrap()
            .ends_with("Cargo.lock")
    );
    tree.cargo("", "metadata --locked --format-version 1");
    assert!(tree.init("").unwrap().is_empty());
}
