use crate::common::*;
use sgx_bench_record::{Record, Role, Status, Versus};
use sgx_bench_report::{export, terminal};

fn render(record: &Record) -> String {
    terminal::after_run(record, &[], terminal::Detail::Verbose)
}

#[test]
fn a_row_has_its_time_the_baselines_the_ratio_and_its_calls() {
    let mut results = pair("ecall_empty/RT", "hw", 2.0, 1000.0).to_vec();
    results.push(with(timed("pipe_write/RT/4096", "hw", 2048.0), |it| {
        it.benchmark.bytes_per_operation = Some(4096)
    }));
    results.push(timed("spawn_fork/RT", "native", 1e5));
    let table = render(&record(results));
    assert_has(
        &table,
        "ecall time native ratio [95%] calls ecall_empty/hw 2.00 µs 2.00 ns 1000 [990, 1010] 1 E",
    );
    assert_lacks(&table, "ecall_empty/native");
    assert_has(&table, "spawn_fork/native 100 µs");
    assert_has(&table, "pipe_write/hw, 4 KiB 2.05 µs 2.00 GB/s");
    assert_has(&table, "Runtimes: native, hw (hardware)");
    assert_lacks(&table, "imulated");
}

#[test]
fn a_time_is_the_fastest_round_everywhere_unless_the_work_takes_a_random_time() {
    let mut record = record(pair("work/RT", "hw", 100.0, 2.0).to_vec());
    record.results[1].pairing.twin_median_ns = Some(100.0);
    record
        .results
        .push(with(timed("search/RT", "hw", 700.0), |it| {
            it.benchmark.role = Role::RandomTime
        }));
    for result in &mut record.results {
        set_rounds(result, &[0.8, 1.0, 1.1]);
    }
    let table = render(&record);
    assert_has(&table, "a time is the fastest round");
    assert_has(&table, "work/hw 160 ns 80.0 ns 2.0 [");
    assert_has(&table, "search/hw (median) 700 ns");
    let markdown = export::render(&record, export::Format::Markdown, &[]).unwrap();
    for text in [table, markdown, visible(&page(&[record]))] {
        for shown in ["fastest round", "160 ns", "80.0 ns", "700 ns"] {
            assert_has(&text, shown);
        }
        for hidden in ["200 ns", "100 ns", "560 ns"] {
            assert_lacks(&text, hidden);
        }
    }
}

#[test]
fn the_enclosing_ecall_is_shown_from_one_percent_at_five_microseconds() {
    let table = |runtime, enclosing_ecalls| {
        let enclosing_ecalls = Some(enclosing_ecalls);
        render(&record(vec![with(
            timed("work/RT", runtime, 100.0),
            |it| it.counts.enclosing_ecalls = enclosing_ecalls,
        )]))
    };
    assert_lacks(&table("hw", 0.0001), "harness");
    assert_lacks(&table("sim-builtin", 0.005), "harness");
    assert_has(&table("hw", 0.005), "work/hw (harness 25%)");
    assert_has(&table("hw", 0.005), "5 µs an ECALL");
}

#[test]
fn a_baseline_that_could_mislead_is_explained() {
    let table = |pattern, runtime| render(&record(pair(pattern, runtime, 60.0, 1.0).to_vec()));
    assert_has(
        &table("ecall_switchless/RT", "hw"),
        "round trip between two cores",
    );
    assert_has(
        &table("epc_touch/random/RT/4096", "sim-intel"),
        "has no EPC",
    );
    assert_lacks(&table("epc_touch/random/RT/4096", "hw"), "has no EPC");
}

#[test]
fn it_fits_whatever_the_ids() {
    assert_fit_for_terminal(&render(&hostile()));
    let extreme = pair("x/RT", "hw", 1e6, 9e11)
        .map(|result| with(result, |it| it.memory.faults = Some(1e17)));
    assert_fit_for_terminal(&render(&record(extreme.to_vec())));
}

#[test]
fn the_libraries_are_compared_only_by_a_paired_ratio() {
    let mut record = record(vec![
        timed("p256_keygen/openssl/RT", "hw", 40_000.0),
        timed("p256_keygen/ring/RT", "hw", 10_000.0),
    ]);
    assert_lacks(&render(&record), "ring over");
    for (value, end) in [
        (2.0, "2.00 [1.99, 2.01] openssl"),
        (1.0, "1.00 [0.99, 1.01] neither"),
    ] {
        record.results[1].pairing.versus = Some(Versus {
            id: "p256_keygen/openssl/hw".into(),
            variant: "openssl".into(),
            ratio: ratio(value),
            median_ns: 20_000.0 * value,
            other_median_ns: 20_000.0,
        });
        assert_has(&render(&record), &format!("p256_keygen/hw {end}"));
        assert_lacks(&render(&record), "20.0 µs");
    }
}

#[test]
fn a_noisy_control_speaks() {
    let noisy = record(vec![control(1.05)]);
    assert_has(&render(&noisy), "too noisy");
    assert_has(&render(&noisy), "only CPU-bound work");
    assert_has(&render(&noisy), "control_noise/native");
    assert_lacks(&render(&record(vec![control(1.005)])), "noisy");
}

#[test]
fn figures_that_are_not_hardware_costs_are_labelled() {
    let paging = with(
        timed("epc_paging/RT/33554432", "sim-builtin+mine", 9000.0),
        |it| {
            it.memory.faults = Some(0.75);
            it.memory.emulated_epc_bytes = Some(8 * MIB);
        },
    );
    let table = render(&record(vec![paging, timed("host_call/RT", "wamr", 50.0)]));
    assert_has(
        &table,
        "Simulated figures are not hardware costs: sim-builtin+mine.",
    );
    assert_has(&table, "emulated EPC of 8 MiB");
    assert_has(&table, "32 MiB 9.00 µs 0.750");
    assert_has(&table, "host_call/wamr (interpreter)");
}

#[test]
fn notes_appear_once_and_a_failure_has_no_figures() {
    let mut record = full("sim-builtin", 400.0);
    let failed = unmeasured("x/RT", "sim-builtin", Status::Failed, "wrong answer");
    record
        .results
        .push(with(failed, |it| it.times.median_ns = Some(777.0)));
    let table = render(&record);
    assert_eq!(table.matches("Where a buffer lies").count(), 1);
    assert_has(&table, "epc_touch/random/sim-builtin, 256 KiB *");
    assert_has(
        &table,
        "skipped spawn_fork/sim-builtin: an enclave cannot fork",
    );
    assert_has(&table, "FAILED x/sim-builtin: wrong answer");
    assert_lacks(&table, "777 ns");
}
