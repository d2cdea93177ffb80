//! `run` and `list`.

mod support;

use std::fs;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use support::{ENCLAVE, TestDir, eventually, result};

fn a_cpu() -> usize {
    let allowed = nix::sched::sched_getaffinity(Pid::from_raw(0)).unwrap();
    (0..).find(|&cpu| allowed.is_set(cpu).unwrap()).unwrap()
}

#[test]
fn every_benchmark_runs_once_with_a_right_answer() {
    let dir = TestDir::new();
    let ids = dir.run(&["list", "--full"]).exits(0).out;
    let ran = dir
        .run(&["run", "--quick", "--full", "--record", "run.json"])
        .exits(0);
    let record = dir.json("run.json");
    let results = record["results"].as_array().unwrap();
    assert!(results.iter().map(|result| &result["id"]).eq(ids.lines()));
    assert_eq!(
        (&record["format"], &record["complete"]),
        (&1.into(), &true.into())
    );

    let one_cpu = record["machine"]["allowed_cpus"].as_array().unwrap().len() == 1;
    for result in results {
        let id = result["id"].as_str().unwrap();
        let inside = result["runtime"] == ENCLAVE;
        if (inside && id.starts_with("spawn_fork")) || (one_cpu && id.contains("switchless")) {
            assert!(
                result["status"] == "skipped"
                    && result["median_ns"].is_null()
                    && result["reason"].is_string(),
                "{result}"
            );
            continue;
        }
        assert!(
            result["status"] == "ok" && result["median_ns"].as_f64() > Some(0.0),
            "{result}"
        );
        let paired = id.starts_with("control")
            || (inside && !id.starts_with("rsa") && !id.starts_with("report_"));
        assert_eq!(result["ratio"].is_object(), paired, "{result}");
        if paired {
            assert_eq!(result["twin"], id.replace(ENCLAVE, "native"));
        }
    }

    for (id, ecalls, ocalls) in [
        ("ecall_empty", 1.0, 0.0),
        ("p256_sign/ring", 1.0, 0.0),
        ("p256_keygen_batched/openssl", 1.0 / 64.0, 0.0),
    ] {
        let counted = result(&record, &format!("{id}/{ENCLAVE}"));
        assert_eq!(counted["ecalls"], ecalls, "{counted}");
        assert_eq!(counted["ocalls"], ocalls, "{counted}");
    }
    assert_eq!(
        result(&record, &format!("pipe_round_trip/{ENCLAVE}"))["ocalls"],
        2.0
    );
    assert_eq!(
        result(&record, "p256_sign/ring/native")["versus"]["id"],
        "p256_sign/openssl/native"
    );
    assert!(result(&record, "ecall_empty/native")["tails"].is_null());
    for id in [
        format!("p256_sign/ring/{ENCLAVE}"),
        format!("pipe_round_trip/{ENCLAVE}"),
        "spawn_fork/native".into(),
    ] {
        assert!(
            result(&record, &id)["tails"]["min_ns"].as_f64() > Some(0.0),
            "{id}"
        );
    }
    for fact in [
        "/machine/cpu",
        "/machine/kernel",
        "/build/compiler",
        "/build/openssl",
        "/build/ring",
        "/build/runtime",
    ] {
        assert!(record.pointer(fact).unwrap().is_string(), "{fact}");
    }

    assert!(
        ran.out.lines().all(|line| line.chars().count() <= 100),
        "{}",
        ran.out
    );
    assert_eq!(ran.out.contains("not hardware costs"), ENCLAVE != "hw");
    assert!(ran.err.contains(" left"));
    let index = fs::read_to_string(dir.path("sgx-bench-results/report/index.html")).unwrap();
    assert_eq!(index.contains("not hardware costs"), ENCLAVE != "hw");
    assert_eq!(dir.processes(), [""; 0]);
}

#[test]
fn a_filter_selects_the_ids_that_it_matches() {
    let dir = TestDir::new();
    let all = dir.run(&["list"]).exits(0).out;
    let openssl = dir.run(&["list", "openssl"]).exits(0).out;
    assert!(
        openssl
            .lines()
            .eq(all.lines().filter(|id| id.contains("/openssl/")))
    );
    assert!(openssl.contains(&format!("p256_keygen/openssl/{ENCLAVE}\n")));
}

