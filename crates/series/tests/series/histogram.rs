use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use sgx_bench_series::histogram::{Histogram, Notes, Percentile, Status, Thread, Unit};

use crate::{SUM_COLUMN, assert_refused, histogram_of, sample, with_file};

fn field(histogram: &Histogram, name: &str) -> Value {
    let json = histogram.to_json();
    json["threads"]
        .as_array()
        .unwrap()
        .iter()
        .map(|thread| thread[name].clone())
        .collect()
}

fn without(text: &str, unwanted: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n')
        .filter(|line| !unwanted(line))
        .collect()
}

#[test]
fn recorded_files_give_their_known_values() {
    let sum = json!([[19682, 19395], [272, 544], [1987, 1802]]);
    let sparse = json!([[29810, 29809], [0, 0], [8844, 8355]]);
    let pi = json!([
        [144005673, 144005212, 144004716, 144004245],
        [0, 0, 0, 0],
        [182, 144, 111, 108]
    ]);
    for (name, expected) in [
        ("2.4-sum-column-overflows.ct", &sum),
        ("2.4-sum-column-overflows.json", &sum),
        (
            "2.4-live-output-before-histogram.ct",
            &json!([[29887, 29776], [0, 0], [1760, 3770]]),
        ),
        ("2.10-sparse-no-total.ct", &sparse),
        ("2.10-sparse-no-total.json", &sparse),
        (
            "2.4-summary-only.ct",
            &json!([[null, null], [null, null], [461, 759]]),
        ),
        ("2015-raspberry-pi-stray-line.ct", &pi),
    ] {
        let Some(path) = sample(name) else { return };
        let histogram = Histogram::read(&path, None).unwrap();
        let found = ["samples", "overflows", "max"].map(|name| field(&histogram, name));
        assert_eq!(&json!(found), expected, "{name}");
        assert_eq!(histogram.warnings, [""; 0], "{name}");
        if expected == &sum {
            assert_eq!(field(&histogram, "p99"), json!(["above 19", "above 19"]));
        }
    }
}

#[test]
fn the_writers_reproduce_a_recorded_run() {
    let Some(path) = sample("2.4-sum-column-overflows.json") else {
        return;
    };
    let mut histogram = Histogram::read(&path, None).unwrap();
    let recorded: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let line = recorded["cmdline:"].as_str().unwrap();
    let christmas = UNIX_EPOCH + Duration::from_secs(1_798_175_574);
    let written = histogram.cyclictest_json(line, christmas, 0).unwrap();
    let written: Value = serde_json::from_str(&written).unwrap();
    assert_eq!(written["start_time"], "Fri, 25 Dec 2026 05:12:54 +0000");
    for (key, value) in recorded.as_object().unwrap() {
        match key.as_str() {
            "start_time" | "end_time" => assert!(written[key].is_string()),
            "sysinfo" => {
                let keys = |map: &Value| Vec::from_iter(map.as_object().unwrap().keys().cloned());
                assert_eq!(keys(&written[key]), keys(value));
            }
            _ => assert_eq!(&written[key], value, "{key}"),
        }
    }

    let recorded = std::fs::read_to_string(path.with_extension("ct")).unwrap();
    let lists = recorded.lines().filter(|line| line.starts_with("# Thread"));
    for (thread, list) in histogram.threads.iter_mut().zip(lists) {
        let cycles = list.split(' ').skip(3).map_while(|word| word.parse().ok());
        thread.overflow_cycles = cycles.collect();
    }
    let first_line = "# /dev/cpu_dma_latency set to 0us\n".to_owned();
    assert_eq!(first_line + &histogram.cyclictest_text(true), recorded);
}

#[test]
fn the_text_writer_reproduces_the_fixture() {
    let mut histogram = histogram_of(SUM_COLUMN).unwrap();
    histogram.threads[1].overflow_cycles = vec![2, 17, 18, 60, 99];
    assert_eq!(histogram.cyclictest_text(true), SUM_COLUMN);
}

