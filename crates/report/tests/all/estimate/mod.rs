//! The model, on records of planted values. None of these numbers was measured.

mod hardware;
mod user_code;

use serde_json::{Value, json};
use sgx_bench_estimate::{Estimate, Part, Profile, Range};
use sgx_bench_record::Record;
use sgx_bench_report::estimates::{Estimates, Target};
use sgx_bench_report::rows::NoFigure;

const MIB: u64 = 1 << 20;
const SIM: &str = "sim-builtin";

/// A result of ordinary work without calls or copies, and with `fields` on top.
fn result(name: &str, runtime: &str, native_ns: f64, time_ns: f64, fields: Value) -> Value {
    let mut result = json!({
        "id": format!("{name}/{runtime}"), "runtime": runtime, "status": "ok", "role": "work",
        "median_ns": time_ns, "twin_median_ns": native_ns, "store_bypass_ratio": 1.0,
        "ecalls": 0, "enclosing_ecalls": 0, "ocalls": 0, "bytes_in": 0, "bytes_out": 0,
    });
    let fields = fields.as_object().unwrap().clone();
    result.as_object_mut().unwrap().extend(fields);
    result
}

fn empty_ecall(runtime: &str, cost_ns: f64) -> Value {
    result(
        "enter",
        runtime,
        2.0,
        2.0 + cost_ns,
        json!({"role": "empty-ecall", "ecalls": 1}),
    )
}

fn record(results: Vec<Value>) -> Record {
    let machine = json!({"cpu": "Planted CPU", "vendor": "GenuineIntel", "epc_bytes": 90 * MIB});
    let record =
        json!({"format": 1, "complete": true, "machine": machine, "build": {}, "results": results});
    Record::parse(&record.to_string()).unwrap()
}

fn profile(name: &str) -> Target {
    Profile::built_in(name).unwrap().into()
}

/// Of the record's last result.
fn outcome(record: &Record, target: Target) -> Result<Estimate, NoFigure> {
    let row = Estimates::new(record, target).rows.all.pop().unwrap();
    row.estimate.ok_or_else(|| row.no_figure.unwrap())
}

fn alone(on: &str, native_ns: f64, time_ns: f64, fields: Value) -> Result<Estimate, NoFigure> {
    outcome(
        &record(vec![result("job", SIM, native_ns, time_ns, fields)]),
        profile(on),
    )
}

fn missing(estimate: &Estimate) -> Vec<Part> {
    estimate.missing.iter().map(|(part, _)| *part).collect()
}

#[track_caller]
fn assert_is(range: Range, low: f64, high: f64) {
    let is_near = |value: f64, expected: f64| (value - expected).abs() <= expected * 1e-9;
    assert!(
        is_near(range.low, low) && is_near(range.high, high),
        "{range:?}"
    );
}

/// A machine that computes `slowness` times as long as the simulator's, with its own prices.
fn machine(runtime: &str, slowness: f64, ecall_ns: f64) -> Vec<Value> {
    let mut results = vec![empty_ecall(runtime, ecall_ns)];
    for (name, work_ns) in [("a", 1e4), ("b", 1e5), ("c", 1e6)] {
        let native_ns = work_ns * slowness;
        results.push(result(
            name,
            runtime,
            native_ns,
            native_ns + ecall_ns,
            json!({"ecalls": 1}),
        ));
    }
    results
}

#[test]
fn the_simulators_price_of_a_call_does_not_reach_the_estimate() {
    for call_ns in [200.0, 9000.0] {
        let job = result(
            "job",
            SIM,
            20_000.0,
            25_000.0 + call_ns,
            json!({"ecalls": 1}),
        );
        let estimate = outcome(
            &record(vec![empty_ecall(SIM, call_ns), job]),
            profile("server"),
        )
        .unwrap();
        // The simulator showed that the work itself is slower inside. That stays, less the doubt about the call.
        let work_ns = 25_000.0 - call_ns / 4.0;
        assert_is(
            estimate.parts_ns[&Part::Work],
            0.95 * work_ns,
            1.3 * work_ns,
        );
        assert_is(estimate.parts_ns[&Part::Transitions], 3800.0, 9500.0);
        assert_eq!(estimate.parts_ns.len(), 2);
        assert!(!estimate.is_lower_bound());
    }
}

#[test]
fn without_the_empty_calls_the_work_is_the_native_time() {
    let estimate = alone("server", 1000.0, 9000.0, json!({"ecalls": 1})).unwrap();
    assert_is(estimate.parts_ns[&Part::Work], 950.0, 1300.0);
}

#[test]
fn the_harness_ecall_is_not_priced() {
    let estimate = alone("server", 100.0, 100.0, json!({"enclosing_ecalls": 0.01})).unwrap();
    assert!(!estimate.parts_ns.contains_key(&Part::Transitions));
}

