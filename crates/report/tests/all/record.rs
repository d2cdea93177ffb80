use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::common::*;
use serde_json::{Value, json};
use sgx_bench_compare as compare;
use sgx_bench_record::{Access, Boundary, Record, Role};
use sgx_bench_report::export::{self, Format};
use sgx_bench_report::labels::cautions;
use sgx_bench_text::plain;

const FROZEN: &str = include_str!("../data/format-1.json");

fn read(bytes: impl AsRef<[u8]>) -> anyhow::Result<Record> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input.json");
    fs::write(&path, bytes).unwrap();
    Record::read(&path)
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, cause: &str) {
    let message = read(bytes).unwrap_err().to_string();
    assert_has(&message, "input.json");
    assert_has(&message, cause);
}

/// A record with the fields of the contract and no others.
fn minimal() -> Value {
    json!({"format": 1, "complete": true, "machine": {"cpu": "Planted CPU"}, "build": {}, "results": [
        {"id": "pipe_write/gramine-direct/4096", "runtime": "gramine-direct", "status": "ok", "reason": null,
         "median_ns": 3000, "twin": "pipe_write/native-worker/4096",
         "ratio": {"value": 3, "low": 2.5, "high": 3.5}, "ecalls": null, "ocalls": null}]})
}

/// Later versions may write more fields, and must keep all of these.
fn assert_holds(written: &Value, frozen: &Value, place: &str) {
    match frozen {
        Value::Object(fields) => {
            for (name, value) in fields {
                let place = format!("{place}/{name}");
                assert_holds(written.get(name).expect(&place), value, &place);
            }
        }
        Value::Array(items) => {
            assert_eq!(
                written.as_array().map(Vec::len),
                Some(items.len()),
                "{place}"
            );
            for (index, item) in items.iter().enumerate() {
                assert_holds(&written[index], item, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(written, frozen, "{place}"),
    }
}

#[test]
fn the_frozen_sample_is_read_whole_and_written_without_loss() {
    let record = read(FROZEN).unwrap();
    let mut stored = record.clone();
    for result in &mut stored.results {
        result.counts = result.as_stored().0.clone();
        result.migrated = None;
    }
    assert_holds(&json!(stored), &FROZEN.parse().unwrap(), "");
    assert_eq!(reloaded(&stored), stored);

    let table = export::render(&record, Format::Text, &[]).unwrap();
    assert_fit_for_terminal(&table);
    let page = page(std::slice::from_ref(&record)).replace("<wbr>", "");
    for result in &record.results {
        assert!(
            table.contains(result.name()) && page.contains(&result.id),
            "{}",
            result.id
        );
    }
    assert!(
        !compare::compare(&record, &record, threshold(0.0))
            .unwrap()
            .has_findings()
    );
}

#[test]
fn encoding_line_ends_key_order_and_unknown_fields_change_nothing() {
    let mut extended: Value = FROZEN.parse().unwrap();
    extended["later"] = json!({"a": [1]});
    extended["machine"]["later"] = json!(1);
    extended["results"][0]["later"] = json!("x");
    let marked = format!("\u{feff}{FROZEN}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let variants: [Vec<u8>; 5] = [
        marked.clone().into(),
        FROZEN.replace('\n', "\r\n").into(),
        extended.to_string().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ];
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_refused(utf16(FROZEN, order), "UTF-16 without a byte-order mark");
    }
    for variant in variants {
        assert_eq!(read(variant).unwrap(), read(FROZEN).unwrap());
    }
}

#[test]
fn a_minimal_record_works_everywhere() {
    let mut json = minimal();
    json["warnings"] = Value::Null;
    let record = read(json.to_string()).unwrap();
    let table = export::render(&record, Format::Text, &[]).unwrap();
    assert_has(&table, "pipe time native ratio");
    assert_has(&table, "not hardware costs: gramine-direct");
    assert_has(
        &export::render(&record, Format::Csv, &[]).unwrap(),
        ",pipe,4096,",
    );
    assert_has(
        &compare::compare(&record, &record, threshold(5.0))
            .unwrap()
            .text(true),
        "+0.0% ok",
    );
    assert_has(&page(&[record]), "gramine-direct (simulated)");
}

#[test]
fn an_older_result_gets_its_facts_from_the_table_and_a_newer_one_keeps_its_own() {
    let loaded = |id: &str, fields: Value| {
        let mut json = minimal();
        json["results"][0] = json!({"id": id, "runtime": "hw", "status": "ok", "ecalls": 0.25});
        json["results"][0]
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        read(json.to_string()).unwrap().results.remove(0)
    };
    let namesake = json!({"family": "own", "role": "a later role"});
    for (id, fields, family, role, gates, ecalls) in [
        (
            "ecall_buffer/in/hw/64",
            json!({}),
            "ecall",
            Role::Boundary(Boundary::CopyIn),
            true,
            0.25,
        ),
        (
            "ecall_buffer/out_unaligned/hw/64",
            json!({}),
            "ecall",
            Role::Work,
            true,
            0.25,
        ),
        ("pipe_write/hw/64", json!({}), "pipe", Role::Work, true, 0.0),
        (
            "epc_touch/sequential/hw/64",
            json!({}),
            "epc",
            Role::Access(Access::Sequential),
            false,
            0.0,
        ),
        ("unheard_of/hw", json!({}), "other", Role::Work, true, 0.25),
        ("epc_touch/hw", namesake, "own", Role::Work, true, 0.25),
    ] {
        let result = loaded(id, fields);
        let benchmark = &result.benchmark;
        assert_eq!(
            (&*benchmark.family, benchmark.role, benchmark.gates),
            (family, role, gates)
        );
        assert_eq!(result.counts.ecalls, Some(ecalls), "{id}");
        assert_eq!(result.counts.enclosing_ecalls.unwrap_or(0.0), 0.25 - ecalls);
        assert_eq!(result.as_stored().0.ecalls, Some(0.25));
    }
    let criterion = loaded("a/hw/7/hw", json!({"name": "a/hw/7", "family": "own"}));
    assert_eq!((criterion.name(), criterion.sized()), ("a/hw/7", None));
}

#[test]
fn other_files_are_refused_with_the_cause() {
    assert_refused("", "empty");
    assert_refused("\u{feff} \r\n", "empty");
    assert_refused("[1, true]", "not a record");
    assert_refused("# Histogram\n000000 000001\n", "not a record");
    assert_refused(b"\x7fELF\x02\xff\xff", "not a record");
    assert_refused(r#"{"epc_bytes": null, "checks": []}"#, "not a record");
    assert_refused(r#"{"format": "1", "results": []}"#, "not a record");
    assert_refused(r#"{"format": 1}"#, "not a record");
    assert_refused(r#"{"results": 7, "format": 2}"#, "format 2 is newer");
    assert_refused(format!("{FROZEN}{FROZEN}"), "not valid JSON");
    assert_refused(vec![b' '; (16 << 20) + 1], "limit of 16 MiB");
    let missing = Record::read(Path::new("no/such.json")).unwrap_err();
    assert_has(&missing.to_string(), "no/such.json: cannot be read");
}

#[test]
fn a_record_cut_anywhere_is_called_truncated() {
    let whole = minimal().to_string().replace("Planted", "Plantéd");
    for length in 1..whole.len() {
        assert_refused(&whole.as_bytes()[..length], "truncated");
    }
}

#[test]
fn figures_that_no_run_can_give_are_refused() {
    for (field, value, cause) in [
        ("median_ns", json!(0), "median_ns is 0"),
        ("median_ns", json!(-5), "median_ns is -5"),
        ("median_ns", json!(1e300), "median_ns is 1e300"),
        ("median_ns", json!("fast"), "invalid type"),
        ("ecalls", json!(-1), "ecalls is -1"),
        ("best_ns", json!(0), "best_ns is 0"),
        ("best_ns", json!(3001), "above the median_ns"),
        ("enclosing_ecalls", json!(-1), "enclosing_ecalls is -1"),
        ("bytes_in", json!(-1), "bytes_in is -1"),
        ("store_bypass_ratio", json!(0), "store_bypass_ratio is 0"),
        (
            "rounds",
            json!([{"median_ns": 0}]),
            "the median_ns of a round is 0",
        ),
        (
            "rounds",
            json!([{"median_ns": 1, "ratio": -1}]),
            "the ratio of a round is -1",
        ),
        (
            "tails",
            json!({"samples": 9, "min_ns": 1, "mean_ns": 3, "max_ns": 2}),
            "mean_ns",
        ),
        ("status", json!("fine"), "4096\": unknown variant"),
        (
            "ratio",
            json!({"value": 0, "low": 0, "high": 0}),
            "a ratio is 0",
        ),
        (
            "ratio",
            json!({"value": 2, "low": 3, "high": 1}),
            "outside its interval",
        ),
        (
            "tails",
            json!({"samples": 9, "min_ns": 9, "max_ns": 1}),
            "do not rise",
        ),
    ] {
        let mut json = minimal();
        json["results"][0][field] = value;
        assert_refused(json.to_string(), cause);
    }
}

#[test]
fn a_repeated_id_is_refused_in_words_safe_to_print() {
    let twice = record(vec![timed("a\u{1b}[2J/RT", "hw", 1.0); 2]);
    assert_refused(
        serde_json::to_string(&twice).unwrap(),
        r"a\u{1b}[2J/hw appears twice",
    );
}

#[test]
fn writing_replaces_the_file_and_leaves_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (
        folder.path().join("new/record.json"),
        folder.path().join("link"),
    );
    record(vec![]).write(&path).unwrap();
    let first = fs::File::open(&path).unwrap();
    symlink(&path, &link).unwrap();
    let second = reloaded(&record(vec![control(1.0)]));
    second.write(&link).unwrap();

    assert_eq!(Record::read(&path).unwrap(), second);
    assert_eq!(
        serde_json::from_reader::<_, Record>(first).unwrap(),
        record(vec![])
    );
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    let ordinary = fs::File::create(folder.path().join("ordinary")).unwrap();
    let mode = |metadata: std::io::Result<fs::Metadata>| metadata.unwrap().permissions().mode();
    assert_eq!(mode(fs::metadata(&path)), mode(ordinary.metadata()));
    assert_has(
        &format!("{:#}", second.write(folder.path()).unwrap_err()),
        "not a regular file",
    );
}

#[test]
fn cautions_are_for_incomplete_records_and_a_control_off_by_over_a_percent() {
    for (ratio, expected) in [(0.989, 1), (0.99, 0), (1.01, 0), (1.011, 1)] {
        assert_eq!(
            cautions(&record(vec![control(ratio)])).len(),
            expected,
            "{ratio}"
        );
    }
    let incomplete = Record {
        complete: false,
        ..record(vec![])
    };
    assert_has(&cautions(&incomplete)[0], "incomplete");
}

#[test]
fn plain_text_cannot_steer_a_terminal() {
    assert_eq!(
        plain("µs\u{1b}[0m\r\n\u{9b}\u{202e}"),
        r"µs\u{1b}[0m  \u{9b}\u{202e}"
    );
}
