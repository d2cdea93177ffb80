//! What the estimate makes of a program's files.

use std::fs;
use std::os::unix::net::UnixListener;
use std::process::Command;

use serde_json::json;

use crate::support::{Ran, TestDir, has_tool, is_root};
use crate::{again, named, number, observe, part, program_in, with_table};

#[test]
fn a_tmpfs_holds_the_files_that_exist_at_a_time() {
    for (job, count, enclave_mib) in [
        ("keep", "3000", 8192u64),
        ("remove", "500", 128),
        ("anonymous", "500", 128),
    ] {
        let program = observe(
            &with_table(),
            &["--tmpfs", "data"],
            &["bin/calls", job, count],
        );
        assert_eq!(program["enclave_bytes"], enclave_mib << 20, "{job}");
    }
}

#[test]
fn a_file_is_looked_for_before_it_is_created() {
    let folder = with_table();
    let ocalls = || {
        number(
            &named(
                &observe(&folder, &[], &["bin/calls", "keep", "10"])["calls"],
                "creat",
            )["ocalls"],
        )
    };
    // The first of the runs creates the files, unless they are removed again.
    let reopened = ocalls();
    let created = observe(&folder, &[], &["bin/calls", "remove", "10"]);
    assert_eq!(
        number(&named(&created["calls"], "creat")["ocalls"]),
        reopened + 10.0
    );
}

#[test]
fn a_listed_file_has_its_own_kind_and_not_its_folders() {
    let folder = with_table();
    let large = fs::File::create(folder.path("data/large")).unwrap();
    large.set_len(1 << 30).unwrap();
    observe(&folder, &[], &["ls", "data"]);
    let is_hashed = |options: &[&str]| number(&again(&folder, options)["start_up"]["low_ns"]) > 7e9;
    assert!(is_hashed(&["--trusted", "data/large"]));
    assert!(!is_hashed(&[
        "--trusted",
        "data",
        "--encrypted",
        "data/large"
    ]));
}

#[test]
fn tmpfs_helps_an_input_only_if_that_is_read_more_than_once() {
    let folder = with_table();
    let is_advised = |command: &[&str]| {
        observe(&folder, &[], command)["advice"]
            .to_string()
            .contains("tmpfs")
    };
    assert!(is_advised(&["bin/calls", "read", "20000"]));
    let large = fs::File::create(folder.path("data/large")).unwrap();
    large.set_len(200 << 20).unwrap();
    assert!(!is_advised(&[
        "dd",
        "if=data/large",
        "of=/dev/null",
        "bs=64K"
    ]));
}

#[test]
fn an_input_is_absent_from_tmpfs_even_if_the_program_also_writes_it() {
    let command = [
        "dd",
        "if=data/table",
        "of=data/table",
        "conv=notrunc",
        "count=1",
    ];
    let program = observe(&with_table(), &["--tmpfs", "data"], &command);
    assert!(
        program["warnings"]
            .to_string()
            .contains("must first be copied"),
        "{program}"
    );
}

#[test]
fn a_manifest_must_list_the_systems_files_too_or_mount_others_in_their_place() {
    let folder = TestDir::new();
    observe(&folder, &[], &["cat", "/etc/passwd"]);
    let mount = "fs.mounts = [{ path = '/etc/passwd', uri = 'file:users' }]";
    for (mounts, is_denied) in [("", true), (mount, false)] {
        let manifest = format!("{mounts}\nsgx.trusted_files = ['file:/usr/', 'file:users']");
        fs::write(folder.path("app.manifest"), manifest).unwrap();
        let warnings = again(&folder, &["--manifest", "app.manifest"])["warnings"].to_string();
        assert_eq!(warnings.contains("/etc/passwd"), is_denied, "{warnings}");
    }
}

#[test]
fn the_random_device_costs_what_getrandom_does() {
    let command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=5"];
    let program = observe(&TestDir::new(), &[], &command);
    assert!(part(&program, "library_os") > 5e6 * 10.0, "{program}");
}

#[test]
fn the_callers_of_a_few_calls_are_not_those_of_the_first() {
    let program = observe(&with_table(), &[], &["bin/calls", "header", "50"]);
    let callers = &named(&program["calls"], "pread64")["callers"];
    assert_eq!(callers, &json!(["load_record", "main"]));
}

#[test]
fn a_unix_socket_of_the_host_is_out_of_reach() {
    if !has_tool("python3") {
        return;
    }
    let folder = TestDir::new();
    let _listener = UnixListener::bind(folder.path("peer")).unwrap();
    let script = "import socket; socket.socket(socket.AF_UNIX).connect('peer')";
    let program = observe(&folder, &[], &["/usr/bin/python3", "-c", script]);
    assert!(
        program["warnings"].to_string().contains("needs TCP"),
        "{program}"
    );
}

#[test]
fn a_program_that_hides_its_files_gets_a_lower_bound() {
    let folder = with_table();
    // Root sees them through this capability.
    let mut command = Command::new("setpriv");
    if is_root() {
        command.args(["--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"]);
    }
    command
        .current_dir(folder.path(""))
        .arg(env!("CARGO_BIN_EXE_sgx-bench"));
    command.args([
        "estimate",
        "--runs",
        "1",
        "--json",
        "--",
        "bin/calls",
        "hide",
    ]);
    let program = program_in(Ran::from(command.env_remove("LD_LIBRARY_PATH")));
    assert_eq!(program["lower_bound"], true, "{program}");
    assert!(program["missing"].to_string().contains("non-dumpable"));
}
