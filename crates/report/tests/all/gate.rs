//! The gate on records with rounds, whose noise is seeded.

use crate::common::*;
use fastrand::Rng;
use sgx_bench_compare::{Options, compare};
use sgx_bench_record::Record;

const TIMES: Options = Options {
    fail_over_percent: 5.0,
    times: true,
};

fn normal(random: &mut Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

/// One round of a benchmark, as a factor. Two in five are steady, as crypto is, with a rare stray round.
/// The others are wide, skewed, or have two modes.
fn noise(random: &mut Rng, index: usize) -> f64 {
    let steady = (0.006 * normal(random)).exp();
    steady
        * match index % 5 {
            0 | 1 if random.f64() < 0.002 => 1.3,
            0 | 1 => 1.0,
            2 => (0.1 * normal(random)).exp(),
            3 => 1.0 - 0.15 * (1.0 - random.f64()).ln(),
            _ if random.bool() => 1.6,
            _ => 1.0,
        }
}

/// A run of 100 ratios, the first of which has `extra` work.
fn run(random: &mut Rng, rounds: usize, extra: f64) -> Record {
    let results = (0..100).map(|index| {
        let factor = if index == 0 { extra } else { 1.0 };
        let [_, mut inside] = pair(&format!("work{index}/RT"), "hw", 1000.0, factor);
        let factors: Vec<f64> = (0..rounds).map(|_| noise(random, index)).collect();
        set_rounds(&mut inside, &factors);
        inside
    });
    record(results.collect())
}

#[test]
fn a_whole_suite_raises_few_false_alarms_and_shows_a_tenth_more_work() {
    let mut random = Rng::with_seed(11);
    for (old_rounds, new_rounds) in [(6, 6), (10, 10)] {
        let mut alarms_in_200 = |extra: f64| {
            let alarms = (0..200).filter(|_| {
                let (old, new) = (
                    run(&mut random, old_rounds, 1.0),
                    run(&mut random, new_rounds, extra),
                );
                compare(&old, &new, threshold(5.0)).unwrap().has_findings()
            });
            alarms.count()
        };
        let (false_alarms, catches) = (alarms_in_200(1.0), alarms_in_200(1.1));
        println!(
            "{old_rounds} and {new_rounds} rounds: {false_alarms} false alarms, {catches} catches"
        );
        assert!(false_alarms <= 10 && catches >= 190);
    }
}

/// The verdicts on one benchmark whose ratio and times had these factors in its rounds.
fn verdict(pattern: &str, old: &[f64], new: &[f64]) -> String {
    let [old, new] = [old, new].map(|factors| {
        let [_, mut inside] = pair(pattern, "hw", 1000.0, 1.0);
        set_rounds(&mut inside, factors);
        record(vec![inside])
    });
    compare(&old, &new, threshold(5.0)).unwrap().text(true)
}

#[test]
fn noise_comes_from_the_rounds_and_not_from_the_table() {
    let steady = [0.99, 1.0, 1.0, 1.0, 1.0, 1.01];
    let wide = [0.7, 0.8, 1.0, 1.0, 1.2, 1.3];
    let (slower, wide_and_slower) = (
        steady.map(|ratio| ratio * 1.2),
        wide.map(|ratio| ratio * 1.2),
    );
    assert_has(
        &verdict("pipe_write/RT/16", &steady, &slower),
        "+20.0% SLOWER",
    );
    assert_has(
        &verdict("pipe_write/RT/16", &slower, &steady),
        "-16.7% faster",
    );
    assert_has(
        &verdict("p256_sign/ring/RT", &wide, &wide_and_slower),
        "+20.0% noise",
    );

    let few = verdict("pipe_write/RT/16", &steady[..3], &slower);
    assert_has(&few, "+20.0% noise");
    assert_has(&few, "too few rounds: 1");
}

#[test]
fn a_stray_round_neither_hides_a_change_nor_makes_one() {
    let stray = [1.0, 1.0, 1.0, 1.0, 1.0, 3.0];
    assert_has(&verdict("work/RT", &stray, &[1.1; 6]), "+10.0% SLOWER");
    assert_has(&verdict("work/RT", &[1.0; 6], &stray), "+0.0% ok");
}

#[test]
fn thousands_of_rounds_are_judged_too() {
    let mut random = Rng::with_seed(3);
    let mut rounds =
        |factor: f64| -> Vec<f64> { (0..5000).map(|_| factor * noise(&mut random, 2)).collect() };
    assert_has(&verdict("work/RT", &rounds(1.0), &rounds(1.1)), "SLOWER");
}

/// A run in which the control takes `machine` times as long, and both sides of the work `work` times.
fn timed_run(machine: f64, work: f64) -> Record {
    let mut results = vec![control(1.0)];
    results[0].times.median_ns = Some(20_000.0 * machine);
    results.extend(pair("work/RT", "hw", 1000.0 * work, 1.2));
    for result in &mut results {
        set_rounds(result, &[1.0, 1.0, 1.01, 1.01, 1.02, 1.03]);
    }
    record(results)
}

#[test]
fn times_catch_a_change_that_slows_both_sides_and_not_a_slower_machine() {
    let (old, slower_work) = (timed_run(1.0, 1.0), timed_run(1.0, 1.2));
    assert!(
        !compare(&old, &slower_work, threshold(5.0))
            .unwrap()
            .has_findings()
    );
    let comparison = compare(&old, &slower_work, TIMES).unwrap();
    assert!(comparison.has_findings());
    assert_has(
        &comparison.text(false),
        "Regression: work/hw (time): +20.0%",
    );
    assert!(
        !compare(&old, &timed_run(1.5, 1.5), TIMES)
            .unwrap()
            .has_findings()
    );
    assert!(
        compare(&old, &timed_run(0.8, 1.0), TIMES)
            .unwrap()
            .has_findings()
    );
}

#[test]
fn times_need_the_control_and_set_a_median_only_against_a_median() {
    let mut without = timed_run(1.0, 1.0);
    without.results.remove(0);
    assert_has(
        &compare(&without, &without, TIMES).unwrap_err().to_string(),
        "no measured control",
    );

    let new = timed_run(1.0, 1.0);
    let mut old = new.clone();
    for result in &mut old.results {
        (result.times.best_ns, result.times.rounds) = (None, Vec::new());
    }
    let text = compare(&old, &new, TIMES).unwrap().text(true);
    assert_has(&text, "work/hw (time) 1.21 µs 1.21 µs");
}
