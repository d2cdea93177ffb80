//! What the command line cannot reach: the hardware runtimes without SGX, and the module's answers.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;

use anyhow::Result;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use serde_json::{Value, json};
use sgx_bench_outside::programs::WORKER;
use sgx_bench_record::RuntimeKind;
use sgx_bench_runtimes::worker::launchers::Launcher;
use sgx_bench_runtimes::worker::launchers::gramine::Gramine;
use sgx_bench_runtimes::worker::launchers::library_os::Mode::Hardware;
use sgx_bench_runtimes::worker::launchers::occlum::Occlum;
use sgx_bench_runtimes::worker::{self, Options, available};
use sgx_bench_runtimes::{Capabilities, Heap, NATIVE_WORKER, Needs, Runtime, Scratch, Work};
use sgx_bench_workloads::{Answer, Task};

use crate::catalog::ASSETS;

/// A tool that notes its arguments in `calls`, in its working folder, and then does this.
fn mock(scratch: &Scratch, name: &str, body: &str) -> PathBuf {
    let path = scratch.path().join(format!("mock-{name}"));
    let text = format!("#!/bin/sh\n[ $1 = --version ] || echo {name} \"$*\" >> calls\n{body}\n");
    // Another process writes it. A file that is open here when another test forks cannot be executed.
    let mut writer = Command::new("sh");
    writer.args(["-c", r#"printf %s "$1" > "$0" && chmod +x "$0""#]);
    assert!(writer.arg(&path).arg(text).status().unwrap().success());
    path
}

fn holding(bytes: u64) -> Needs {
    Needs {
        heap: Heap::Holding(bytes),
        ..Needs::default()
    }
}

fn note(launcher: &dyn Launcher, capabilities: Capabilities) -> String {
    let needs = Needs {
        capabilities,
        ..Needs::default()
    };
    launcher.note(&needs).unwrap_or_default()
}

/// Occlum's loader calls any other alignment invalid, 0 included.
#[test]
fn each_program_header_has_a_power_of_two_for_its_alignment() {
    let programs = &ASSETS.programs;
    for program in [programs.worker, programs.helper, programs.minimal] {
        // The copy is aligned.
        let (program, endian) = (program.to_vec(), object::LittleEndian);
        let file = FileHeader64::parse(&*program).unwrap();
        let headers = file.program_headers(endian, &*program).unwrap();
        let alignments: Vec<_> = headers.iter().map(|one| one.p_align(endian)).collect();
        assert!(alignments.len() > 3);
        assert!(alignments.iter().all(|bytes| bytes.is_power_of_two()));
    }
}

#[test]
fn gramine_says_where_sgx_changes_a_pipe_or_a_first_touch() {
    for (sgx, libos_edmm, pipe, first_touch) in [
        (false, false, "does not encrypt", ""),
        (true, false, "with TLS", "no fault"),
        (true, true, "with TLS", "adds a page"),
    ] {
        let options = Options {
            libos_edmm,
            ..Options::default()
        };
        let gramine = Gramine::new("".into(), "".into(), sgx.then(PathBuf::new), &options);
        assert!(note(&gramine, Capabilities::PIPE).contains(pipe));
        let found = note(&gramine, Capabilities::UNTOUCHED_PAGES);
        assert!(found.contains(first_touch) && found.is_empty() != sgx);
    }
}

#[test]
fn gramine_sgx_is_signed_with_the_options_that_it_records() {
    let scratch = Scratch::new(&ASSETS).unwrap();
    let options = Options {
        libos_size: Some(1 << 30),
        libos_threads: Some(6),
        libos_edmm: true,
        ..Options::default()
    };
    let gramine = Gramine::new(
        mock(&scratch, "loader", "echo Gramine 1.9"),
        mock(
            &scratch,
            "manifest",
            r#"echo "uri = \"file:$PWD/libc.so.6\"" > $2; printf 'e\377$%%\030\0\0\0' > libc.so.6"#,
        ),
        Some(mock(&scratch, "sign", "")),
        &options,
    );
    let info = gramine.package(&scratch).unwrap();
    gramine.command(&scratch, 0).unwrap().output().unwrap();

    let read = |name| fs::read_to_string(scratch.path().join("gramine-sgx").join(name)).unwrap();
    let (template, calls) = (read("worker.manifest.template"), read("calls"));
    for line in [
        r#"sgx.enclave_size = "1024M""#,
        "sgx.max_threads = 6",
        "sgx.edmm_enable = true",
        r#"sgx.trusted_files = ["file:app/", "file:{{ gramine.runtimedir() }}/"]"#,
    ] {
        assert!(template.lines().any(|found| found == line), "{template}");
    }
    assert!(!template.contains("allowed_files") && !template.contains("insecure"));
    let calls: Vec<_> = calls.lines().collect();
    assert_eq!(
        calls[0],
        "manifest worker.manifest.template worker.manifest"
    );
    assert!(
        calls[1]
            .starts_with("sign --manifest worker.manifest --output worker.manifest.sgx --key /")
    );
    assert_eq!(calls[2], "loader worker");
    assert_eq!(info.kind, RuntimeKind::Hardware);
    assert_eq!(info.settings["enclave_bytes"], 1 << 30);
    assert_eq!(info.settings["patched_c_library"], true);
    assert_eq!(info.settings["encrypted_pipes"], true);
    assert_eq!(gramine.refusal(&holding(512 << 20)), None);
    assert!(gramine.refusal(&holding(1 << 30)).is_some());
}

#[test]
fn a_library_os_has_room_for_a_users_code_and_gramine_mounts_its_input() {
    let scratch = Scratch::new(&ASSETS).unwrap();
    fs::write(scratch.path().join("guest-folders"), "/a \"{{b}}\n").unwrap();
    let mut options = Options::default();
    (options.room.heap_bytes, options.room.stack_bytes) = (1 << 30, 64 << 20);
    let tool = |name| mock(&scratch, name, "");
    let gramine = Gramine::new(
        tool("loader"),
        tool("manifest"),
        Some(tool("sign")),
        &options,
    );
    gramine.package(&scratch).unwrap();
    let template = scratch.path().join("gramine-sgx/worker.manifest.template");
    let template = fs::read_to_string(template).unwrap();
    for line in [
        r#"sgx.enclave_size = "2048M""#,
        r#"sys.stack.size = "65536K""#,
        r#"sgx.allowed_files = ["file:/a \"\u007B\u007Bb}}/"]"#,
    ] {
        assert!(template.lines().any(|found| found == line), "{template}");
    }
    let occlum = Occlum::new("".into(), Hardware, &options);
    assert_eq!(occlum.refusal(&holding(1 << 30)), None);
}

#[test]
fn occlum_with_edmm_starts_small_and_has_an_instance_for_each_worker() {
    let scratch = Scratch::new(&ASSETS).unwrap();
    let options = Options {
        libos_edmm: true,
        occlum_worker: Some(
            scratch
                .write(WORKER, &[ASSETS.programs.worker])
                .unwrap()
                .into(),
        ),
        ..Options::default()
    };
    let body = r#"case $1 in
init) echo '{"resource_limits": {}, "process": {}, "metadata": {}, "feature": {}}' > Occlum.json;;
build) echo $SGX_MODE > .sgx_mode;;
esac"#;
    let occlum = Occlum::new(mock(&scratch, "occlum", body), Hardware, &options);
    let info = occlum.package(&scratch).unwrap();
    assert_eq!(info.kind, RuntimeKind::Hardware);
    for (setting, value) in [
        ("user_space_bytes", 1_u64 << 20),
        ("user_space_max_bytes", 16 << 30),
        ("threads", 32),
        ("max_threads", 4096),
    ] {
        assert_eq!(info.settings[setting], value, "{setting}");
    }
    assert_eq!(occlum.refusal(&holding(1 << 30)), None);
    assert!(occlum.refusal(&holding(16 << 30)).is_some());
    assert!(note(&occlum, Capabilities::UNTOUCHED_PAGES).contains("almost no fault"));
    let commands = [0, 1].map(|worker| occlum.command(&scratch, worker).unwrap());
    assert_ne!(commands[0].get_current_dir(), commands[1].get_current_dir());
    for command in commands {
        let read =
            |name| fs::read_to_string(command.get_current_dir().unwrap().join(name)).unwrap();
        assert!(read("calls").starts_with("occlum init\nocclum build --sgx-mode HW --sign-key /"));
        let configuration: Value = serde_json::from_str(&read("Occlum.json")).unwrap();
        assert_eq!(configuration["feature"]["enable_edmm"], true);
        let limits = json!({
            "user_space_size": "1MB",
            "user_space_max_size": "16384MB",
            "init_num_of_threads": 32,
            "max_num_of_threads": 4096,
        });
        assert_eq!(configuration["resource_limits"], limits);
    }
}