#[test]
fn status_lines_are_cyclictests_and_read_back() {
    let status = Status {
        index: 0,
        tid: 16583,
        priority: 0,
        interval_us: 1000,
    };
    let thread = Thread {
        cycles: Some(20),
        min: Some(38634),
        latest: 38634,
        avg: Some(61869.9),
        max: Some(67819),
        ..Thread::default()
    };
    let line = status.line(&thread, Unit::Nanoseconds);
    assert_eq!(
        line,
        "T: 0 (16583) P: 0 I:1000 C:     20 Min:  38634 Act:   38634 Avg:   61869 Max:   67819\n"
    );
    let idle = Status {
        index: 1,
        priority: 90,
        interval_us: 100,
        ..Status::default()
    }
    .line(&Thread::default(), Unit::Microseconds);
    assert_eq!(
        idle,
        "T: 1 (    0) P:90 I:100 C:      0 Min:1000000 Act:    0 Avg:    0 Max:       0\n"
    );
    let histogram = histogram_of(format!("{line}{idle}")).unwrap();
    assert_eq!(field(&histogram, "min"), json!([38634, null]));
    assert_eq!(field(&histogram, "p50"), json!([null, null]));
}

#[test]
fn other_spellings_give_the_same_figures() {
    let expected = histogram_of(SUM_COLUMN).unwrap();
    assert_eq!(field(&expected, "p50"), json!([1, 3]));
    assert_eq!(field(&expected, "p99"), json!([2, "above 3"]));
    assert_eq!(field(&expected, "p99_9"), json!([null, null]));
    for text in [
        SUM_COLUMN.replace('\n', "\r\n"),
        SUM_COLUMN.replace('\t', "  "),
        SUM_COLUMN.replace(' ', "\t"),
        format!("{{\"log\": 1}}\n12 34\n[P1:T1] warning\n\x1b[4B{SUM_COLUMN}exit 0\n"),
        format!("\u{feff}{}", SUM_COLUMN.trim_end()),
        without(SUM_COLUMN, |line| line == "# Histogram\n"),
        without(SUM_COLUMN, |line| {
            line.starts_with("000000") || line.contains("Total")
        }),
    ] {
        assert_eq!(histogram_of(&text).unwrap(), expected, "{text}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{SUM_COLUMN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(histogram_of(utf16).unwrap(), expected);
}

#[test]
fn without_a_trailer_overflows_and_maximum_are_unknown() {
    let histogram = histogram_of(without(SUM_COLUMN, |line| line.starts_with('#'))).unwrap();
    assert_eq!(field(&histogram, "samples"), json!([100, 95]));
    assert_eq!(field(&histogram, "overflows"), json!([null, null]));
    assert_eq!(field(&histogram, "max"), json!([null, null]));
    assert!(
        histogram
            .warnings
            .iter()
            .any(|warning| warning.contains("may be too low"))
    );
    assert!(histogram.to_string().contains("at least 3"));
}

#[test]
fn the_trailer_tells_a_sum_column_from_an_equal_thread() {
    let rows = "# Histogram\n000004 000007\t000007\n";
    for (minimums, samples) in [("00004", json!([7])), ("00004 00004", json!([7, 7]))] {
        let histogram = histogram_of(format!("{rows}# Min Latencies: {minimums}\n")).unwrap();
        assert_eq!(field(&histogram, "samples"), samples);
    }
}

#[test]
fn contradictions_warn_and_damage_is_refused() {
    let histogram = histogram_of(SUM_COLUMN.replace("000000100", "000000101")).unwrap();
    assert_eq!(
        histogram.warnings,
        ["thread 0: the buckets hold 100 samples, but `# Total` says 101"]
    );
    let cut = histogram_of(&SUM_COLUMN[..SUM_COLUMN.find("85\t").unwrap()]).unwrap();
    assert_eq!(field(&cut, "samples"), json!([99, 10]));
    assert!(cut.warnings[0].contains("line 5 is cut off"));

    assert_refused(
        histogram_of(SUM_COLUMN.replace("000039", "1,039")),
        "line 4: `1,039`",
    );
    assert_refused(
        histogram_of(SUM_COLUMN.repeat(2)),
        "line 15: a second histogram",
    );
    assert_refused(histogram_of(format!("1 {0}\n2 {0}\n", u64::MAX)), "add up");
    for empty in ["", "hello\n", "# Histogram\n000000 000000\n"] {
        assert_refused(histogram_of(empty), "no latencies");
    }
}

#[test]
fn json_without_buckets_has_overflows_only_if_a_histogram_was_asked_for() {
    for (options, overflows, p50) in [
        ("-q", json!([null]), json!([null])),
        ("-H 3", json!([200]), json!(["above 2"])),
    ] {
        let thread = json!({"histogram": {}, "cycles": 200, "min": 57, "max": 75, "avg": 60.26});
        let file = json!({"cmdline:": format!("cyclictest {options}"), "thread": {"0": thread}});
        let histogram = histogram_of(file.to_string()).unwrap();
        assert_eq!(
            (field(&histogram, "overflows"), field(&histogram, "p50")),
            (overflows, p50)
        );
    }
}

#[test]
fn a_stated_unit_is_never_overridden() {
    let read = |text: &str, unit| with_file(text, |path| Histogram::read(path, Some(unit)));
    assert_eq!(
        read(SUM_COLUMN, Unit::Nanoseconds).unwrap().to_json()["unit"],
        "ns"
    );
    let stated = format!("# sgx-bench unit: ns\n{SUM_COLUMN}");
    assert_refused(read(&stated, Unit::Microseconds), "its unit is ns");
}

#[test]
fn random_runs_read_back_with_the_percentiles_of_their_samples() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let limit = rng.u64(1..60);
        let mut runs = vec![Vec::new(); rng.usize(1..5)];
        for run in &mut runs {
            run.extend((0..rng.usize(100..400)).map(|_| rng.u64(0..50)));
            run.sort_unstable();
        }
        let thread_of = |run: &Vec<u64>| {
            let mut thread = Thread {
                overflows: Some(run.iter().filter(|&&latency| latency >= limit).count() as u64),
                cycles: Some(run.len() as u64),
                min: run.first().copied(),
                avg: Some((run.iter().sum::<u64>() * 100 / run.len() as u64) as f64 / 100.0),
                max: run.last().copied(),
                ..Thread::default()
            };
            for &latency in run.iter().filter(|&&latency| latency < limit) {
                *thread.buckets.entry(latency).or_default() += 1;
            }
            thread
        };
        let histogram = Histogram {
            unit: Unit::Nanoseconds,
            limit: Some(limit),
            threads: runs.iter().map(thread_of).collect(),
            notes: Notes {
                runtime: Some("sim-builtin".into()),
                load: Some("vm".into()),
                simulated: Some(true),
                duration_seconds: Some(1.5),
                clock_resolution_ns: Some(1000),
                load_command: Some("stress-ng --vm 2, on CPUs 0,1".into()),
                preset: Some("ecrts".into()),
                cpu: Some("A CPU @ 3.20GHz".into()),
                kernel: Some("6.9.5-rt5".into()),
                preempt_rt: Some(true),
                ..Notes::default()
            },
            ..Histogram::default()
        };
        let text = histogram.notes_text() + &histogram.cyclictest_text(rng.bool());
        let line = format!("latency -qmh{limit}");
        let json = histogram.cyclictest_json(&line, UNIX_EPOCH, 0).unwrap();
        assert_eq!(histogram_of(text).unwrap(), histogram);
        assert_eq!(histogram_of(json).unwrap(), histogram);
        assert!(histogram.to_string().contains("not hardware costs"));

        let mut all = runs.concat();
        all.sort_unstable();
        let combined = histogram.combined();
        assert_eq!(
            (combined.min, combined.max),
            (all.first().copied(), all.last().copied())
        );
        for percent in [50, 99] {
            let exact = all[(all.len() * percent).div_ceil(100) - 1];
            let expected = if exact < limit {
                Percentile::At(exact)
            } else {
                Percentile::Above(limit - 1)
            };
            assert_eq!(
                histogram.percentile(&combined, percent as f64),
                Some(expected)
            );
        }
    }
}

