//! The gate on a user's code, and on records whose set-ups differ.

use crate::common::*;
use serde_json::json;
use sgx_bench_compare::compare;
use sgx_bench_record::Record;

const SIM: &str = "sim-builtin";

/// A run of one benchmark of a user's code with this hash.
fn run(hash: &str, native_ns: f64) -> Record {
    let mut record = record(vec![control(1.0)]);
    record
        .results
        .extend(user_code("job", SIM, native_ns, 200.0));
    for result in &mut record.results {
        set_rounds(result, &[1.0, 1.0, 1.01, 1.01, 1.02, 1.03]);
    }
    let runtimes = json!([
        {"name": "native", "kind": "native", "settings": {"own_code": hash}},
        {"name": SIM, "kind": "simulated", "settings": {"xfrm": "0xe7"}},
    ]);
    record.runtimes = serde_json::from_value(runtimes).unwrap();
    record
}

fn judged(old: &Record, new: &Record) -> (bool, String) {
    let comparison = compare(old, new, threshold(5.0)).unwrap();
    (comparison.has_findings(), comparison.text(false))
}

#[test]
fn changed_code_that_is_twice_as_slow_fails_by_default() {
    let (fails, text) = judged(&run("a", 1e5), &run("b", 2e5));
    assert!(fails);
    insta::assert_snapshot!("slower_code", text);
    assert!(!judged(&run("a", 1e5), &run("b", 1.01e5)).0);

    let mut emulated = [run("a", 1e5), run("b", 2e5)];
    for result in emulated.iter_mut().flat_map(|record| &mut record.results) {
        result.benchmark.gates = false;
    }
    assert!(judged(&emulated[0], &emulated[1]).0);
}

#[test]
fn disturbed_rounds_do_not_hide_a_large_slowdown_and_a_smaller_one_is_shown() {
    let disturbed = |hash, native_ns| {
        let mut record = run(hash, native_ns);
        for result in &mut record.results[1..] {
            set_rounds(
                result,
                &[1.0, 1.0, 1.01, 1.02, 1.05, 1.1, 1.1, 8.0, 15.0, 20.0],
            );
        }
        record
    };
    assert!(judged(&disturbed("a", 1e5), &disturbed("b", 2e5)).0);
    let (fails, text) = judged(&disturbed("a", 1e5), &disturbed("b", 1.3e5));
    assert!(!fails);
    assert_has(&text, "+30.0% noise");
    assert_has(&text, "too noisy to judge");
}

#[test]
fn a_neighbour_that_slows_every_round_but_not_the_control_raises_no_alarm() {
    let shared = |hash, native_ns, call_factor| {
        let mut record = run(hash, native_ns);
        let mut call = result(&mut full(SIM, 170.0), "ecall_empty/native").clone();
        set_rounds(&mut call, &[call_factor; 6]);
        record.results.push(call);
        record
    };
    let (fails, text) = judged(&shared("a", 1e5, 1.0), &shared("b", 1.8e5, 1.35));
    assert!(!fails, "{text}");
    assert_has(&text, "Other work shared the CPU's core");
    assert!(judged(&shared("a", 1e5, 1.0), &shared("b", 2.5e5, 1.35)).0);
    assert!(judged(&shared("a", 1e5, 1.0), &shared("b", 1.25e5, 1.03)).0);
}

#[test]
fn another_batch_is_not_comparable_and_other_benchmarks_are_an_error() {
    let (mut inside, mut batched) = (run("a", 1e3), run("a", 1e3));
    result(&mut inside, "job/sim-builtin").benchmark.batch = None;
    result(&mut batched, "job/sim-builtin").benchmark.batch = Some(1);
    assert_has(&judged(&inside, &batched).1, "1 not comparable");

    let [old, new] = ["job", "other"].map(|name| {
        let mut record = full(SIM, 170.0);
        record.results.extend(user_code(name, SIM, 1e5, 200.0));
        record
    });
    assert!(compare(&old, &new, threshold(5.0)).is_err());
}