/// Runs a check on the baseline, and on each runtime that can run the module here.
fn on_baseline_and_modules(check: impl Fn(&dyn Runtime)) {
    let mut runtimes = available(&ASSETS);
    runtimes.retain(|name| [NATIVE_WORKER, "wamr", "iwasm"].contains(&name.as_str()));
    if runtimes.len() == 1 {
        let message = "skipped the module: it needs the feature wamr, or iwasm";
        writeln!(std::io::stderr(), "{message}").unwrap();
    }
    let options = Options {
        runtimes,
        ..Options::default()
    };
    for runtime in worker::choose(&options, &Rc::new(Scratch::new(&ASSETS).unwrap())).unwrap() {
        runtime.start().unwrap();
        check(&*runtime);
    }
}

/// After two runs of so many operations.
fn answer(runtime: &dyn Runtime, name: &str, arguments: &[u64], each: u64) -> Result<Answer> {
    let work = Work::Task(Task::new(name, arguments));
    let mut job = runtime.open(&Needs::default())?.prepare(&work)?;
    job.run(1, each)?;
    job.run(1, each)?;
    job.answer()
}

fn words(bytes: &[u8]) -> Vec<u64> {
    let word = |bytes: &[u8]| u64::from_le_bytes(bytes.try_into().unwrap());
    bytes.chunks(8).map(word).collect()
}

