//! What the estimate makes of the counts.

use std::fs;

use serde_json::{Value, json};

use crate::support::TestDir;
use crate::{again, estimate, named, number, observe, part, with_calls, with_table};

#[test]
fn a_read_costs_what_its_kind_of_file_demands() {
    let folder = with_table();
    let allowed = observe(
        &folder,
        &["--operations", "2000"],
        &["bin/calls", "read", "2000"],
    );
    let reads = |program: &Value| named(&program["calls"], "pread64").clone();
    assert_eq!(reads(&allowed)["callers"], json!(["load_record", "main"]));
    assert!(
        reads(&allowed)["on"]
            .as_str()
            .unwrap()
            .ends_with("data/table (allowed)")
    );
    // The loader reads the C library in this way too.
    assert!((2000.0..2010.0).contains(&number(&reads(&allowed)["ocalls"])));
    assert!((7.9e3..8.2e3).contains(&(part(&allowed, "transitions") / 2000.0)));
    let parts = allowed["parts"].as_object().unwrap().values();
    let sum: f64 = parts.map(|part| number(&part["high_ns"])).sum();
    assert!((sum / number(&allowed["high_ns"]) - 1.0).abs() < 1e-9);
    assert_eq!(
        number(&allowed["each_operation"]["low_ns"]).round(),
        (number(&allowed["low_ns"]) / 2000.0).round()
    );

    let [trusted, encrypted, tmpfs] =
        ["--trusted", "--encrypted", "--tmpfs"].map(|kind| again(&folder, &[kind, "data"]));
    assert!(part(&trusted, "hashing") > 2000.0 * 16384.0 * 3.0);
    assert!(part(&encrypted, "encryption") > 1500.0 * 4096.0 * 3.0);
    assert!(number(&reads(&tmpfs)["ocalls"]) < 10.0);

    let manifest = "sgx.enclave_size = \"4G\"\r\nfs.mounts = [{ type = \"encrypted\", path = \"/db\", uri = \"file:data\" },\r\n{ path = \"/lib\", uri = \"file:{{ gramine.runtimedir() }}\" }]";
    fs::write(folder.path("app.manifest.template"), manifest).unwrap();
    let from_manifest = again(&folder, &["--manifest", "app.manifest.template"]);
    assert_eq!(from_manifest["parts"], encrypted["parts"]);
    assert_eq!(from_manifest["start_up"]["enclave_bytes"], 4u64 << 30);
    assert!(
        from_manifest["advice"]
            .to_string()
            .contains("smaller enclave, of 128 MiB")
    );
}

#[test]
fn the_screen_answers_four_questions_and_the_report_shows_the_same() {
    let folder = with_table();
    let ran = estimate(
        &folder,
        &["--record", "record.json"],
        &["bin/calls", "write", "9000", "<b>\x1b[2J"],
    )
    .exits(0);
    assert!(ran.err.starts_with("The program will run"), "{}", ran.err);
    assert!(
        ran.out.lines().count() <= 40 && ran.out.lines().all(|line| line.chars().count() <= 100),
        "{}",
        ran.out
    );
    assert!(!ran.out.contains('\x1b'));
    assert_eq!(
        folder.run(&["estimate", "record.json"]).exits(0).out,
        ran.out
    );
    folder
        .run(&["report", "record.json", "--out", "site"])
        .exits(0);
    let page = fs::read_to_string(folder.path("site/index.html"))
        .unwrap()
        .replace("<wbr>", "");
    for text in [
        "How much slower",
        "Start-up",
        "Why",
        "9,000",
        "data/log (allowed)",
        "on tmpfs",
        "64 KiB at a time",
        "What will not work",
    ] {
        assert!(
            ran.out.contains(text) && page.contains(text),
            "{text}\n{}",
            ran.out
        );
    }
    assert!(page.contains("&lt;b&gt;"));
}

#[test]
fn memory_is_cleared_and_pages_only_where_it_exceeds_the_epc() {
    let folder = with_calls(&[]);
    let server = observe(&folder, &[], &["./calls", "memory", "200"]);
    assert_eq!(server["enclave_bytes"], 512 << 20);
    assert!(part(&server, "clearing") >= 200e6 * 0.07 && part(&server, "paging") == 0.0);
    assert!(part(&again(&folder, &["--on", "client"]), "paging") > 27_000.0 * 9000.0);
}

