//! Sealing, reports, locks and the store bypass histogram, from the command line to the record.

mod support;

use serde_json::Value;
use support::{ENCLAVE, TestDir, result};

/// The record of a quick run, and what it printed.
fn measure(filter: &str) -> (Value, String) {
    let dir = TestDir::new();
    let ran = dir.run(&["run", "--quick", "--record", "run.json", filter]);
    let out = ran.exits(0).out;
    (dir.json("run.json"), out)
}

#[test]
fn sealing_and_reports_count_their_instructions_and_say_what_is_software() {
    let (record, out) = measure("^(un)?seal/.*/64$|^report_");
    for (id, egetkey, ereport, paired) in [
        (format!("seal/{ENCLAVE}/64"), 1.0, 0.0, true),
        (format!("unseal/{ENCLAVE}/64"), 1.0, 0.0, true),
        (format!("report_create/{ENCLAVE}"), 0.0, 1.0, false),
        (format!("report_verify/{ENCLAVE}"), 1.0, 0.0, false),
    ] {
        let found = result(&record, &id);
        let counts = ["egetkey", "ereport", "ecalls", "ocalls"].map(|name| &found[name]);
        assert_eq!(counts, [egetkey, ereport, 0.0, 0.0], "{found}");
        assert_eq!(found["ratio"].is_object(), paired, "{found}");
        let in_software = found["notes"].to_string().contains("in software");
        assert_eq!(in_software, ENCLAVE != "hw", "{found}");
    }
    assert_eq!(result(&record, "seal/native/64")["egetkey"], 0.0);
    assert!(!record.to_string().contains("report_create/native"));
    assert_eq!(out.contains("Sealing takes"), ENCLAVE == "hw", "{out}");
}

#[test]
fn locks_loop_inside_and_only_a_contended_mutex_may_make_ocalls() {
    let (record, _) = measure("^mutex_contended/");
    let results = record["results"].as_array().unwrap();
    for found in results.iter().filter(|found| found["runtime"] == ENCLAVE) {
        assert!(found["ratio"].is_object(), "{found}");
        assert_eq!(found["ecalls"], 0.0);
        let sleeps = found["id"].as_str().unwrap().contains("sleeping") && found["size"] != 1;
        assert!(sleeps || found["ocalls"] == 0.0, "{found}");
    }
}

#[test]
fn the_histogram_has_a_store_bypass_ratio_or_the_record_says_why_not() {
    let (record, out) = measure("^store_bypass/");
    let measured = record["machine"]["store_bypass_unmeasured"].is_null();
    for variant in ["plain", "unrolled"] {
        let found = result(&record, &format!("store_bypass/{variant}/{ENCLAVE}"));
        assert_eq!(found["store_bypass_ratio"].is_f64(), measured, "{found}");
    }
    assert_eq!(out.contains("That alone makes"), measured, "{out}");
}
