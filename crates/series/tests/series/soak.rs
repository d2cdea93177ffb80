use std::fs;

use sgx_bench_series::soak::{Round, Setup, Writer};
use sgx_bench_series::trend::{Measure, Trend, Verdict};

use crate::{SOAK_LOG, assert_refused, trend_of, with_file};

const ID: &str = "epc_lifecycle/sim-builtin";

fn setup() -> Setup {
    let facts = [("cpu", "Exämple CPU"), ("runtime", "sim-builtin")];
    Setup {
        simulated: true,
        facts: facts.map(|(key, value)| (key.into(), value.into())).into(),
    }
}

fn frozen_rounds() -> [(&'static str, Round); 3] {
    let paired = |unix_ms, time_ns, resident_mib: u64, available_mib: u64, descriptors| Round {
        unix_ms,
        time_ns,
        twin_ns: Some(1.5e6),
        resident_bytes: Some(resident_mib << 20),
        available_bytes: Some(available_mib << 20),
        open_descriptors: Some(descriptors),
    };
    [
        (ID, paired(1_700_000_000_000, 3e6, 8, 4096, 5)),
        (
            "ecall_empty/native",
            Round {
                unix_ms: 1_700_000_000_400,
                time_ns: 1.25,
                ..Round::default()
            },
        ),
        (ID, paired(1_700_000_000_900, 3_750_000.5, 9, 4095, 6)),
    ]
}

#[test]
fn the_frozen_log_is_read() {
    let trend = trend_of(SOAK_LOG).unwrap();
    let [(_, first), (_, alone), (_, last)] = frozen_rounds();
    assert_eq!(trend.setup, Some(setup()));
    assert_eq!(
        (trend.series[0].measure, &trend.series[0].rounds[..]),
        (Measure::Nanoseconds, &[alone][..])
    );
    assert_eq!(
        (trend.series[1].measure, &trend.series[1].rounds[..]),
        (Measure::Ratio, &[first, last][..])
    );
    assert_eq!(trend.series[1].values[0], 2.0);
    let json = trend.to_json();
    assert_eq!(
        json["series"][1]["resources"]["open_descriptors"]["last"],
        6
    );
    assert_eq!(
        (&json["verdict"], &json["samples"]),
        (&"inconclusive".into(), &3.into())
    );
    assert!(json["change_percent"].is_null());
    assert!(trend.to_string().contains("not hardware costs"));
}

#[test]
fn a_log_torn_at_any_byte_is_read_and_continued() {
    for length in 0..=SOAK_LOG.len() {
        let torn = &SOAK_LOG.as_bytes()[..length];
        let lines = torn.iter().filter(|&&byte| byte == b'\n').count();
        let whole_rounds = lines.saturating_sub(3);
        with_file(torn, |path| {
            if length > 0 {
                assert_eq!(
                    Trend::read(path).unwrap().to_json()["samples"],
                    whole_rounds
                );
            }
            let mut log = Writer::open(path, &setup()).unwrap();
            assert_eq!(log.rounds(), whole_rounds);
            for (id, round) in &frozen_rounds()[whole_rounds..] {
                log.append(id, round).unwrap();
            }
            // The third line only names the columns, and is not written again.
            let columns = SOAK_LOG.split_inclusive('\n').nth(2).unwrap();
            let expected = SOAK_LOG.replace(columns, if lines == 2 { "" } else { columns });
            assert_eq!(fs::read_to_string(path).unwrap(), expected);
        });
    }
}

#[test]
fn what_is_refused_is_left_untouched() {
    let torn = format!("{SOAK_LOG}epc_life");
    for (content, cause) in [
        (
            torn.replace("Exämple", "Other"),
            "cpu is `Other CPU` in the log and `Exämple CPU` now",
        ),
        (
            torn.replace("true", "false"),
            "simulated is `false` in the log",
        ),
        (
            torn.replace("format 1", "format 2"),
            "use a newer sgx-bench",
        ),
        (torn.replace("1.25", "1,25"), "line 5"),
        (torn.replace('\n', "\r"), "header is damaged"),
        ("my notes".into(), "not a soak log"),
    ] {
        with_file(&content, |path| {
            assert_refused(Writer::open(path, &setup()), cause);
            assert_eq!(fs::read_to_string(path).unwrap(), content);
        });
    }
    assert_refused(trend_of(SOAK_LOG.replace("format 1", "format 2")), "newer");
    assert_refused(
        trend_of(SOAK_LOG.to_owned() + &SOAK_LOG.replace("true", "false")),
        "line 8",
    );
}

#[test]
fn a_log_in_use_is_refused_but_can_be_read() {
    with_file(SOAK_LOG, |path| {
        let first = Writer::open(path, &setup()).unwrap();
        assert_refused(Writer::open(path, &setup()), "in use");
        assert_eq!(Trend::read(path).unwrap().series.len(), 2);
        drop(first);
        assert_eq!(Writer::open(path, &setup()).unwrap().rounds(), 3);
    });
}

#[test]
fn a_round_that_could_not_be_read_back_is_not_written() {
    with_file(SOAK_LOG, |path| {
        let mut log = Writer::open(path, &setup()).unwrap();
        for time_ns in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_refused(
                log.append(
                    ID,
                    &Round {
                        time_ns,
                        ..Round::default()
                    },
                ),
                "above 0",
            );
        }
        for id in ["", "a\nb", "a\tb", "#a"] {
            assert_refused(log.append(id, &frozen_rounds()[0].1), "benchmark's id");
        }
        assert_eq!(fs::read_to_string(path).unwrap(), SOAK_LOG);
    });
}