#[test]
fn the_module_gives_the_same_evidence_of_sleeps_as_the_worker() {
    on_baseline_and_modules(|runtime| {
        for relative in [0, 1] {
            // In hours no wake-up is late. So many buckets take several writes.
            let arguments = [200_000, relative, 5000, 3_600_000_000_000];
            let found = answer(runtime, "periodic", &arguments, 3).unwrap().evidence;
            assert_eq!(words(&found[0]), [0; 5]);
            assert_eq!(words(&found[1]), [&[6][..], &[0; 4999]].concat());
            assert!(found[2].is_empty());

            // In nanoseconds each overflows.
            let arguments = [200_000, relative, 4, 1];
            let found = answer(runtime, "periodic", &arguments, 3).unwrap().evidence;
            let [least, greatest, sum, latest, overflows] = words(&found[0])[..] else {
                panic!("{found:?}")
            };
            assert!((least..=greatest).contains(&latest));
            assert!((6 * least..=6 * greatest).contains(&sum));
            assert_eq!((overflows, words(&found[1])), (6, vec![0; 4]));
            assert_eq!(words(&found[2]), [0, 1, 2, 3]);
        }
    });
}

#[test]
fn the_module_counts_and_refuses_as_the_worker_does() {
    on_baseline_and_modules(|runtime| {
        for (name, arguments) in [
            ("empty", [0, 0]),
            ("call_out", [0, 0]),
            ("touch", [4096, 1]),
            ("touch", [77 * 4096, 0]),
            ("touch", [300 * 4096, 1]),
        ] {
            assert_eq!(
                answer(runtime, name, &arguments, 500).unwrap().operations,
                1000
            );
        }
        for (name, cause) in [
            ("touch", "whole number"),
            ("periodic", "must not be 0"),
            ("touc", "workload"),
        ] {
            let error = answer(runtime, name, &[5], 1).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        if !runtime.is_baseline() {
            let work = Work::Task(Task::new("touch", &[8 << 30]));
            let refusal = runtime.refusal(&work, &holding(8 << 30));
            assert!(refusal.unwrap().contains("cannot grow"));
        }
    });
}