#[test]
fn the_baseline_and_the_control_are_recorded_when_the_filter_leaves_them_out() {
    let (dir, id) = (TestDir::new(), format!("ecall_empty/{ENCLAVE}"));
    let ran = dir
        .run(&[
            "run",
            "--quick",
            &id,
            "--record",
            "run.json",
            "--cpu",
            &a_cpu().to_string(),
        ])
        .exits(0);
    let record = dir.json("run.json");
    let ids: Vec<_> = record["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| &result["id"])
        .collect();
    assert_eq!(ids, ["control_noise/native", "ecall_empty/native", &id]);
    assert_eq!(
        record["machine"]["allowed_cpus"],
        serde_json::json!([a_cpu()])
    );
    assert!(ran.out.contains(&id), "{}", ran.out);
}

#[test]
fn switchless_calls_are_skipped_on_one_cpu() {
    let dir = TestDir::new();
    let ran = dir
        .run(&[
            "run",
            "--quick",
            "switchless",
            "--cpu",
            &a_cpu().to_string(),
        ])
        .exits(0);
    assert!(ran.out.contains("needs two CPUs"), "{}", ran.out);
}

#[test]
fn bad_options_are_refused_before_anything_is_written() {
    let dir = TestDir::new();
    dir.run(&["run", "p256_sing"]).refuses("p256_sign/");
    dir.run(&["list", "ecall_empty("])
        .refuses("not a regular expression");
    dir.run(&["run", "--cpu", "1000"]).refuses("CPU 1000");
    dir.run(&["run", "--cpu", "x"])
        .refuses("not a list of CPUs");
    dir.run(&["run", "--emulated-epc", "64GiB"]).refuses("EPC");
    dir.run(&["run", "--record", "."]).refuses("not a file");
    assert_eq!(fs::read_dir(dir.path("")).unwrap().count(), 0);
}

#[test]
fn no_run_overwrites_a_record_and_two_at_once_keep_theirs() {
    let dir = TestDir::new();
    fs::write(dir.path("old.json"), "kept").unwrap();
    dir.run(&["run", "ecall_empty", "--record", "old.json"])
        .refuses("no run overwrites");
    assert_eq!(fs::read_to_string(dir.path("old.json")).unwrap(), "kept");

    let mut statuses = [(); 2]
        .map(|()| {
            dir.command(&["run", "--quick", "ecall_empty", "--record", "same.json"])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        })
        .map(|mut run| run.wait().unwrap().code());
    statuses.sort_unstable();
    assert_eq!(statuses, [Some(0), Some(2)]);

    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                dir.run(&["run", "--quick", "_empty", "--out", "out"])
                    .exits(0)
            });
        }
    });
    let names = fs::read_dir(dir.path("out/records"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let records: Vec<_> = names.filter(|name| name.ends_with(".json")).collect();
    assert_eq!(records.len(), 2);
    for name in records {
        assert_eq!(dir.json(&format!("out/records/{name}"))["complete"], true);
        assert!(
            fs::read_to_string(
                dir.path(&format!("out/records/{name}"))
                    .with_extension("html")
            )
            .unwrap()
            .contains("ecall_empty")
        );
    }
}

#[test]
fn the_default_folder_is_hidden_from_git_and_from_cargo() {
    let dir = TestDir::new();
    fs::write(dir.path("Cargo.toml"), "").unwrap();
    dir.run(&["run", "--quick", "control"]).exits(0);
    let ignored = fs::read_to_string(dir.path("target/sgx-bench-results/.gitignore"));
    assert_eq!(ignored.unwrap(), "*\n");
    assert!(!dir.path("sgx-bench-results").exists());
}

#[test]
fn ctrl_c_leaves_an_incomplete_record_and_no_process() {
    let dir = TestDir::new();
    let mut command = dir.command(&["run", "^pipe", "--record", "run.json"]);
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("a result, and a reader for the next", || {
        let measured =
            fs::read_to_string(dir.path("run.json")).is_ok_and(|text| text.contains("pipe_write"));
        measured && dir.processes().len() > 1
    });
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let record = dir.json("run.json");
    assert_eq!(record["complete"], false);
    assert!(
        record["results"]
            .as_array()
            .unwrap()
            .iter()
            .all(|result| result["status"] == "ok")
    );
    assert_eq!(dir.processes(), [""; 0]);
    assert!(
        dir.run(&["export", "run.json", "--format", "csv"])
            .exits(0)
            .err
            .contains("incomplete")
    );
}

#[test]
fn touches_fault_only_beyond_the_emulated_epc() {
    if ENCLAVE != "sim-builtin" {
        return support::skipped("only sim-builtin emulates an EPC");
    }
    let dir = TestDir::new();
    let ran = dir
        .run(&[
            "run",
            "--quick",
            "epc_paging",
            "--emulated-epc",
            "1MiB",
            "--record",
            "run.json",
        ])
        .exits(0);
    let record = dir.json("run.json");
    let faults = |bytes: u32| {
        result(&record, &format!("epc_paging/sim-builtin/{bytes}"))["faults"]
            .as_f64()
            .unwrap()
    };
    // The pages of code and stack are evicted now and then too.
    assert!(faults(512 << 10) == 0.0 && (0.99..1.2).contains(&faults(2 << 20)));
    assert!(ran.out.contains("emulated"));
}
