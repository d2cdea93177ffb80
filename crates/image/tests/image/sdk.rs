//! Images made by the tools of Intel's SDK. These tests run when `SGX_SDK` is set.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use sgx_bench_image::{audit, check_indexes};
use tempfile::TempDir;

use crate::fixture::{assert_fails, run};

const SUITE_EDL: &str = "enclave {
    trusted { public void first(void); public int second([in, size=n] const char *text, size_t n); };
    untrusted { void host_empty(void); int host_fill([out, size=n] char *text, size_t n); };
};";
const SOURCE: &str = r#"#include "top_t.h"
void first(void) { host_empty(); }
int second(const char *text, size_t n) { int got; char copy[8]; host_fill(&got, copy, n); return got + *text; }
void own(void) { __asm__ volatile("cpuid" ::: "rax", "rbx", "rcx", "rdx"); }
"#;
const EXPORTS: &str = "{ global: g_global_data_sim; g_global_data; enclave_entry; local: *; };";

struct Sdk {
    root: PathBuf,
    directory: TempDir,
}

impl Sdk {
    fn find(test: &str) -> Option<Self> {
        let Some(root) = env::var_os("SGX_SDK").filter(|root| !root.is_empty()) else {
            // Written directly, since the harness hides what a passing test prints.
            let notice = format!("skipped {test}: SGX_SDK is not set\n");
            io::stderr().write_all(notice.as_bytes()).unwrap();
            return None;
        };
        Some(Self {
            root: root.into(),
            directory: tempfile::tempdir().unwrap(),
        })
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.directory.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.directory.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let root = self.root.to_str().unwrap();
        let mut words = line
            .split_whitespace()
            .map(|word| word.replace("$SDK", root));
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.directory);
        command
    }

    /// `own` is what the top EDL declares itself. `mode` is the suffix of the runtime's libraries.
    fn link(&self, own: &str, level: &str, mode: &str) -> Vec<u8> {
        self.write("suite.edl", SUITE_EDL);
        self.write(
            "top.edl",
            &format!(r#"enclave {{ from "suite.edl" import *; {own} }};"#),
        );
        self.write("source.c", SOURCE);
        self.write("exports", EXPORTS);
        run(&mut self.command("$SDK/bin/x64/sgx_edger8r --trusted top.edl"));
        run(&mut self.command(&format!(
            "cc {level} -fpie -fvisibility=hidden -fstack-protector -nostdinc -I$SDK/include -I$SDK/include/tlibc
             source.c top_t.c -o plain.so -nostdlib -L$SDK/lib64
             -Wl,--whole-archive -lsgx_trts{mode} -Wl,--no-whole-archive
             -Wl,--start-group -lsgx_tstdc -lsgx_tcrypto -lsgx_tservice{mode} -Wl,--end-group
             -Wl,-Bstatic,-Bsymbolic,--no-undefined,-pie,-eenclave_entry,--export-dynamic
             -Wl,--defsym,__ImageBase=0,--version-script=exports"
        )));
        self.read("plain.so")
    }
}

#[test]
fn generated_bridges_are_checked() {
    let Some(sdk) = Sdk::find("generated_bridges_are_checked") else {
        return;
    };
    for level in ["-O0", "-O2"] {
        let check = |own| {
            check_indexes(
                &sdk.link(own, level, "_sim"),
                &["first", "second"],
                &["host_empty", "host_fill"],
            )
        };
        check("").unwrap();
        assert_fails(
            check("trusted { public void own(void); };"),
            "ECALL first has index 1, not 0",
        );
        assert_fails(
            check("untrusted { void other(void); };"),
            "OCALL host_empty has index 1, not 0",
        );
    }
}

#[test]
fn a_hardware_image_has_only_the_planted_finding() {
    let Some(sdk) = Sdk::find("a_hardware_image_has_only_the_planted_finding") else {
        return;
    };
    let findings = audit(&sdk.link("", "-O2", "")).unwrap();
    let found: Vec<_> = findings
        .iter()
        .map(|finding| (finding.instruction.as_str(), finding.function.as_deref()))
        .collect();
    assert_eq!(found, [("cpuid", Some("own"))]);
}
