//! Verdicts on series whose slowest rounds change, and false alarms when they do not.

use std::f64::consts::TAU;

use fastrand::Rng;
use sgx_bench_series::trend::{Judgement, Verdict};

/// A factor on a round's time, from its place in the run (0 to 1) and a state that it may keep.
type Shape = fn(f64, &mut f64, &mut Rng) -> f64;

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

fn stall(chance: f64, factor: f64, rng: &mut Rng) -> f64 {
    if rng.f64() < chance { factor } else { 1.0 }
}

/// A disturbance that starts and ends at random.
fn burst(start: f64, end: f64, factor: f64, on: &mut f64, rng: &mut Rng) -> f64 {
    if rng.f64() < if *on > 0.0 { end } else { start } {
        *on = 1.0 - *on;
    }
    1.0 + *on * (factor - 1.0)
}

const UNCHANGING: [(&str, Shape); 14] = [
    ("0.2% of rounds take 50 times as long", |_, _, rng| {
        stall(0.002, 50.0, rng)
    }),
    ("2% take 3 times as long", |_, _, rng| stall(0.02, 3.0, rng)),
    ("10% take 3 times as long", |_, _, rng| stall(0.1, 3.0, rng)),
    ("25% take 3 times as long", |_, _, rng| {
        stall(0.25, 3.0, rng)
    }),
    ("two modes, half and half", |_, _, rng| stall(0.5, 1.3, rng)),
    ("log-normal, sigma 0.3", |_, _, rng| {
        (0.3 * normal(rng)).exp()
    }),
    ("exponential delay", |_, _, rng| {
        1.0 - 0.1 * (1.0 - rng.f64()).ln()
    }),
    ("Pareto delay, alpha 1.2", |_, _, rng| {
        1.0 + 0.01 * (1.0 - rng.f64()).powf(-1.0 / 1.2)
    }),
    ("bursts of about 3 rounds", |_, on, rng| {
        burst(0.01, 0.33, 2.0, on, rng)
    }),
    ("bursts of about 20 rounds", |_, on, rng| {
        burst(0.002, 0.05, 1.5, on, rng)
    }),
    ("Student's t, 2 degrees of freedom", |_, _, rng| {
        (0.005 * normal(rng) / (-(1.0 - rng.f64()).ln()).sqrt())
            .exp()
            .min(100.0)
    }),
    ("every 37th round takes 4 times as long", |_, count, _| {
        *count += 1.0;
        if *count % 37.0 == 11.0 { 4.0 } else { 1.0 }
    }),
    ("a new level about every 10 rounds", |_, level, rng| {
        if rng.f64() < 0.1 {
            *level = 0.05 * normal(rng);
        }
        level.exp()
    }),
    ("stalls that decay over 5 rounds", |_, backlog, rng| {
        *backlog = 0.8 * *backlog + stall(0.02, 2.0, rng) - 1.0;
        1.0 + *backlog
    }),
];

/// In each, the mean rises by a third or more.
const GROWING: [(&str, Shape); 6] = [
    ("25% stall in the second half", |place, _, rng| {
        stall(0.25 * place.round(), 3.0, rng)
    }),
    ("stalls grow from 0 to 20%", |place, _, rng| {
        stall(0.2 * place, 3.0, rng)
    }),
    ("stalls grow from 5 to 30%", |place, _, rng| {
        stall(0.05 + 0.25 * place, 3.0, rng)
    }),
    ("10% stall, for ever longer", |place, _, rng| {
        stall(0.1, 2.0 + 5.0 * place, rng)
    }),
    ("30% stall in the last fifth", |place, _, rng| {
        stall(0.3 * f64::from(place > 0.8), 3.0, rng)
    }),
    ("2% stall 30-fold in the second half", |place, _, rng| {
        stall(0.02 * place.round(), 30.0, rng)
    }),
];

fn series(shape: Shape, rounds: usize, rng: &mut Rng) -> Vec<f64> {
    let mut state = 0.0;
    let round = |index| {
        let place = index as f64 / rounds as f64;
        (1.0 + 0.005 * normal(rng)) * shape(place, &mut state, rng)
    };
    (0..rounds).map(round).collect()
}

/// The percentages of series that are called creep and stable.
fn rates(shape: Shape, rounds: usize, count: u32, seed: u64) -> [f64; 2] {
    let mut rng = Rng::with_seed(seed);
    let verdicts: Vec<_> = (0..count)
        .map(|_| Judgement::of(&series(shape, rounds, &mut rng), 0.0).verdict)
        .collect();
    [Verdict::Creep, Verdict::Stable].map(|wanted| {
        let matching = verdicts.iter().filter(|&&verdict| verdict == wanted);
        matching.count() as f64 * 100.0 / f64::from(count)
    })
}

#[test]
fn a_growing_share_of_slow_rounds_is_creep_of_the_mean() {
    let mut values = series(|_, _, _| 1.0, 1000, &mut Rng::with_seed(1));
    values[500..]
        .iter_mut()
        .step_by(4)
        .for_each(|value| *value *= 3.0);
    let judgement = Judgement::of(&values, 0.0);
    assert_eq!(
        (judgement.verdict, judgement.change),
        (Verdict::Creep, judgement.mean_change)
    );
    assert!((judgement.change.unwrap().percent - 50.0).abs() < 2.0);
    assert!(judgement.typical_change.unwrap().percent < 1.0);

    values.reverse();
    assert_eq!(Judgement::of(&values, 0.0).verdict, Verdict::Stable);
}

#[test]
fn a_stall_near_the_end_of_a_short_series_is_inconclusive() {
    let late: Shape = |place, _, _| if place >= 0.88 { 1.5 } else { 1.0 };
    assert_eq!(rates(late, 100, 20, 4), [0.0, 0.0]);
    assert_eq!(rates(late, 1000, 5, 4), [100.0, 0.0]);
}

#[test]
fn a_growing_tail_is_not_stable() {
    for (name, shape) in GROWING {
        assert_eq!(rates(shape, 1000, 20, 2)[1], 0.0, "{name}");
    }
}

#[test]
fn an_unchanging_tail_is_rarely_creep() {
    let creep = UNCHANGING.map(|(_, shape)| rates(shape, 1000, 30, 3)[0]);
    assert!(
        creep.iter().sum::<f64>() / creep.len() as f64 <= 5.0,
        "{creep:?}"
    );
}

#[test]
#[ignore = "prints the rates of right verdicts; slow unless optimised"]
fn rates_over_a_thousand_series() {
    println!("percent called [creep, stable], with 100, 1,000 and 5,000 rounds");
    for (index, (name, shape)) in (0..).zip(UNCHANGING.iter().chain(&GROWING)) {
        let found = [100, 1000, 5000].map(|rounds| rates(*shape, rounds, 1000, 5000 + index));
        println!("{name:40} {found:.1?}");
        if index < UNCHANGING.len() as u64 {
            assert!(found.iter().all(|[creep, _]| *creep <= 5.0), "{name}");
        }
    }
}
