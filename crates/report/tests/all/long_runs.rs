//! Latency histograms, soak logs and series of times in the report.

use std::fs;
use std::path::PathBuf;

use crate::common::*;
use sgx_bench_report::report::{self, Options};

/// What a reader sees of the report on `inputs`, and its warnings.
fn report_on(inputs: &[PathBuf], nanoseconds: bool) -> anyhow::Result<(String, Vec<String>)> {
    let out = tempfile::tempdir()?;
    let written = report::write(
        inputs,
        out.path(),
        Options {
            nanoseconds,
            ..Options::default()
        },
    )?;
    Ok((
        visible(&fs::read_to_string(written.page)?),
        written.warnings,
    ))
}

#[test]
fn one_table_holds_every_histogram_and_keeps_overflows() {
    let folder = tempfile::tempdir().unwrap();
    let inputs = [
        "hw_idle.ct",
        "gramine-direct_vm.ct",
        "occlum-sim_irq.ct",
        "sim-intel_idle.ct",
    ]
    .map(|name| save_histogram(&folder.path().join(name), ""));
    let (text, warnings) = report_on(&inputs, false).unwrap();
    assert_has(
        &text,
        "hw_idle.ct µs assumed 2 µs 2.5 µs 7 µs above 9 µs 1234 µs 20000 20",
    );
    for simulated in ["gramine-direct_vm", "occlum-sim_irq", "sim-intel_idle"] {
        assert_has(&text, &format!("{simulated}.ct simulated"));
    }
    assert_has(&text, "thread 0 2 µs 2 µs 7 µs 7 µs 7 µs 10000 0");
    assert_has(&text, "Not drawn: 20 above 9 µs.");
    assert_has(&text, "Runs under 15 minutes are not representative.");
    assert_eq!(text.matches("wake-ups, log scale").count(), 8);
    assert_eq!(warnings, [""; 0]);
}

#[test]
fn what_a_histogram_says_of_itself_outweighs_the_option_and_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let notes =
        "# sgx-bench runtime: sim-builtin\n# sgx-bench unit: us\n# sgx-bench duration: 60.000 s";
    let inputs = [("bare.ct", ""), ("hw_idle.ct", notes)]
        .map(|(name, log)| save_histogram(&folder.path().join(name), log));
    let (text, _) = report_on(&inputs, true).unwrap();
    assert_has(&text, "bare.ct 2 ns 2.5 ns 7 ns above 9 ns");
    assert_has(&text, "hw_idle.ct · sim-builtin simulated 2 µs");
    assert_has(&text, "1.00 min, too short");
}

#[test]
fn a_soak_log_gets_its_verdict_and_charts_beside_a_record() {
    let folder = tempfile::tempdir().unwrap();
    let mut inputs = save(folder.path(), &[full("hw", 2000.0)]);
    for (name, creep) in [("creeping.json", 0.05), ("level.json", 0.0)] {
        inputs.push(save_soak_log(
            &folder.path().join(name),
            "epc_lifecycle/sim-builtin",
            creep,
        ));
    }
    let (text, _) = report_on(&inputs, false).unwrap();
    for part in [
        "Overhead over native",
        "creeping.json: creep",
        "level.json: stable",
        "epc_lifecycle/sim-builtin: creep simulated over 600 rounds",
        "hours from the start",
        "Histogram",
        "The host's resident memory",
        "The host's open descriptors",
    ] {
        assert_has(&text, part);
    }
    let change = text.split_once("Change from start to end: ").unwrap().1;
    let percent: f64 = change
        .split_once("% (95% interval")
        .unwrap()
        .0
        .parse()
        .unwrap();
    assert!((4.5..5.5).contains(&percent), "{percent}");
}

#[test]
fn a_column_of_numbers_is_drawn_however_short_or_flat() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("times.txt");
    for (column, rounds) in [("2.5\n", 1), ("0\n0\n0\n", 3), ("1e-20\n1e20\n", 2)] {
        fs::write(&path, column).unwrap();
        let (text, _) = report_on(std::slice::from_ref(&path), false).unwrap();
        assert_has(&text, &format!("too few rounds: {rounds}"));
        assert_lacks(&text, "NaN");
    }
}

#[test]
fn a_damaged_record_is_never_taken_for_a_series() {
    let folder = tempfile::tempdir().unwrap();
    let mut record = record(vec![control(1.0)]);
    record.machine.allowed_cpus = (0..200).collect();
    let inputs = save(folder.path(), &[record]);
    let whole = fs::read_to_string(&inputs[0]).unwrap();
    for (content, cause) in [
        (&whole[..1500], "truncated"),
        ("Dear reader,\n", "a report takes records"),
    ] {
        fs::write(&inputs[0], content).unwrap();
        assert_has(&report_on(&inputs, false).unwrap_err().to_string(), cause);
    }
}
