//! How often seeded series get the right verdict.

use std::f64::consts::TAU;

use fastrand::Rng;
use sgx_bench_series::trend::{Judgement, MIN_ROUNDS, Verdict};

#[derive(Clone, Copy, Debug)]
enum Shape {
    Drift(f64),
    /// Anywhere in the middle half.
    Step(f64),
    /// Flat for three quarters, then rising.
    Late(f64),
}

const FLAT: Shape = Shape::Drift(0.0);

#[derive(Clone, Copy, Debug)]
struct Noise {
    rounds: usize,
    deviation: f64,
    correlation: f64,
    outliers: f64,
    /// The timer's step, where a round takes 1.
    tick: f64,
}

const WHITE: Noise = Noise {
    rounds: 5000,
    deviation: 0.0075,
    correlation: 0.0,
    outliers: 0.0,
    tick: 0.0,
};
const HARDEST: Noise = Noise {
    correlation: 0.95,
    outliers: 0.02,
    ..WHITE
};

fn series(shape: Shape, noise: Noise, rng: &mut Rng) -> Vec<f64> {
    let normal = |rng: &mut Rng| (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    let step_at = 0.25 + 0.5 * rng.f64();
    let mut wander = normal(rng);
    let round = |index: usize| {
        let place = index as f64 / (noise.rounds - 1) as f64;
        let percent = match shape {
            Shape::Drift(percent) => percent * place,
            Shape::Step(percent) => percent * f64::from(place >= step_at),
            Shape::Late(percent) => percent * (4.0 * place - 3.0).max(0.0),
        };
        wander =
            noise.correlation * wander + (1.0 - noise.correlation.powi(2)).sqrt() * normal(rng);
        let outlier = if rng.f64() < noise.outliers {
            1.05 + rng.f64()
        } else {
            1.0
        };
        let time = (1.0 + percent / 100.0) * (1.0 + noise.deviation * wander) * outlier;
        if noise.tick > 0.0 {
            (time / noise.tick).round() * noise.tick
        } else {
            time
        }
    };
    (0..noise.rounds).map(round).collect()
}

/// In percent of the series.
#[derive(Debug, Default)]
struct Rates {
    creep: f64,
    stable: f64,
    /// The interval holds the true change.
    covered: f64,
}

fn rates(shape: Shape, noise: Noise, count: u32) -> Rates {
    let (Shape::Drift(truth) | Shape::Step(truth) | Shape::Late(truth)) = shape;
    let mut rng = Rng::with_seed(77);
    let mut rates = Rates::default();
    let share = |happened: bool| f64::from(happened) * 100.0 / f64::from(count);
    for _ in 0..count {
        let judgement = Judgement::of(&series(shape, noise, &mut rng), noise.tick);
        let change = judgement.change.unwrap();
        rates.creep += share(judgement.verdict == Verdict::Creep);
        rates.stable += share(judgement.verdict == Verdict::Stable);
        rates.covered += share((change.low..=change.high).contains(&truth));
    }
    rates
}

fn assert_promised_rates(noise: Noise, count: u32) {
    let [flat, drift, step] =
        [FLAT, Shape::Drift(2.0), Shape::Step(2.0)].map(|shape| rates(shape, noise, count));
    let found = format!("{noise:?}\nflat {flat:.1?}\ndrift {drift:.1?}\nstep {step:.1?}");
    println!("{found}");
    assert!(flat.creep <= 5.0 && flat.stable >= 50.0, "{found}");
    for rates in [drift, step] {
        assert!(
            rates.creep >= 95.0 && rates.stable == 0.0 && rates.covered >= 85.0,
            "{found}"
        );
    }
}

#[test]
fn the_promised_rates_hold_in_the_hardest_noise() {
    assert_promised_rates(HARDEST, 100);
}

#[test]
fn the_promised_rates_hold_in_white_noise_and_with_a_coarse_timer() {
    assert_promised_rates(WHITE, 30);
    assert_promised_rates(
        Noise {
            tick: 0.01,
            ..HARDEST
        },
        40,
    );
}

#[test]
fn speed_ups_and_trivial_changes_are_stable() {
    for shape in [
        Shape::Drift(-5.0),
        Shape::Step(-5.0),
        Shape::Drift(0.5),
        Shape::Step(0.5),
    ] {
        assert!(rates(shape, WHITE, 10).stable > 99.0, "{shape:?}");
    }
}

#[test]
fn creep_that_begins_late_is_found() {
    assert!(rates(Shape::Late(5.0), HARDEST, 20).creep > 94.0);
}

#[test]
fn a_disturbance_at_the_very_end_is_neither_creep_nor_stable() {
    for factor in [1.015, 2.0] {
        let mut values = series(FLAT, WHITE, &mut Rng::with_seed(6));
        values[4750..].iter_mut().for_each(|value| *value *= factor);
        assert_eq!(
            Judgement::of(&values, 0.0).verdict,
            Verdict::Inconclusive,
            "{factor}"
        );
    }
}

#[test]
fn too_few_rounds_are_inconclusive() {
    let noise = Noise {
        rounds: MIN_ROUNDS - 1,
        ..WHITE
    };
    let judgement = Judgement::of(
        &series(Shape::Drift(50.0), noise, &mut Rng::with_seed(7)),
        0.0,
    );
    assert_eq!(
        (judgement.verdict, judgement.change),
        (Verdict::Inconclusive, None)
    );
}

#[test]
#[ignore = "prints the rates of right verdicts; slow unless optimised"]
fn rates_over_a_thousand_series() {
    for correlation in [0.0, 0.8, 0.95] {
        for outliers in [0.0, 0.02] {
            assert_promised_rates(
                Noise {
                    correlation,
                    outliers,
                    ..WHITE
                },
                1000,
            );
        }
    }
    assert_promised_rates(
        Noise {
            tick: 0.01,
            ..HARDEST
        },
        1000,
    );
    let as_innovation = |correlation: f64| Noise {
        correlation,
        deviation: WHITE.deviation / (1.0 - correlation.powi(2)).sqrt(),
        ..HARDEST
    };
    let shorter = |rounds| Noise { rounds, ..HARDEST };
    for noise in [
        as_innovation(0.8),
        as_innovation(0.9),
        as_innovation(0.95),
        shorter(1000),
        shorter(200),
        shorter(100),
        Noise {
            rounds: 100,
            outliers: 0.0,
            ..HARDEST
        },
    ] {
        let found =
            [FLAT, Shape::Drift(2.0), Shape::Step(2.0)].map(|shape| rates(shape, noise, 1000));
        println!("{noise:?}\n{found:.1?}");
        assert!(found[0].creep <= 5.0);
    }
}
