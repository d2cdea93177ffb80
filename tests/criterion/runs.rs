//! What is measured, and what is reported of the rest.

use serde_json::Value;

use crate::support::{ENCLAVE, Ran, result};
use crate::{User, bench_named};

const FORMS: &str = include_str!("../../crates/criterion/tests/forms.rs");
const FAILING: &str = include_str!("../../crates/criterion/tests/failing.rs");
const OLDER: &str = include_str!("../../crates/criterion/tests/older.rs");

fn forms() -> User {
    let user = User::new(&[("forms", FORMS)], "");
    user.write("mine/data/input.txt", "some input");
    user
}

/// A short run that ends with this status and leaves the user's tree as it was, and its record.
#[track_caller]
fn measure(user: &User, options: &str, status: i32) -> (Ran, Value) {
    let before = user.tree();
    let ran = user.run(&format!(
        "run --quick --measurement-time 0.02 --record ../run.json {options}"
    ));
    assert_eq!(ran.status, Some(status), "{}\n{}", ran.out, ran.err);
    assert_eq!(user.tree(), before);
    (ran, user.0.json("run.json"))
}

#[track_caller]
fn inside<'a>(record: &'a Value, id: &str) -> &'a Value {
    result(record, &format!("{id}/{ENCLAVE}"))
}

#[test]
fn each_form_times_and_counts_what_criterion_times() {
    let (_, record) = measure(&forms(), "^a?sync/", 0);
    // Making the output is one OCALL. Dropping it, or an input that the routine owns, is another.
    for (id, ocalls) in [
        ("sync/iter", 2.0),
        ("sync/batched", 2.0),
        ("sync/batched_ref", 1.0),
        ("sync/large_drop", 1.0),
        ("sync/with_setup", 1.0),
        ("async/iter", 2.0),
        ("async/batched", 2.0),
        ("async/batched_ref", 1.0),
        ("async/large_drop", 1.0),
    ] {
        assert_eq!(result(&record, &format!("{id}/native"))["status"], "ok");
        for id in [id, &format!("{id}/per-ecall")] {
            let result = inside(&record, id);
            assert_eq!(result["ocalls"], ocalls, "{result:#}");
            assert_eq!(result["calls"][0]["name"], "clock_gettime", "{result:#}");
        }
    }
}

#[test]
fn ids_are_criterions_and_filters_work_on_them() {
    let user = forms();
    let expected = ["a <b> \"c\", é|(d)", "alone/1", "sum/bytes/4096", "sum/8"];
    assert_eq!(user.ids("é|alone|^sum/"), expected);

    let (ran, record) = measure(&user, "é|^sum/", 0);
    assert!(ran.out.contains(expected[0]), "{}", ran.out);
    assert_eq!(inside(&record, expected[0])["status"], "ok");
    assert!(!record.to_string().contains("alone/1"));

    let bytes_in = |id| inside(&record, id)["bytes_in"].as_f64().unwrap_or(0.0);
    assert_eq!(
        inside(&record, "sum/bytes/4096")["bytes_per_operation"],
        4096
    );
    assert_eq!(bytes_in("sum/bytes/4096"), 0.0);
    assert_eq!(bytes_in("sum/bytes/4096/per-ecall"), 4096.0);
    assert_eq!(bytes_in("sum/8/per-ecall"), 0.0);
    assert_eq!(inside(&record, "sum/8/per-ecall")["ecalls"], 1.0);
}

#[test]
fn an_id_that_is_taken_gets_the_name_of_its_target() {
    let ids = [
        ("a", "x"),
        ("b", "x"),
        ("c", "ecall_empty"),
        ("d", "y"),
        ("e", "y/per-ecall"),
    ];
    let sources = ids.map(|(target, id)| (target, bench_named(&format!("{id:?}"))));
    let user = User::new(
        &sources
            .each_ref()
            .map(|(target, source)| (*target, source.as_str())),
        "",
    );
    let expected = ["x (a)", "x (b)", "ecall_empty (c)", "y", "y/per-ecall (e)"];
    assert_eq!(user.ids("--benches"), expected);
}