#[test]
fn another_batch_hides_neither_a_slower_native_time_nor_more_ocalls() {
    let batched = |hash, native_ns, batch, ocalls| {
        let mut record = run(hash, native_ns);
        for result in &mut record.results[1..] {
            result.benchmark.batch = Some(batch);
        }
        result(&mut record, "job/sim-builtin").counts.ocalls = Some(ocalls);
        record
    };
    let fails = |new| judged(&batched("a", 1e5, 1, 1.0), &new).0;
    assert!(!fails(batched("b", 1e5, 64, 1.0)));
    assert!(fails(batched("b", 1e6, 64, 1.0)));
    assert!(fails(batched("b", 1e5, 64, 10.0)));
}

#[test]
fn times_that_were_not_compared_are_never_called_unchanged() {
    let (old, mut elsewhere, mut no_control) = (run("a", 1e5), run("b", 2e5), run("b", 2e5));
    elsewhere.machine.cpu = "Other CPU".into();
    no_control.results.remove(0);
    for (new, reason) in [
        (run("a", 2e5), "no code of yours differs"),
        (elsewhere, "the records come from different machines"),
        (no_control, "a record has no measured control"),
    ] {
        let (fails, text) = judged(&old, &new);
        assert!(
            !fails && !text.to_lowercase().contains("unchanged"),
            "{text}"
        );
        assert_has(&text, &format!("Times were not compared, because {reason}"));
    }
}

#[test]
fn counts_gate_on_any_machine() {
    let counted = |hash: &str, [ocalls, bytes, faults]: [f64; 3]| {
        let mut record = run(hash, 1e5);
        record.machine.cpu = hash.into();
        let job = result(&mut record, "job/sim-builtin");
        (job.counts.ocalls, job.counts.bytes_out) = (Some(ocalls), Some(bytes));
        (job.memory.faults, job.memory.emulated_epc_bytes) = (Some(faults), Some(93 * MIB));
        job.benchmark.gates = false;
        record
    };
    let old = counted("a", [0.0, 64.0, 0.5]);
    for (counts, regression) in [
        ([2.0, 64.0, 0.5], Some("(OCALLs): from 0")),
        ([0.0, 128.0, 0.5], Some("(bytes copied): +100.0%")),
        ([0.0, 64.0, 0.75], Some("(faults): +50.0%")),
        ([0.001, 32.0, 0.54], None),
    ] {
        let (fails, text) = judged(&old, &counted("b", counts));
        assert_eq!(fails, regression.is_some(), "{text}");
        assert_has(&text, regression.unwrap_or("The gate passes."));
    }
}

#[test]
fn a_simulators_overhead_is_not_compared_across_xfrms_or_mitigations() {
    let suite = |ecall_ns, xfrm: &str, mitigation: &str| {
        let mut record = Record {
            runtimes: run("a", 1.0).runtimes,
            ..full(SIM, ecall_ns)
        };
        record.runtimes[1]
            .settings
            .insert("xfrm".into(), xfrm.into());
        record
            .machine
            .mitigations
            .insert("spectre_v2".into(), mitigation.into());
        record
    };
    let old = suite(170.0, "0x207", "IBRS");
    assert!(judged(&old, &suite(260.0, "0x207", "IBRS")).0);
    for mut new in [
        suite(260.0, "0xe7", "IBRS"),
        suite(260.0, "0x207", "retpolines"),
    ] {
        let (fails, text) = judged(&old, &new);
        assert!(!fails, "{text}");
        assert_has(&text, "+52.9% not comparable");
        // Work that the simulator's costs hardly touch is still judged.
        result(&mut new, "p256_sign/openssl/sim-builtin")
            .pairing
            .ratio = Some(ratio(1.3));
        assert!(judged(&old, &new).0);
    }
}

#[test]
fn many_missing_ids_take_one_line() {
    let (old, mut new) = (full("hw", 2000.0), full("hw", 2000.0));
    new.results.truncate(5);
    let text = judged(&old, &new).1;
    let missing = text
        .lines()
        .find(|line| line.starts_with("Missing: "))
        .unwrap();
    assert!(
        missing.ends_with(" more") && text.lines().count() < 8,
        "{text}"
    );
}