fn verbose(samples: &[(u32, u64, u64)]) -> String {
    let lines = samples
        .iter()
        .map(|(thread, cycle, latency)| format!("{thread:8}:{cycle:8}:{latency:8}\n"));
    "Max CPUs = 2\nThread 0 Interval: 1000\n12:30:45\n".to_owned() + &lines.collect::<String>()
}

#[test]
fn verbose_samples_become_a_histogram() {
    let text = verbose(&[
        (0, 0, 5),
        (0, 1, 40),
        (1, 0, 123),
        (0, 2, 5),
        (0, 3, 6),
        (1, 1, 125),
    ]);
    let histogram = histogram_of(&text).unwrap();
    let [first, second] = &histogram.threads[..] else {
        panic!("{histogram:?}")
    };
    assert_eq!(first.buckets, [(5, 2), (6, 1), (40, 1)].into());
    assert_eq!(
        (first.cycles, first.min, first.avg, first.max),
        (Some(4), Some(5), Some(14.0), Some(40))
    );
    assert_eq!((second.min, second.max), (Some(123), Some(125)));
    assert_eq!(histogram.to_json()["threads"][0]["p50"], 5);
    assert_eq!(histogram.warnings, [""; 0]);

    let cut = histogram_of(&text[..text.len() - 2]).unwrap();
    assert!(cut.threads[1].min == Some(123) && cut.warnings[0].contains("cut off"));
    assert_refused(histogram_of(text.repeat(2)), "starts counting again");
    assert_eq!(
        histogram_of(text + SUM_COLUMN).unwrap(),
        histogram_of(SUM_COLUMN).unwrap()
    );
}