#[test]
fn batch_sets_the_operations_in_one_ecall() {
    let (_, record) = measure(
        &forms(),
        "--batch 4 ^sum/8|^sync/batched/|^sync/with_setup",
        0,
    );
    let notes = &inside(&record, "sync/with_setup")["notes"];
    assert!(notes.to_string().contains("after 1 operation,"), "{notes}");
    for id in ["sum/8", "sync/batched"] {
        assert_eq!(inside(&record, id)["ecalls"], 0.25, "{id}");
        assert_eq!(inside(&record, &format!("{id}/per-ecall"))["ecalls"], 1.0);
    }
}

#[test]
fn an_input_file_costs_ocalls_only_in_the_timed_part() {
    let (_, record) = measure(&forms(), "^file/", 0);
    assert_eq!(inside(&record, "file/before")["ocalls"], 0.0);
    let timed = inside(&record, "file/timed");
    for name in ["openat", "read", "close"] {
        let mut calls = timed["calls"].as_array().unwrap().iter();
        let call = calls.find(|call| call["name"] == name);
        assert!(call.unwrap()["ocalls"].as_f64() >= Some(1.0), "{timed:#}");
    }
}

#[test]
fn a_benchmark_fails_or_is_skipped_alone_with_its_reason() {
    let user = User::new(&[("failing", FAILING)], "");
    let (ran, record) = measure(&user, "--timeout 10s", 1);
    for id in ["first", "last"] {
        assert_eq!(inside(&record, id)["status"], "ok");
    }
    for (id, status, cause) in [
        ("panics", "failed", "wrong sum"),
        ("panics_in_setup", "failed", "no input"),
        ("hangs", "failed", "--timeout"),
        ("crashes", "failed", "SIGSEGV"),
        ("writes", "skipped", "written.txt"),
        ("custom", "skipped", "iter_custom"),
        ("cycles", "skipped", "Cycles"),
    ] {
        let result = inside(&record, id);
        assert_eq!(result["status"], status, "{result:#}");
        assert!(result["reason"].to_string().contains(cause), "{result:#}");
    }
    let screen = ran.out + &ran.err;
    assert!(
        screen.contains("unloadable") && screen.contains("there is no test data"),
        "{screen}"
    );
}

#[test]
fn every_version_has_the_stand_in() {
    let versions =
        ["0.3.6", "0.4.0", "0.5.1", "0.6.0", "0.7.0"].map(|version| ("criterion", version));
    for (name, version) in versions
        .into_iter()
        .chain([("codspeed-criterion-compat", "4.0.0")])
    {
        let user = User::with_criterion(name, version);
        let head = format!(
            "[dev-dependencies]\ncriterion = {{ package = '{name}', path = '../criterion' }}\n"
        );
        user.add_crate("mine", &head, &[("older", OLDER)], "");
        let expected =
            r#"inputs/1 inputs/2 functions/one same both/f/"a" both/f/"b" both/g/"a" both/g/"b""#;
        assert_eq!(user.ids("").join(" "), expected, "{version}");
    }
}

#[test]
fn an_id_that_depends_on_the_machine_is_measured_natively() {
    let source = bench_named(r#"&std::fs::metadata("/etc/passwd").is_ok().to_string()"#);
    let (_, record) = measure(&User::new(&[("machine", &source)], ""), "^true/", 0);
    assert_eq!(result(&record, "true/native")["status"], "ok");
    assert_eq!(inside(&record, "true")["status"], "skipped");
}

#[test]
fn the_heap_has_holes_as_criterions_has() {
    let holes = r#"{
        extern "C" { fn mallinfo() -> Counts; }
        #[repr(C)] struct Counts([i32; 10]);
        let Counts([_, holes, small_holes, ..]) = unsafe { mallinfo() };
        &(holes + small_holes > 20).to_string()
    }"#;
    assert_eq!(
        User::new(&[("heap", &bench_named(holes))], "").ids(""),
        ["true"]
    );
}
