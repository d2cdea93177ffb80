//! Estimates for a user's code.

use super::*;

#[test]
fn a_sleep_is_not_work_on_encrypted_memory() {
    let fields = json!({"ocalls": 1, "outside_ns": 2.055e6, "working_set_bytes": 200 * MIB, "store_bypass_ratio": 1.01});
    let total = on_server(&of_user(2.056e6, 2.0565e6, fields)).total_ns();
    assert!(2.06e6 < total.low && total.high < 2.09e6, "{total:?}");
}

#[test]
fn memory_that_is_not_touched_is_not_encrypted_memory() {
    let high_ns = |fields| {
        on_server(&of_user(1e5, 1e5, fields))
            .part_ns(Part::EncryptedMemory)
            .high
    };
    assert!(high_ns(json!({"working_set_bytes": 200 * MIB})) > 1e4);
    assert_eq!(
        high_ns(json!({"working_set_bytes": 200 * MIB, "touched_bytes": 8192})),
        0.0
    );
}

#[test]
fn the_loaders_own_time_is_not_work() {
    let estimate = on_server(&of_user(
        50.0,
        50.0 + 200.0 + 400.0,
        json!({"loader_ns": 400}),
    ));
    assert_is(estimate.parts_ns[&Part::Work], 47.5, 65.0);
}

#[test]
fn declared_input_is_priced_and_bytes_that_may_cross_raise_only_the_high_end() {
    let copies = |fields| on_server(&of_user(1e5, 1.5e5, fields)).parts_ns[&Part::Copies];
    assert_is(copies(json!({"bytes_in": 1e6})), 80e3, 270e3);
    assert_is(copies(json!({"bytes_may_cross": 1e6})), 0.0, 270e3);
}

#[test]
fn an_estimate_below_native_names_its_cause() {
    let inside = json!([{"name": "getpid", "count": 5000, "ocalls": 0}]);
    for (fields, cause) in [
        (
            json!({"native_faults": 10_240}),
            "native code takes page faults",
        ),
        (
            json!({"calls": inside}),
            "the enclave answers getpid itself",
        ),
        (json!({"rdrand": 800}), "RDRAND"),
        (
            json!({"calls": inside, "rdrand": 9000, "native_faults": 100}),
            "getpid itself, where native code asks the kernel; and native code takes page faults",
        ),
        (json!({}), "The record does not say"),
    ] {
        let text = printed(&of_user(9e6, 4e4, fields));
        assert!(
            text.contains("below the native time, because") && text.contains(cause),
            "{text}"
        );
    }
    assert!(!printed(&of_user(9e6, 9e6, json!({"native_faults": 1}))).contains("below"));
}

#[test]
fn a_call_is_told_from_its_ocalls_and_each_of_its_callers_is_named() {
    let calls = json!([{"name": "read", "count": 3, "ocalls": 12, "callers": ["fill", "load"], "other_callers": ["peek"]}]);
    let text = printed(&of_user(1e3, 2.4e3, json!({"ocalls": 12, "calls": calls})));
    assert!(
        text.contains("3 × read (OCALLs: 12), from fill < load, and from peek"),
        "{text}"
    );
}

#[test]
fn ocalls_are_named_with_their_callers_and_so_are_absent_files() {
    let calls = json!([{"name": "clock_gettime", "count": 6, "ocalls": 6, "bytes": 96, "callers": ["tokio::time::now"]}]);
    let record = of_user(
        1e3,
        2.4e3,
        json!({"ocalls": 6, "calls": calls, "absent_paths": ["/etc/localtime"]}),
    );
    let text = printed(&record);
    assert!(
        text.contains("6 × clock_gettime, from tokio::time::now")
            && text.contains("/etc/localtime"),
        "{text}"
    );
    let json = Estimates::new(&record, profile("server")).to_json();
    assert_eq!(
        json["estimates"][0]["calls"][0]["callers"],
        calls[0]["callers"]
    );
}

#[test]
fn one_lucky_native_round_does_not_make_the_work_larger() {
    let ratio = json!({"value": 1.0, "low": 0.9, "high": 1.3});
    let record = of_user(1e6, 1.2e6, json!({"ratio": ratio, "ecalls": 0}));
    assert_is(on_server(&record).parts_ns[&Part::Work], 0.95e6, 1.3e6);
}