#[test]
fn calls_of_parallel_threads_overlap() {
    let fields = json!({"role": "parallel", "size": 4, "size_unit": "threads", "ecalls": 1});
    let estimate = alone("server", 1.0, 50.0, fields).unwrap();
    assert_is(estimate.parts_ns[&Part::Transitions], 950.0, 2375.0);
}

#[test]
fn the_ocalls_of_a_contended_lock_are_a_lower_bound() {
    let fields = json!({"role": "random-time", "size": 2, "size_unit": "threads", "ocalls": 0.1});
    let estimate = alone("server", 50.0, 90.0, fields).unwrap();
    assert_eq!(missing(&estimate), [Part::Transitions]);
}

#[test]
fn faults_count_only_in_an_epc_of_the_profiles_size() {
    let paging = |on, working_set_mib: u64, emulated_mib: u64| {
        let fields = json!({"role": "random-access", "faults": 0.5,
            "working_set_bytes": working_set_mib * MIB, "emulated_epc_bytes": emulated_mib * MIB});
        alone(on, 40.0, 12_000.0, fields)
    };
    let counted = paging("client", 186, 93).unwrap();
    assert_is(counted.parts_ns[&Part::Paging], 4500.0, 14_000.0);
    assert_is(counted.parts_ns[&Part::Work], 38.0, 52.0);

    for on in ["client", "server"] {
        let fits = paging(on, 16, 8).unwrap();
        assert!(fits.total_ns().high < 200.0 && fits.notes[0].contains("do not apply"));
    }
    let refused = paging("client", 128, 32).unwrap_err();
    assert_eq!(
        refused.command,
        "sgx-bench run --emulated-epc 93MiB epc_paging"
    );
}

#[test]
fn a_users_large_working_set_gets_a_command_on_client_and_a_wide_range_on_server() {
    let own = json!({"family": "own", "working_set_bytes": 256 * MIB});
    let refused = alone("client", 1e6, 1e6, own.clone()).unwrap_err();
    assert_eq!(
        refused.command,
        "sgx-bench run --crate DIR --emulated-epc 93MiB"
    );
    let estimate = alone("server", 1e6, 1e6, own).unwrap();
    assert_is(estimate.parts_ns[&Part::EncryptedMemory], 0.0, 2e6);
}

#[test]
fn a_worker_gets_the_command_that_measures_it() {
    let record = record(vec![result("job", "occlum-sim", 1e3, 2e3, json!({}))]);
    let refused = outcome(&record, profile("server")).unwrap_err();
    assert_eq!(refused.command, "make bench-hw RUNTIMES=occlum-hw");
}

#[test]
fn an_unknown_price_or_count_makes_a_lower_bound() {
    for (on, fields, part) in [
        ("server", json!({"egetkey": 1}), Part::Instructions),
        ("client", json!({"ereport": 1}), Part::Instructions),
        (
            "server",
            json!({"role": "switchless-ecall"}),
            Part::Transitions,
        ),
        (
            "client",
            json!({"store_bypass_ratio": 3}),
            Part::StoreBypass,
        ),
        (
            "server",
            json!({"store_bypass_ratio": null}),
            Part::StoreBypass,
        ),
        (
            "server",
            json!({"role": "creation", "size": MIB}),
            Part::Creation,
        ),
        (
            "server",
            json!({"ecalls": 1, "bytes_in": null, "bytes_out": null}),
            Part::Copies,
        ),
    ] {
        let estimate = alone(on, 1000.0, 1000.0, fields.clone()).unwrap();
        assert_eq!(missing(&estimate), [part], "{fields}");
    }
}

#[test]
fn store_bypass_from_another_vendors_cpu_has_a_wider_range_and_says_so() {
    let mut record = record(vec![result(
        "job",
        SIM,
        100.0,
        100.0,
        json!({"store_bypass_ratio": 3}),
    )]);
    let on_intel = outcome(&record, profile("server")).unwrap();
    assert_is(on_intel.parts_ns[&Part::StoreBypass], 150.0, 230.0);
    record.machine.vendor = Some("AuthenticAMD".into());
    let on_amd = outcome(&record, profile("server")).unwrap();
    assert_is(on_amd.parts_ns[&Part::StoreBypass], 70.0, 230.0);
    assert!(on_intel.notes.is_empty() && on_amd.notes[0].contains("not Intel's"));
}

#[test]
fn the_widest_combination_of_parts_stays_within_three_and_a_half_times() {
    for on in ["client", "server"] {
        for (ratio, working_set_mib) in [(1.0, 90), (8.0, 90), (1.0, 4096), (8.0, 4096)] {
            let fields = json!({"store_bypass_ratio": ratio, "working_set_bytes": working_set_mib * MIB,
                "faults": 0, "emulated_epc_bytes": 93 * MIB});
            let mut record = record(vec![result("job", SIM, 1e6, 1e6, fields)]);
            record.machine.vendor = None;
            let total = outcome(&record, profile(on)).unwrap().total_ns();
            assert!(total.high <= 3.5 * total.low, "{on} {total:?}");
        }
    }
}

