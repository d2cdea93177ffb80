use sgx_bench_series::histogram::Histogram;
use sgx_bench_series::trend::{Trend, Verdict};
use sgx_bench_series::{FileKind, MAX_FILE_BYTES};

use crate::{SOAK_LOG, SUM_COLUMN, assert_refused, trend_of};

pub const TIME_LOG: &str = "\
run 1 of 4: 64 MiB
0.01user 2.05system 0:02.25elapsed 99%CPU (0avgtext+0avgdata 1124maxresident)k
0inputs+0outputs (0major+70minor)pagefaults 0swaps
Command exited with non-zero status 1
0.00user 0.00system 0:00.01elapsed 0%CPU (0avgtext+0avgdata 1124maxresident)k
done0.01user 2.05system 1:02.50elapsed 3%CPU (0avgtext+0avgdata 1124maxresident)k
0.01user 2.05system 1:02:03elapsed 0%CPU (0avgtext+0avgdata 1124maxresident)k
";

fn values(text: &str) -> Vec<f64> {
    trend_of(text).unwrap().series.remove(0).values
}

#[test]
fn time_logs_give_the_elapsed_times_of_successful_runs() {
    assert_eq!(values(TIME_LOG), [2.25, 62.5, 3723.0]);
    assert!(trend_of(TIME_LOG).unwrap().warnings[0].contains("failed"));
    assert_eq!(
        values(
            "real 2.25\nuser 1.00\nsys 0.50\n17\nthe real 5.0\nreal work\n..real 2,50\nuser 1,00\nsys 0,50\n"
        ),
        [2.25, 2.5]
    );
    assert_eq!(values("\nreal\t1m2.250s\nuser\t0m0.001s\n"), [62.25]);
    assert_eq!(
        values("\tElapsed (wall clock) time (h:mm:ss or m:ss): 0:02.25\n"),
        [2.25]
    );
    assert_refused(trend_of("real 2.25\nreal 2.2.5\n"), "line 2");
}

#[test]
fn the_timed_programs_own_output_is_not_a_time() {
    let reports = [
        "\nreal\t0m2.250s\nuser\t0m1.000s\nsys\t0m0.500s\n",
        "real 2.25\nuser 1.00\nsys 0.50\n",
        "0.01user 2.05system 0:02.25elapsed 99%CPU\n",
        "./run  1.00s user 0.50s system 66% cpu 2.250 total\n",
    ];
    for report in reports {
        for output in [
            "real 10",
            "real 10.5",
            "real\t0m9.000s",
            "real 10.5\nuser 3",
            "17",
            "5 total",
        ] {
            let log = format!("{output}\n{report}").repeat(3);
            assert_eq!(values(&log), [2.25; 3], "{log}");
        }
    }
    // A script that runs `time` itself, and a log filtered by `grep real`.
    assert_refused(trend_of(reports.concat()), "lines 2 and 5");
    assert_refused(trend_of("real 10.5\nreal\t0m2.250s\n"), "different formats");
}

#[test]
fn busybox_logs_are_read() {
    let report = |real| format!("real\t{real}\nuser\t0m 1.00s\nsys\t0m 0.50s\n");
    let failure = "Command exited with non-zero status 1\n".to_owned() + &report("0m 0.01s");
    let log = [
        report("0m 2.25s"),
        failure,
        report("1m 2.50s"),
        report("1h 2m 03s"),
    ];
    assert_eq!(values(&log.concat()), [2.25, 62.5, 3723.0]);
    assert_eq!(
        values("\tElapsed (wall clock) time (h:mm:ss or m:ss): 0m 2.25s\n"),
        [2.25]
    );
}

#[test]
fn zsh_logs_have_a_series_for_each_command_of_a_pipeline() {
    let line =
        |command, total| format!("{command}  0.01s user 0.00s system 1% cpu {total} total\n");
    let arguments = [
        line("./run 1", "2.250"),
        line("./run 2", "1:02.50"),
        line("./run 3", "1:02:03.00"),
    ];
    assert_eq!(values(&arguments.concat()), [2.25, 62.5, 3723.0]);
    assert_eq!(values(&arguments[0].replace(' ', "\u{a0}")), [2.25]);
    assert_eq!(values(&arguments[0].replace('\n', "late output\n")), [2.25]);
    let pipeline =
        trend_of((line("./run -x", "2.250") + &line("head", "0.500")).repeat(2)).unwrap();
    assert_eq!(
        named_values(&pipeline),
        [("./run -x", &[2.25, 2.25][..]), ("head", &[0.5, 0.5])]
    );
}

fn named_values(trend: &Trend) -> Vec<(&str, &[f64])> {
    let series = trend.series.iter();
    series
        .map(|series| (series.name.as_deref().unwrap(), &series.values[..]))
        .collect()
}

