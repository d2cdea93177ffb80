use std::fs;

use crate::common::*;
use sgx_bench_record::{Record, Status};
use sgx_bench_report::report::{self, Options};

/// What a reader sees of the report on `records`.
fn text(records: &[Record]) -> String {
    visible(&page(records))
}

#[test]
fn cost_is_split_and_tails_are_listed() {
    let text = text(&[full("hw", 2000.0)]);
    assert_has(&text, "p256_sign/ring/hw ~1.8–3.0 µs of 12.0 µs");
    assert_has(&text, "ecall_buffer/in/hw/64 ~1.8–2.0 µs of 2.01 µs");
    assert_has(&text, "spawn_posix/hw ~1.8–3.0 µs of 402 µs");
    assert_has(
        &text,
        "p256_sign/ring/hw 10.8 µs - 12.0 µs 24.0 µs - 360 µs 2000",
    );
}

#[test]
fn simulation_stands_beside_hardware_and_is_marked() {
    let text = text(&[full("sim-intel", 400.0), full("hw", 2000.0)]);
    assert_has(
        &text,
        "Simulated figures are not hardware costs: sim-intel.",
    );
    assert_has(
        &text,
        "R1 ecall_empty/sim-intel simulated 200 [199, 201] est. ~1,900–4,800× R2 ecall_empty/hw 1000 [",
    );
    assert_has(&text, "R1 native R1 sim-intel (simulated) R2 native R2 hw");
    assert_has(&text, "R2 EPC 94 MiB");
    assert_has(&text, "operations in one call, log scale");
    assert_has(&text, "threads, log scale");
    assert_has(&text, "spawn_fork/hw: an enclave cannot fork");
}

/// A page-touch sweep from 1 MiB in steps of 4, of native times and ratios.
fn sweep(pattern: &str, runtime: &str, points: &[(f64, f64)]) -> Record {
    let results = (0..).zip(points).flat_map(|(step, &(native_ns, factor))| {
        pair(
            &format!("{pattern}/RT/{}", MIB << (2 * step)),
            runtime,
            native_ns,
            factor,
        )
    });
    record(results.collect())
}

#[test]
fn the_knee_is_where_the_enclave_alone_gets_slow() {
    let touch =
        |runtime, points: &[(f64, f64)]| text(&[sweep("epc_touch/random", runtime, points)]);
    let paging = [
        (4.0, 1.0),
        (4.0, 1.2),
        (20.0, 4.0),
        (22.0, 4.0),
        (25.0, 500.0),
    ];
    assert_has(
        &touch("hw", &paging),
        "EPC knee between 64 MiB and 256 MiB: a page goes from 88.0 ns to 12.5 µs",
    );
    assert_has(
        &touch("sim-intel", &paging),
        "a knee that no known EPC explains",
    );

    let shared_cache = [(4.0, 1.0), (4.0, 1.1), (90.0, 1.2), (100.0, 1.0)];
    let stray = [(4.0, 1.0), (4.0, 9.0), (4.0, 1.0), (4.0, 1.0)];
    for points in [&shared_cache, &paging[..4], &stray] {
        assert_has(&touch("hw", points), "no knee of its own up to 64 MiB");
    }

    let mut large_epc = sweep("epc_touch/random", "hw", &paging);
    large_epc.machine.epc_bytes = Some(65536 * MIB);
    let text = text(&[large_epc]);
    assert_lacks(&text, "EPC knee");
    assert_has(&text, "Beyond the axis: EPC 64 GiB.");
}

#[test]
fn an_emulated_knee_is_found_from_times_alone() {
    for (epc_mib, between) in [
        (2, "1 MiB and 4 MiB"),
        (8, "4 MiB and 16 MiB"),
        (16, "16 MiB and 64 MiB"),
    ] {
        let results = [1, 4, 16, 64].map(|mib| {
            let faults = (1.0 - epc_mib as f64 / mib as f64).max(0.0);
            let id = format!("epc_paging/RT/{}", mib * MIB);
            with(timed(&id, "sim-builtin", 5.0 + faults * 9000.0), |it| {
                it.memory.emulated_epc_bytes = Some(epc_mib * MIB)
            })
        });
        let text = text(&[record(results.to_vec())]);
        assert_has(
            &text,
            &format!("sim-builtin (simulated, emulated EPC) has its EPC knee between {between}"),
        );
        assert_has(&text, &format!("emulated EPC {epc_mib} MiB"));
    }
}

