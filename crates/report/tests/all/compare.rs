use crate::common::*;
use sgx_bench_compare::{self as compare, Comparison};
use sgx_bench_record::{Ratio, Record, Status};

const SIGN: &str = "p256_sign/ring/hw";

fn compare<'a>(old: &'a Record, new: &'a Record, percent: f64) -> anyhow::Result<Comparison<'a>> {
    compare::compare(old, new, threshold(percent))
}

/// Compares a full record with a changed copy, and gives whether that is a finding, and the text.
fn after(percent: f64, change: impl FnOnce(&mut Record)) -> (bool, String) {
    let old = full("hw", 2000.0);
    let mut new = old.clone();
    change(&mut new);
    let comparison = compare(&old, &new, percent).unwrap();
    (comparison.has_findings(), comparison.text(true))
}

fn scale(id: &str, factor: f64) -> impl FnOnce(&mut Record) {
    move |record| {
        let result = result(record, id);
        result.pairing.ratio = result.pairing.ratio.map(|old| ratio(old.value * factor));
    }
}

#[test]
fn a_change_must_exceed_the_threshold_and_the_noise() {
    let (found, text) = after(5.0, scale(SIGN, 1.1));
    assert!(found);
    assert_has(
        &text,
        "p256_sign/ring/hw 12.0 µs 12.0 µs 1.20× 1.32× +10.0% SLOWER",
    );
    assert!(!after(15.0, scale(SIGN, 1.1)).0);
    assert!(!after(0.0, scale(SIGN, 1.02)).0);

    let wide = Ratio {
        value: 1.5,
        low: 1.1,
        high: 1.9,
    };
    let (found, text) = after(5.0, |record| {
        result(record, SIGN).pairing.ratio = Some(wide)
    });
    assert!(!found);
    assert_has(&text, "+25.0% noise");
}

#[test]
fn improvements_page_touch_the_control_and_drift_are_shown_and_do_not_gate() {
    for (id, factor, shown) in [
        (SIGN, 0.5, "-50.0% faster"),
        ("epc_touch/random/hw/262144", 2.0, "+100.0% not gated"),
        ("control_noise/native", 2.0, "New: The machine is too noisy"),
    ] {
        let (found, text) = after(5.0, scale(id, factor));
        assert!(!found, "{id}");
        assert_has(&text, shown);
    }
    let (found, text) = after(5.0, |record| {
        for result in &mut record.results {
            result.times.median_ns = result.times.median_ns.map(|ns| ns * 2.0);
        }
    });
    assert!(!found);
    assert_has(
        &text,
        "p256_sign/ring/native 10.0 µs 20.0 µs - - - not gated",
    );
}

#[test]
fn a_fixed_overhead_on_work_that_alone_changed_speed_is_noise() {
    let run = |control_ns: f64, work_ns: f64, overhead_ns: f64| {
        let [_, mut inside] = pair("aes/RT", "hw", work_ns, 1.0 + overhead_ns / work_ns);
        let mut control = control(1.0);
        inside.pairing.twin_median_ns = Some(work_ns);
        control.pairing.twin_median_ns = Some(control_ns);
        record(vec![control, inside])
    };
    for (old, new, shown) in [
        (
            run(1e4, 600.0, 200.0),
            run(1e4, 400.0, 200.0),
            "+12.5% noise",
        ),
        (
            run(1e4, 400.0, 200.0),
            run(1e4, 600.0, 200.0),
            "-11.1% noise",
        ),
        (
            run(1e4, 600.0, 200.0),
            run(1e4, 400.0, 280.0),
            "+27.5% SLOWER",
        ),
        (run(1e4, 600.0, 0.0), run(1e4, 400.0, 40.0), "+10.0% SLOWER"),
        (
            run(1e4, 400.0, 200.0),
            run(1e4, 600.0, 390.0),
            "+10.0% SLOWER",
        ),
        // The whole machine is faster, and the overhead has not kept up.
        (
            run(3e4, 600.0, 200.0),
            run(2e4, 400.0, 200.0),
            "+12.5% SLOWER",
        ),
    ] {
        assert_has(&compare(&old, &new, 5.0).unwrap().text(true), shown);
    }
}

#[test]
fn unsteady_workloads_need_a_larger_change() {
    for (pattern, noise, regression) in [
        ("p256_sign/ring/RT", 1.03, 1.04),
        ("ecall_empty/RT", 1.06, 1.08),
        ("ecall_buffer/in/RT/64", 1.15, 1.2),
        ("pipe_write/RT/16", 1.7, 1.9),
    ] {
        let run = |factor| record(pair(pattern, "hw", 100.0, factor).into());
        let found = |factor| {
            compare(&run(1.0), &run(factor), 0.0)
                .unwrap()
                .has_findings()
        };
        assert!(!found(noise) && found(regression), "{pattern}");
    }
}

#[test]
fn a_new_failure_is_a_finding_and_an_old_one_is_not() {
    let failure = unmeasured("p256_sign/ring/RT", "hw", Status::Failed, "wrong answer");
    let (found, text) = after(5.0, |record| *result(record, SIGN) = failure.clone());
    assert!(found);
    assert_has(&text, "Now fails: p256_sign/ring/hw: wrong answer");
    assert!(
        after(5.0, |record| record.results.push(unmeasured(
            "new/RT",
            "hw",
            Status::Failed,
            ""
        )))
        .0
    );
    assert!(!after(5.0, |record| result(record, SIGN).status = Status::Skipped).0);
    let failing = record(vec![failure]);
    assert!(!compare(&failing, &failing, 5.0).unwrap().has_findings());
}