#[test]
fn sleeping_is_not_slowed_and_gets_no_advice() {
    let program = observe(&TestDir::new(), &[], &["sleep", "0.5"]);
    assert!(
        number(&program["high_ns"]) < 1.1 * number(&program["native_ns"]),
        "{program}"
    );
    assert_eq!(program["advice"], json!([]));
}

#[test]
fn a_record_of_gramine_sgx_gives_the_price_of_an_ocall() {
    let folder = with_table();
    observe(&folder, &[], &["bin/calls", "read", "2000"]);
    let result = |runtime: &str, ns: f64| {
        let twin = (runtime != "worker-native").then_some("pipe_round_trip/steady/worker-native");
        json!({"id": format!("pipe_round_trip/steady/{runtime}"), "runtime": runtime, "status": "ok", "family": "pipe", "median_ns": ns, "twin": twin})
    };
    let record = |runtime: &str, kind: &str| {
        json!({
            "format": 1, "complete": true, "machine": {"cpu": "made up", "epc_bytes": 1u64 << 35}, "build": {},
            "runtimes": [{"name": "worker-native", "kind": "native"}, {"name": runtime, "kind": kind}],
            "results": [result("worker-native", 2000.0), result(runtime, 2000.0 + 6.0 * 30_000.0)],
        })
    };
    fs::write(
        folder.path("hw.json"),
        record("gramine-sgx", "hardware").to_string(),
    )
    .unwrap();
    let program = again(&folder, &["--on", "hw.json"]);
    assert!(
        (26e3..29e3).contains(&(part(&program, "transitions") / 2000.0)),
        "{program}"
    );

    fs::write(
        folder.path("direct.json"),
        record("gramine-direct", "simulated").to_string(),
    )
    .unwrap();
    let estimates: Value = serde_json::from_str(
        &folder
            .run(&["estimate", "direct.json", "--json"])
            .exits(0)
            .out,
    )
    .unwrap();
    assert!(
        (47e3..49e3).contains(&part(&estimates["estimates"][0], "transitions")),
        "{estimates}"
    );
}

#[test]
fn a_thread_clears_gramines_stack_and_not_the_larger_one_of_linux() {
    let program = observe(&with_calls(&[]), &[], &["./calls", "stacks", "50"]);
    assert!(part(&program, "clearing") < 50.0 * 1e6 * 0.07, "{program}");
}

#[test]
fn the_enclave_has_room_for_gramines_stacks_and_not_for_those_of_linux() {
    let folder = with_calls(&[]);
    assert_eq!(
        observe(&folder, &[], &["./calls", "pool", "64"])["enclave_bytes"],
        128 << 20
    );
    fs::write(
        folder.path("app.manifest"),
        "libos = {}\nsys.stack.size = '8M'",
    )
    .unwrap();
    assert_eq!(
        again(&folder, &["--manifest", "app.manifest"])["enclave_bytes"],
        1 << 30
    );
}

#[test]
fn a_file_is_read_at_each_mapping_and_written_back_whole() {
    let folder = with_table();
    let mapping = observe(
        &folder,
        &["--trusted", "data"],
        &["bin/calls", "map", "100"],
    );
    assert!(part(&mapping, "hashing") > 100e6 * 3.0, "{mapping}");

    let sharing = observe(&folder, &[], &["bin/calls", "share", "10"]);
    let syncs = named(&sharing["calls"], "msync");
    assert_eq!(
        (&syncs["ocalls"], &syncs["bytes"]),
        (&json!(10), &json!(10 << 20))
    );
    assert_eq!(named(&sharing["calls"], "munmap")["ocalls"], 1);
    assert!(part(&again(&folder, &["--encrypted", "data"]), "encryption") > 11e6 * 3.0);
}