#[test]
fn a_selection_of_samples_gives_no_average_or_percentile() {
    let reduced = verbose(&[(0, 0, 68), (0, 5, 65), (0, 8, 70)]);
    let histogram = histogram_of(&reduced).unwrap();
    let thread = &histogram.threads[0];
    assert_eq!(
        (thread.avg, thread.max, histogram.limit),
        (None, Some(70), None)
    );
    assert!(histogram.warnings[0].contains("only the maximum"));

    let summary = "T: 0 ( 87) P: 0 I:1000 C:     12 Min:     62 Act:   64 Avg:   64 Max:      70\n";
    assert_eq!(
        histogram_of(reduced + summary).unwrap().threads[0].avg,
        Some(64.0)
    );
}

#[test]
fn cursor_escapes_at_the_end_are_not_a_cut_off_line() {
    let live = "T: 0 ( 87) P: 0 I:1000 C:    128 Min:     62 Act:   65 Avg:   87 Max:    2381\n";
    for before in [live, SUM_COLUMN] {
        for end in ["\x1b[3A\x1b[3B", "\x1b[3A \x1b[3B"] {
            let histogram = histogram_of(format!("{before}{end}")).unwrap();
            assert_eq!(histogram, histogram_of(before).unwrap());
            assert_eq!(histogram.warnings, [""; 0]);
        }
    }
}

#[test]
fn single_wake_ups_are_counted_with_their_first_overflows() {
    let mut thread = Thread::default();
    for latency in [1, 1, 7, 2, 4] {
        thread.count(latency, Some(2));
    }
    assert_eq!(thread.rounded_avg(), Some(3.0));
    let expected = Thread {
        buckets: [(1, 2)].into(),
        overflows: Some(3),
        overflow_cycles: vec![2, 3],
        cycles: Some(5),
        min: Some(1),
        max: Some(7),
        latest: 4,
        ..thread.clone()
    };
    assert_eq!(thread, expected);
}