#[test]
fn the_json_has_the_contracts_fields_with_own_benchmarks_first() {
    let mut results = machine(SIM, 1.0, 200.0);
    let own =
        json!({"family": "own", "ecalls": 1, "store_bypass_ratio": 2, "working_set_bytes": MIB});
    results.push(result("mine", SIM, 1000.0, 1200.0, own));
    results.push(result("mine", "native", 1000.0, 1000.0, json!({})));
    let record = record(results);
    let json = Estimates::new(&record, profile("server")).to_json();
    assert_eq!(json["profile"], "server");
    assert_eq!(json["estimates"].as_array().unwrap().len(), 5);
    let first = &json["estimates"][0];
    assert_eq!(first["id"], "mine/sim-builtin");
    let parts = first["parts"].as_object().unwrap();
    assert_eq!(parts.len(), 3);
    for end in ["low_ns", "high_ns"] {
        let times =
            ["work", "store_bypass", "transitions"].map(|part| parts[part][end].as_f64().unwrap());
        assert_eq!(first[end], times.iter().sum::<f64>());
    }
}

#[test]
fn an_older_record_gets_lower_bounds_that_name_what_is_missing() {
    let record = Record::parse(&json!({
        "format": 1, "complete": true, "machine": {}, "build": {},
        "results": [{"id": "p256_sign/ring/sim-builtin", "runtime": SIM, "status": "ok",
                     "median_ns": 20_200.0, "twin_median_ns": 20_000.0, "ecalls": 1, "ocalls": 0}],
    }).to_string())
    .unwrap();
    let text = Estimates::new(&record, profile("server")).to_string();
    for expected in [
        "≥23–36 µs",
        "with store bypass missing",
        "with copies missing",
    ] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn the_simulators_own_copying_is_not_work_and_no_size_makes_the_estimate_jump() {
    for role in ["copy-in", "work"] {
        let mut last: Option<Range> = None;
        for step in 0..300 {
            let bytes = 16.0 * 1.04f64.powi(step);
            let (native_ns, fields) = (
                5.0 + bytes / 50.0,
                json!({"role": role, "ecalls": 1, "bytes_in": bytes}),
            );
            let job = result(
                "job",
                SIM,
                native_ns,
                native_ns + 220.0 + bytes / 8.0,
                fields,
            );
            let estimate = outcome(
                &record(vec![empty_ecall(SIM, 200.0), job]),
                profile("server"),
            )
            .unwrap();
            assert_is(
                estimate.parts_ns[&Part::Work],
                0.95 * native_ns,
                1.3 * native_ns,
            );
            let total = estimate.total_ns();
            assert!(last.is_none_or(|last| (1.0..1.04).contains(&(total.high / last.high))));
            last = Some(total);
        }
    }
}

/// Of a user's benchmark that takes one ECALL, beside the simulator's empty call.
fn of_user(native_ns: f64, time_ns: f64, fields: Value) -> Record {
    let mut job = result(
        "job",
        SIM,
        native_ns,
        time_ns,
        json!({"family": "own", "ecalls": 1, "working_set_bytes": MIB}),
    );
    job.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    record(vec![empty_ecall(SIM, 200.0), job])
}

fn on_server(record: &Record) -> Estimate {
    outcome(record, profile("server")).unwrap()
}

fn printed(record: &Record) -> String {
    let text = Estimates::new(record, profile("server")).to_string();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_work_follows_the_two_times_only_as_far_as_the_paired_interval_allows() {
    let work = |low: f64, high: f64| {
        let ratio = json!({"value": high, "low": low, "high": high});
        let job = result("job", SIM, 1000.0, 1200.0, json!({"ratio": ratio}));
        on_server(&record(vec![job])).parts_ns[&Part::Work]
    };
    assert_is(work(1.0, 2.1), 0.95 * 1200.0, 1.3 * 1200.0);
    assert_is(work(0.99, 1.01), 0.95 * 1010.0, 1.3 * 1010.0);
}

#[test]
fn an_estimate_is_checked_only_against_its_own_kind_of_runtime() {
    let simulated = record(
        [
            machine(SIM, 1.0, 200.0),
            machine("gramine-direct", 1.0, 0.0),
        ]
        .concat(),
    );
    let target = Target::from_record("x.json", record(machine("hw", 1.0, 5000.0))).unwrap();
    let checks = Estimates::new(&simulated, target).to_json()["against_measurement"].to_string();
    assert!(
        checks.contains("a/sim-builtin") && !checks.contains("gramine"),
        "{checks}"
    );
}

#[test]
fn a_run_without_store_bypass_is_not_charged_for_it_again_and_says_so() {
    let mut record = of_user(1e6, 1e6, json!({"store_bypass_ratio": null}));
    record.machine.store_bypass_disabled = Some(true);
    assert!(!on_server(&record).is_lower_bound());
    assert!(printed(&record).contains("already hold that loss"));
}
