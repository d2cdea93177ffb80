//! The model, on records of planted values. None of these numbers was measured.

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
fn a_hardware_record_prices_a_run_and_checks_the_benchmarks_that_gave_no_price() {
    let mut hardware = machine("hw", 2.0, 19_998.0);
    hardware[3]["median_ns"] = json!(9e6);
    let simulated = record(machine(SIM, 1.0, 200.0));
    let estimates = Estimates::new(
        &simulated,
        Target::from_record("x.json", record(hardware)).unwrap(),
    );

    let estimate = estimates
        .rows
        .get("a/sim-builtin")
        .unwrap()
        .estimate
        .as_ref()
        .unwrap();
    assert_is(estimate.parts_ns[&Part::Transitions], 18_000.0, 30_000.0);
    assert_is(estimate.parts_ns[&Part::Work], 19_000.0, 26_000.0);
    let json = estimates.to_json();
    let checks = json["against_measurement"].as_array().unwrap().iter();
    let verdicts: Vec<_> = checks
        .map(|check| json!([check["id"], check["within"]]))
        .collect();
    assert_eq!(
        json!(verdicts),
        json!([
            ["a/sim-builtin", true],
            ["b/sim-builtin", true],
            ["c/sim-builtin", false]
        ])
    );
    assert!(estimates.to_string().contains("in 2 of 3 benchmarks"));
}

#[test]
fn a_hardware_record_gives_the_prices_of_copies_memory_faults_creation_and_instructions() {
    let touch = |runtime, mib: u64, time_ns| {
        let fields = json!({"role": "random-access", "working_set_bytes": mib * MIB});
        result(&format!("touch{mib}"), runtime, 50.0, time_ns, fields)
    };
    let create = |runtime, mib: u64, time_ns| {
        let fields = json!({"role": "creation", "committed_pages": mib * 256});
        result(&format!("create{mib}"), runtime, 1.0, time_ns, fields)
    };
    let copy = json!({"role": "copy-in", "size": 8192, "ecalls": 1, "bytes_in": 8192});
    let hardware = record(vec![
        empty_ecall("hw", 4998.0),
        result("copy", "hw", 100.0, 5100.0 + 4096.0, copy),
        touch("hw", 64, 150.0),
        touch("hw", 180, 20_050.0),
        create("hw", 1, 12e6),
        create("hw", 64, 138e6),
        create("hw", 200, 1010e6),
        result(
            "key",
            "hw",
            1.0,
            12_000.0,
            json!({"ecalls": 1, "egetkey": 1}),
        ),
        result(
            "stores",
            "hw",
            1000.0,
            2000.0,
            json!({"store_bypass_ratio": 3}),
        ),
    ]);
    let part = |simulated: Value, part| {
        let profile = Target::from_record("x.json", hardware.clone()).unwrap();
        outcome(&record(vec![simulated]), profile).unwrap().parts_ns[&part]
    };
    let job = |fields| result("job", SIM, 1000.0, 1000.0, fields);
    assert_is(
        part(job(json!({"bytes_in": 1000})), Part::Copies),
        400.0,
        650.0,
    );
    assert_is(
        part(touch(SIM, 32, 50.0), Part::EncryptedMemory),
        80.0,
        130.0,
    );
    let paging = job(json!({"faults": 2, "emulated_epc_bytes": 90 * MIB}));
    assert_is(part(paging, Part::Paging), 36_000.0, 60_000.0);
    assert_is(part(create(SIM, 20, 1.0), Part::Creation), 40e6, 65e6);
    assert_is(part(create(SIM, 398, 1.0), Part::Creation), 1600e6, 2600e6);
    assert_is(
        part(job(json!({"egetkey": 1})), Part::Instructions),
        5600.0,
        9100.0,
    );
    assert_is(
        part(job(json!({"store_bypass_ratio": 2})), Part::StoreBypass),
        375.0,
        575.0,
    );
}

#[test]
fn what_a_hardware_record_did_not_measure_is_unknown() {
    let hardware = Target::from_record("x.json", record(vec![empty_ecall("hw", 5000.0)])).unwrap();
    let simulated = record(vec![result("job", SIM, 1e3, 1e3, json!({"ocalls": 1}))]);
    assert_eq!(
        missing(&outcome(&simulated, hardware).unwrap()),
        [Part::Transitions]
    );
}

#[test]
fn only_a_hardware_record_is_a_profile() {
    for runtime in [SIM, "native", "occlum-hw"] {
        let error =
            Target::from_record("x.json", record(machine(runtime, 1.0, 200.0))).unwrap_err();
        assert!(error.to_string().contains("not a hardware record"));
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
fn a_sleep_is_not_work_on_encrypted_memory() {
    let fields = json!({"ocalls": 1, "outside_ns": 2.055e6, "working_set_bytes": 200 * MIB, "store_bypass_ratio": 1.01});
    let total = on_server(&of_user(2.056e6, 2.0565e6, fields)).total_ns();
    assert!(2.06e6 < total.low && total.high < 2.09e6, "{total:?}");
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