#[test]
fn the_machines_drift_is_not_creep_and_one_creeping_benchmark_decides() {
    let mut rng = fastrand::Rng::with_seed(2);
    let trend = with_file("", |path| {
        let mut log = Writer::open(path, &setup()).unwrap();
        for index in 0..1000 {
            let progress = f64::from(index) / 1000.0;
            let machine_ns = 1e6 * (1.0 + 0.2 * progress);
            for (id, creep) in [("a/hw", 0.0), ("b/hw", 0.05)] {
                let time_ns = machine_ns * (2.0 + 0.02 * rng.f64()) * (1.0 + creep * progress);
                log.append(
                    id,
                    &Round {
                        time_ns,
                        twin_ns: Some(machine_ns),
                        ..Round::default()
                    },
                )
                .unwrap();
            }
        }
        Trend::read(path).unwrap()
    });
    assert_eq!(trend.series[0].judgement.verdict, Verdict::Stable);
    assert!((trend.series[0].twin_change.unwrap().percent - 20.0).abs() < 0.5);
    assert_eq!(trend.verdict(), Verdict::Creep);
    assert!((trend.to_json()["change_percent"].as_f64().unwrap() - 5.0).abs() < 0.2);
}

/// A log with steady times, and these readings of resident memory and open descriptors.
fn trend_with(rounds: u64, mut readings: impl FnMut(u64) -> (u64, u64)) -> Trend {
    let mut log: String = SOAK_LOG.split_inclusive('\n').take(3).collect();
    for round in 0..rounds {
        let (resident, descriptors) = readings(round);
        log += &format!("{ID}\t{round}\t200\t100\t{resident}\t-\t{descriptors}\n");
    }
    Trend::parse(&log).unwrap()
}

#[test]
fn a_leak_is_creep_even_if_the_times_are_steady() {
    let memory = trend_with(100, |round| ((8 << 20) + 4096 * round, 5));
    assert_eq!(memory.verdict(), Verdict::Creep);
    assert_eq!(
        memory.to_json()["series"][0]["resources"]["resident_bytes"]["leak_per_round"],
        4096.0
    );
    assert!(
        memory
            .to_string()
            .contains("Verdict: creep (leak of resident memory: about 4 KiB per round)")
    );

    let descriptors = trend_with(200, |round| (8 << 20, 5 + round / 10));
    assert!(
        descriptors.series[0]
            .judgement
            .reason
            .contains("open descriptors: about 0.10")
    );
    let too_short = trend_with(99, |round| ((8 << 20) + 4096 * round, 5));
    assert_eq!(too_short.verdict(), Verdict::Inconclusive);
}

#[test]
fn warm_up_one_step_and_noise_are_not_leaks() {
    let shapes: [fn(u64) -> u64; 3] = [
        |round| (64 << 20) - ((32 << 20) >> (round / 20)),
        |round| (8 << 20) * (1 + u64::from(round > 120)),
        |_| 8 << 20,
    ];
    let mut rng = fastrand::Rng::with_seed(8);
    for shape in shapes.iter().cycle().take(90) {
        let trend = trend_with(200, |round| {
            (shape(round) + rng.u64(..400_000), 5 + rng.u64(..2))
        });
        assert_eq!(trend.verdict(), Verdict::Stable);
    }
}