#[test]
fn a_file_on_tmpfs_does_not_wait_for_the_disk() {
    let folder = with_table();
    observe(&folder, &[], &["bin/calls", "write", "10"]);
    let mut record: Value =
        serde_json::from_slice(&fs::read(folder.path("record.json")).unwrap()).unwrap();
    record["program"]["times"]["elapsed_ns"] = json!(100e9);
    let files = record["program"]["activity"]["resources"]
        .as_array_mut()
        .unwrap();
    let log = files
        .iter_mut()
        .find(|file| file["name"].as_str().unwrap().ends_with("data/log"));
    log.unwrap()["calls"][0]["slow_ns"] = json!(80_000_000_000u64);
    fs::write(folder.path("record.json"), record.to_string()).unwrap();

    let on_disk = again(&folder, &[]);
    assert!(number(&on_disk["low_ns"]) > 99e9 && on_disk["advice"].to_string().contains("tmpfs"));
    assert!(number(&again(&folder, &["--tmpfs", "data"])["high_ns"]) < 5e9);
}

#[test]
fn tmpfs_saves_at_most_half_of_the_kernels_time() {
    let folder = with_table();
    observe(&folder, &[], &["bin/calls", "read", "20000"]);
    let mut record = folder.json("record.json");
    record["program"]["times"] = json!({"elapsed_ns": 1e7, "user_ns": 0, "kernel_ns": 1e7, "parallelism": 1, "page_faults": 0});
    fs::write(folder.path("record.json"), record.to_string()).unwrap();
    let program = again(&folder, &["--tmpfs", "data"]);
    assert!(
        (4.9e6..=5e6).contains(&part(&program, "outside")),
        "{program}"
    );
}

#[test]
fn a_file_that_gramine_would_not_find_is_named() {
    let folder = with_table();
    assert_eq!(
        observe(&folder, &[], &["bin/calls", "read"])["warnings"],
        json!([])
    );
    let warnings = |options: &[&str]| again(&folder, options)["warnings"].to_string();
    assert!(warnings(&["--tmpfs", "data"]).contains("data/table must first be copied"));
    for (listed, is_denied) in [("/usr/", true), ("data/", false)] {
        fs::write(
            folder.path("app.manifest"),
            format!("sgx.trusted_files = ['file:{listed}']"),
        )
        .unwrap();
        assert_eq!(
            warnings(&["--manifest", "app.manifest"]).contains("data/table"),
            is_denied
        );
    }
    estimate(&folder, &["--record", "record.json"], &["true"])
        .refuses("no run overwrites a record");
}

#[test]
fn a_stack_that_is_asked_for_keeps_its_size() {
    let program = observe(&with_calls(&[]), &[], &["./calls", "large-stacks", "64"]);
    assert_eq!(program["enclave_bytes"], 1 << 30);
}

#[test]
fn a_fork_copies_shared_and_reserved_memory_and_maps_the_code_again() {
    let program = observe(&with_calls(&[]), &[], &["./calls", "fork", "100"]);
    let copied = number(&named(&program["calls"], "clone")["bytes"]) / f64::from(1 << 20);
    assert!((200.0..202.0).contains(&copied), "{program}");
    assert!(part(&program, "hashing") > 1e6 * 3.0, "{program}");
    assert_eq!(
        named(&program["unsupported"], "madvise")["effect"],
        "not implemented"
    );
}

#[test]
fn advice_neither_breaks_a_program_nor_moves_its_cost_elsewhere() {
    let folder = with_table();
    let program = observe(&folder, &[], &["sh", "-c", "bin/calls write 100000; true"]);
    assert!(
        !program["advice"].to_string().contains("tmpfs"),
        "{program}"
    );
    let warnings = &again(&folder, &["--tmpfs", "data"])["warnings"];
    assert!(
        warnings.to_string().contains("do not share a tmpfs"),
        "{warnings}"
    );

    fs::File::create(folder.path("data/large"))
        .unwrap()
        .set_len(4 << 30)
        .unwrap();
    let program = observe(
        &folder,
        &["--trusted", "data"],
        &["sh", "-c", "ls data; true"],
    );
    assert!(
        !program["advice"].to_string().contains("Spawn less"),
        "{program}"
    );
}

#[test]
fn calls_on_many_files_share_a_row() {
    let screen = estimate(&with_calls(&[]), &[], &["./calls", "paths", "1500"])
        .exits(0)
        .out;
    assert!(
        screen
            .lines()
            .any(|line| line.starts_with("access") && line.contains(" more ")),
        "{screen}"
    );
}
