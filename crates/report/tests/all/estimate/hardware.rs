//! A record from hardware as a profile.

use super::*;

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