#[test]
fn many_records_are_all_listed_and_a_few_charted() {
    let mut records = vec![record(pair("ecall_empty/RT", "hw", 2.0, 1000.0).to_vec())];
    records.extend(
        (2..=100).map(|n| record(pair("ecall_empty/RT", "sim-intel", 2.0, f64::from(n)).to_vec())),
    );
    let page = page(&records);
    assert_eq!(page.matches("class=\"interval\"").count(), 2 * 4);
    let text = visible(&page);
    assert_has(&text, "R1 ecall_empty/hw 1000 [");
    assert_has(
        &text,
        "ecall_empty/sim-intel simulated 2.000 (R2) 100.0 (R100) 99",
    );
    assert_has(&text, "R50 record-50.json");
}

#[test]
fn doubts_reach_the_caller_and_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let failed = unmeasured("x/RT", "hw", Status::Failed, "wrong answer");
    let inputs = save(
        folder.path(),
        &[Record {
            complete: false,
            ..record(vec![failed])
        }],
    );
    let written = report::write(&inputs, &folder.path().join("out"), Options::default()).unwrap();
    assert_eq!(written.page, folder.path().join("out/index.html"));
    assert_has(
        &written.warnings[0],
        "record-1.json: The record is incomplete",
    );
    let text = visible(&fs::read_to_string(written.page).unwrap());
    assert_has(&text, "The record is incomplete");
    assert_has(&text, "FAILED x/hw: wrong answer");
}

#[test]
fn one_bad_input_leaves_no_page() {
    let folder = tempfile::tempdir().unwrap();
    let inputs = save(folder.path(), &[record(vec![]), record(vec![])]);
    let whole = fs::read_to_string(&inputs[1]).unwrap();
    let out = folder.path().join("out");
    for (content, cause) in [
        (whole[..whole.len() / 2].to_owned(), "truncated"),
        (whole.replace("\"format\": 1", "\"format\": 2"), "newer"),
        (String::new(), "empty"),
    ] {
        fs::write(&inputs[1], content).unwrap();
        let message = format!(
            "{:#}",
            report::write(&inputs, &out, Options::default()).unwrap_err()
        );
        assert_has(&message, "record-2.json");
        assert_has(&message, cause);
        assert!(!out.exists());
    }
}

#[test]
fn a_run_links_to_criterion_only_if_its_page_exists() {
    let folder = tempfile::tempdir().unwrap();
    let criterion = folder.path().join("a #b");
    let (path, page) = (
        folder.path().join("records/run.json"),
        folder.path().join("records/run.html"),
    );
    let links = |criterion_dir: &str| {
        let record = Record {
            criterion_dir: Some(criterion_dir.into()),
            ..record(vec![])
        };
        report::write_run(&record, &path, &page, &[]).unwrap();
        fs::read_to_string(&page)
            .unwrap()
            .contains("href=\"../a%20%23b/report/index.html\"")
    };
    assert!(!links("../a #b"));
    fs::create_dir_all(criterion.join("report")).unwrap();
    fs::write(criterion.join("report/index.html"), "").unwrap();
    assert!(links("../a #b"));
    assert!(links(criterion.to_str().unwrap()));
}

#[test]
fn no_readable_record_breaks_a_chart() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..30 {
        let mut record = full("hw", 2000.0);
        let kept = random.f64();
        record.results.retain(|_| random.f64() < kept);
        for result in &mut record.results {
            let [time, factor] =
                [(-5, 17), (-11, 11)].map(|(low, high)| 10f64.powi(random.i32(low..high)));
            result.times.median_ns = random
                .choice([None, Some(time), result.times.median_ns])
                .flatten();
            result.pairing.ratio = random
                .choice([None, Some(ratio(factor)), result.pairing.ratio])
                .flatten();
            result.benchmark.size = random
                .choice([None, None, Some(0), Some(u64::MAX)])
                .flatten();
        }
        let page = page(&[record]);
        assert!(!page.contains("NaN") && !page.contains("\"inf") && !page.contains(">inf"));
    }
}