pub const HYPERFINE: &str = r#"{"results": [
  {"command": "./run", "mean": 2.0, "times": [2.25, 0.01, 0.02, 2.5], "exit_codes": [0, 1, null, 0]},
  {"command": "old", "mean": 1.5, "times": [1.0, 2.0]}
]}"#;

#[test]
fn hyperfines_json_has_a_series_for_each_command() {
    let trend = trend_of(HYPERFINE).unwrap();
    assert_eq!(
        named_values(&trend),
        [("./run", &[2.25, 2.5][..]), ("old", &[1.0, 2.0])]
    );
    assert_eq!(
        trend.warnings,
        ["runs in which `./run` failed were left out: 2"]
    );
    assert_eq!(FileKind::of(HYPERFINE), Some(FileKind::Series));
    assert_refused(trend_of(&HYPERFINE[..70]), "not a complete JSON export");
    assert_refused(trend_of(HYPERFINE.replace("2.25", "-1")), "negative");
}

#[test]
fn an_oversized_column_is_refused() {
    assert_refused(
        Trend::parse(&"1\n".repeat(20_000_001)),
        "more than 20000000 lines",
    );
    assert_refused(
        Trend::parse(&"1\n".repeat(5_000_001)),
        "more than 5000000 numbers",
    );
}

#[test]
fn columns_are_read_with_or_without_a_header() {
    for text in [
        "1.5\n2\n3e2",
        "seconds\r\n1.5\r\n\r\n2\r\n300\r\n",
        "# note\n\"t\",\n\"1.5\",\n2,\n300,\n",
    ] {
        assert_eq!(values(text), [1.5, 2.0, 300.0]);
    }
}

#[test]
fn ambiguous_columns_are_refused_with_the_line() {
    for cell in [
        "2,08",
        "1,234.5",
        "1 234",
        "1\t2.08",
        "1;2",
        "1'234",
        "1.234.567",
        "NaN",
        "inf",
        "-1",
        "1e999",
    ] {
        assert_refused(trend_of(format!("time\n{cell}\n5\n")), "line 2");
    }
    assert_refused(trend_of("998\n1.002\n"), "line 2");
    assert_refused(trend_of("1.5\n2 ms\n"), "line 2");
    assert_refused(trend_of("time\n"), "no times");
    assert_refused(trend_of(""), "no times");
}

#[test]
fn a_timer_that_cannot_show_creep_gives_no_verdict() {
    for (time, verdict) in [
        ("0.00", Verdict::Inconclusive),
        ("0.03", Verdict::Inconclusive),
        ("2.10", Verdict::Stable),
    ] {
        assert_eq!(
            trend_of(format!("real {time}\n").repeat(500))
                .unwrap()
                .verdict(),
            verdict,
            "{time}"
        );
    }
    let one_tick = "real 0.03\n".repeat(250) + &"real 0.04\n".repeat(250);
    assert_eq!(trend_of(one_tick).unwrap().verdict(), Verdict::Inconclusive);
}

#[test]
fn the_histogram_has_a_bin_for_each_tick_and_one_for_outliers() {
    let trend = trend_of("2.08\n2.09\n2.09\n2.11\n".repeat(25) + "60\n").unwrap();
    let bins = trend.series[0].histogram(16);
    let counts: Vec<_> = bins.iter().map(|bin| (bin.count, bin.outliers)).collect();
    assert_eq!(
        counts,
        [(25, false), (50, false), (0, false), (25, false), (1, true)]
    );
}

#[test]
fn files_are_told_apart_by_content() {
    for (text, kind) in [
        (SUM_COLUMN, Some(FileKind::Histogram)),
        ("000004 000007\n", Some(FileKind::Histogram)),
        (
            r#"{"thread": {"0": {"cycles": 1}}}"#,
            Some(FileKind::Histogram),
        ),
        (SOAK_LOG, Some(FileKind::Series)),
        (TIME_LOG, Some(FileKind::Series)),
        ("seconds\n2.08\n2.09\n", Some(FileKind::Series)),
        ("{\n\"format\": 1,\n\"results\": [\n1,\n2\n]\n}\n", None),
        ("Dear reader,\nhello\n", None),
        ("", None),
    ] {
        assert_eq!(FileKind::of(text), kind, "{text}");
    }
}

#[test]
fn a_file_over_the_limit_is_refused_by_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_FILE_BYTES + 1).unwrap();
    let cause = format!(
        "{}: the file is larger than the limit of 256 MiB",
        file.path().display()
    );
    assert_refused(Histogram::read(file.path(), None), &cause);
    assert_refused(Trend::read(file.path()), &cause);
}
