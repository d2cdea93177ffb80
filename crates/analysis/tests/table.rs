mod common;

use common::*;
use sgx_bench_analysis::table::render;
use sgx_bench_record::{Measurement, Status, Versus};

#[test]
fn a_row_has_time_rate_ratio_and_counts() {
    let mut results = pair("ecall_empty/RT", "hw", 2.0, 1000.0).to_vec();
    results.push(Measurement {
        bytes_per_operation: Some(4096),
        ..timed("pipe_write/RT/4096", "hw", 2048.0)
    });
    let table = render(&record(results), false);
    assert_has(&table, "ecall_empty/native 2.00 ns 500 Mop/s - - -");
    assert_has(
        &table,
        "ecall_empty/hw 2.00 µs 500 kop/s 1000 [995.0, 1005] 1 0",
    );
    assert_has(&table, "pipe_write/hw/4096 2.05 µs 2.00 GB/s");
    assert_has(&table, "Runtimes: native, hw (hardware)");
    assert_lacks(&table, "imulated");
}

#[test]
fn it_fits_whatever_the_ids() {
    assert_fit_for_terminal(&render(&hostile(), true));
    let extreme = pair("x/RT", "hw", 1e6, 9e11).map(|result| Measurement {
        faults: Some(1e17),
        ..result
    });
    assert_fit_for_terminal(&render(&record(extreme.to_vec()), true));
}

#[test]
fn the_libraries_are_compared_only_by_a_paired_ratio() {
    let mut record = record(vec![
        timed("p256_keygen/openssl/RT", "hw", 40_000.0),
        timed("p256_keygen/ring/RT", "hw", 10_000.0),
    ]);
    assert_has(
        &render(&record, false),
        "p256_keygen/hw 40.0 µs 10.0 µs - -",
    );
    for (value, end) in [
        (2.0, "20.0 µs 40.0 µs 2.000 [1.990, 2.010] OpenSSL"),
        (1.0, "20.0 µs 20.0 µs 1.000 [0.995, 1.005] neither"),
    ] {
        record.results[1].versus = Some(Versus {
            id: "p256_keygen/openssl/hw".into(),
            ratio: ratio(value),
            median_ns: 20_000.0 * value,
            other_median_ns: 20_000.0,
        });
        assert_has(&render(&record, false), &format!("p256_keygen/hw {end}"));
    }
}

#[test]
fn a_hidden_control_still_speaks() {
    let noisy = record(vec![control(1.05)]);
    assert_lacks(&render(&noisy, false), "control_noise");
    assert_has(&render(&noisy, false), "too noisy");
    assert_has(&render(&noisy, false), "CPU-bound work only");
    assert_has(&render(&noisy, true), "control_noise/native");
    assert_lacks(&render(&record(vec![control(1.005)]), true), "noisy");
}

#[test]
fn figures_that_are_not_hardware_costs_are_labelled() {
    let paging = Measurement {
        faults: Some(0.75),
        emulated_epc_bytes: Some(8 * MIB),
        ..timed("epc_paging/RT/33554432", "sim-builtin+mine", 9000.0)
    };
    let table = render(
        &record(vec![paging, timed("host_call/RT", "wamr", 50.0)]),
        false,
    );
    assert_has(
        &table,
        "Simulated figures are not hardware costs: sim-builtin+mine.",
    );
    assert_has(&table, "emulated EPC of 8 MiB");
    assert_has(&table, "33554432 emulated 9.00 µs 111 kop/s - - - 0.750");
    assert_has(&table, "host_call/wamr (interpreter)");
}

#[test]
fn notes_appear_once_and_a_failure_has_no_figures() {
    let mut record = full("sim-builtin", 400.0);
    let failed = unmeasured("x/RT", "sim-builtin", Status::Failed, "wrong answer");
    record.results.push(Measurement {
        median_ns: Some(777.0),
        ..failed
    });
    let table = render(&record, false);
    assert_eq!(table.matches("Where a buffer lies").count(), 1);
    assert_has(&table, "epc_touch/random/sim-builtin/262144 *1");
    assert_has(
        &table,
        "skipped spawn_fork/sim-builtin: an enclave cannot fork",
    );
    assert_has(&table, "FAILED x/sim-builtin: wrong answer");
    assert_lacks(&table, "777 ns");
}
