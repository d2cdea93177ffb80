//! What crosses the boundary, and how it is counted and named.

use std::fs;

use serde_json::json;

use crate::common::{call, inside, measure, with_library};

#[test]
fn requests_files_sleeps_and_instructions_are_counted() {
    let dir = with_library(include_str!("sources/boundary.c"));
    fs::create_dir(dir.path("data")).unwrap();
    fs::write(dir.path("data/input.txt"), "x".repeat(600_000)).unwrap();
    let (_, record) = measure(
        &dir,
        &[
            "--library",
            "lib.a",
            "--family",
            "own",
            "--save-image",
            "image.so",
        ],
        0,
    );
    let audit = dir.run(&["audit", "image.so"]).out;
    assert!(audit.contains("ticks (moved from +0x"), "{audit}");
    for (name, field, expected) in [
        ("request/1048576", "bytes_in", json!(1048576.0)),
        ("request/1048576", "bytes_out", json!(64.0)),
        ("request/1048576", "ecalls", json!(0.25)),
        ("unsaid", "bytes_in", json!(0.0)),
        ("unsaid", "bytes_may_cross", json!(4096.0)),
        ("digest", "bytes_may_cross", json!(4096.0)),
        ("resident", "bytes_may_cross", json!(null)),
        ("reads_first", "ocalls", json!(0.0)),
        ("reads_each_time", "ocalls", json!(5.0)),
        ("reads_each_time", "bytes_in", json!(600000.0)),
        ("looks", "ocalls", json!(0.0)),
        (
            "looks",
            "absent_paths",
            json!(["/etc/passwd", "../outside"]),
        ),
        ("ticks", "rdtsc", json!(2.0)),
        ("ticks", "absent_paths", json!([])),
        ("draws", "rdtsc", json!(0.0)),
        ("draws", "rdrand", json!(8.0)),
        ("draws", "ocalls", json!(0.0)),
    ] {
        assert_eq!(inside(&record, name)[field], expected, "{field} of {name}");
    }
    assert_eq!(
        call(inside(&record, "reads_each_time"), "read"),
        &json!({"name": "read", "count": 1.0, "ocalls": 3.0, "bytes": 600000.0, "callers": ["read_data"]})
    );
    assert!(inside(&record, "sleeps")["outside_ns"].as_f64().unwrap() >= 2e6);

    for (profile, objects) in [("server", false), ("client", true)] {
        let estimate = dir
            .run(&["estimate", "run.json", "--on", profile])
            .exits(0)
            .out;
        assert_eq!(estimate.contains("RDTSC"), objects, "{estimate}");
        assert!(estimate.contains("clock_nanosleep"), "{estimate}");
    }
}