#[test]
fn it_lists_what_came_what_went_and_what_differs() {
    let (found, text) = after(5.0, |record| {
        result(record, SIGN).id = "other/hw".into();
        record.machine.cpu = "Other CPU".into();
        record.machine.microcode = Some("0x2".into());
    });
    assert!(!found);
    assert_has(&text, "Added: other/hw Missing: p256_sign/ring/hw");
    assert_has(
        &text,
        "CPU: Planted CPU -> Other CPU microcode: not recorded -> 0x2",
    );
    assert_lacks(&after(5.0, |_| ()).1, "set-ups differ");
}

#[test]
fn only_like_is_compared_with_like() {
    let (simulated, hardware) = (full("sim-builtin", 400.0), full("hw", 4000.0));
    let across = compare(&simulated, &hardware, 5.0);
    assert_has(
        &across.err().unwrap().to_string(),
        "only native benchmarks in common",
    );

    let (found, _) = after(5.0, |record| {
        scale(SIGN, 2.0)(record);
        result(record, SIGN).pairing.twin = Some("p256_sign/ring/native-worker".into());
    });
    assert!(!found);

    let alone = |runtime| record(vec![control(1.0), timed("ecall_empty/RT", runtime, 1.0)]);
    let error = compare(&alone("hw"), &alone("sim-intel"), 5.0).unwrap_err();
    assert_has(&error.to_string(), "no benchmark in common");
}

#[test]
fn an_incomplete_new_record_does_not_pass() {
    let (found, text) = after(5.0, |record| record.complete = false);
    assert!(found);
    assert_has(&text, "The gate FAILS: the new record is incomplete.");
    let whole = full("hw", 2000.0);
    let interrupted = Record {
        complete: false,
        ..whole.clone()
    };
    assert!(!compare(&interrupted, &whole, 5.0).unwrap().has_findings());
}

#[test]
fn by_default_it_lists_what_changed_and_counts_the_rest() {
    let old = full("hw", 2000.0);
    let mut new = old.clone();
    scale(SIGN, 1.2)(&mut new);
    scale("pipe_write/hw/16", 1.2)(&mut new);
    let comparison = compare(&old, &new, 5.0).unwrap();
    let (text, markdown) = (comparison.text(false), comparison.markdown(false));
    assert!(
        text.lines().count() < 15 && text.ends_with("The gate FAILS: a benchmark got slower.\n")
    );
    assert_has(
        &markdown,
        "| p256_sign/ring/hw | 12.0 µs | 12.0 µs | 1.20× | 1.44× | +20.0% | SLOWER |",
    );
    for text in [text, markdown] {
        assert_has(
            &text,
            "1 slower, 1 within noise, 62 within 5% and 13 not gated.",
        );
        assert_lacks(&text, "pipe_write");
    }
    assert_has(&comparison.markdown(true), "pipe_write/hw/16");
}

#[test]
fn text_stays_text_in_markdown() {
    let mut other = full("hw", 1.0);
    other.results.extend(hostile().results.pop());
    let text = compare(&other, &hostile(), 5.0).unwrap().markdown(true);
    assert!(!text.contains(['<', '\u{1b}']) && !text.contains("[a](b)") && !text.contains("\n#"));
}

#[test]
fn a_threshold_must_be_a_percentage() {
    let record = full("hw", 2000.0);
    for threshold in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(compare(&record, &record, threshold).is_err());
    }
}

#[test]
fn hostile_text_fits_the_terminal() {
    assert_fit_for_terminal(&compare(&hostile(), &hostile(), 5.0).unwrap().text(true));
    let mut other = full("hw", 1.0);
    other.results.extend(hostile().results.pop());
    assert_fit_for_terminal(&compare(&other, &hostile(), 5.0).unwrap().text(true));
}

/// A run of `count` ratios, two of which differ by 1.5% (standard deviation). The first has `extra` work.
fn seeded_run(random: &mut fastrand::Rng, count: usize, extra: f64) -> Record {
    let results = (0..count).map(|index| {
        let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let factor = (normal * 0.015 / 2f64.sqrt()).exp() * if index == 0 { extra } else { 1.0 };
        let [_, inside] = pair(&format!("work{index}/RT"), "hw", 1000.0, factor);
        inside
    });
    record(results.collect())
}

#[test]
fn seeded_runs_raise_few_false_alarms_and_show_a_tenth_more_work() {
    let mut random = fastrand::Rng::with_seed(4);
    for count in [30, 90] {
        let mut alarms_in_400 = |extra: f64| {
            let alarms = (0..400).filter(|_| {
                let (old, new) = (
                    seeded_run(&mut random, count, 1.0),
                    seeded_run(&mut random, count, extra),
                );
                compare(&old, &new, 5.0).unwrap().has_findings()
            });
            alarms.count()
        };
        assert!(alarms_in_400(1.0) <= 20, "{count}");
        assert!(alarms_in_400(1.1) >= 380, "{count}");
    }
}
