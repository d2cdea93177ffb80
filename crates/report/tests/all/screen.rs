//! The terminal's output. `INSTA_UPDATE=always cargo test` writes the snapshots anew.

use crate::common::*;
use insta::assert_snapshot;
use sgx_bench_estimate::Profile;
use sgx_bench_record::program::{NativeTimes, Program};
use sgx_bench_record::{Call, Measurement, Record, Status};
use sgx_bench_report::estimates::Estimates;
use sgx_bench_report::export::{self, Format};
use sgx_bench_report::findings::{Question, Topic};
use sgx_bench_report::terminal::{Detail, MOST_LINES, after_run};

const SIM: &str = "sim-builtin";

const TOPIC: Topic = Topic {
    questions: &[
        Question::new("Empty ECALL", &["ecall_empty"]),
        Question::new("ECALL that copies in", &["ecall_buffer/in"]).at(4096),
        Question::new("Signature", &["p256_sign/ring"]),
        Question::new("Writing to a pipe", &["pipe_write/steady", "pipe_write"]).at(64),
        Question::new("Creating an enclave", &["enclave_create"]),
        Question::new("Not measured", &["absent"]),
    ],
    ..Topic::EMPTY
};

#[track_caller]
fn screen(record: &Record) -> String {
    let text = after_run(record, &[TOPIC], Detail::Screen);
    assert_fit_for_terminal(&text);
    assert!(text.lines().count() <= MOST_LINES, "{text}");
    text
}

/// The empty calls, and a user's benchmarks.
fn run_of(
    runtime: &str,
    ecall_ns: f64,
    benchmarks: impl IntoIterator<Item = Measurement>,
) -> Record {
    let mut record = full(runtime, ecall_ns);
    record
        .results
        .retain(|result| result.id.contains("_empty/") || result.id.contains("control"));
    record.results.extend(benchmarks);
    record
}

/// One benchmark for each cause.
fn marked_functions(runtime: &str, ecall_ns: f64) -> Record {
    let bench = |name, native_ns, change: &dyn Fn(&mut Measurement)| {
        let [native, inside] = user_code(name, runtime, native_ns, ecall_ns);
        [native, with(inside, change)]
    };
    let clock = Call {
        name: "clock_gettime".into(),
        count: 6.0,
        ocalls: 6.0,
        bytes: 96.0,
        callers: vec!["tokio::time::Instant::now".into()],
        other_callers: Vec::new(),
    };
    let benchmarks = [
        bench("lookup", 40.0, &|_| {}),
        bench("hash", 2e7, &|_| {}),
        bench("count", 1e6, &|it| it.times.store_bypass_ratio = Some(4.0)),
        bench("request", 5e4, &|it| it.counts.bytes_in = Some(MIB as f64)),
        bench("timeout", 900.0, &|it| {
            (it.counts.ocalls, it.counts.calls) = (Some(6.0), Some(vec![clock.clone()]));
            it.counts.absent_paths = vec!["/etc/localtime".into()];
        }),
        bench("fresh_memory", 9e6, &|it| {
            (it.times.median_ns, it.pairing.ratio) = (Some(9e4), Some(ratio(0.01)));
            it.memory.native_faults = Some(10_240.0);
        }),
    ];
    run_of(runtime, ecall_ns, benchmarks.into_iter().flatten())
}

/// Both answers for each of `count` Criterion benchmarks. Every hundredth loses much without store bypass.
fn criterion_target(count: usize) -> Record {
    let benchmarks = (0..count).flat_map(|number| {
        let name = format!("parse/{number} keys");
        let [native, mut each] = user_code(&name, SIM, 20.0 * (number + 1) as f64, 200.0);
        let inside = with(each.clone(), |it| {
            (it.times.median_ns, it.pairing.ratio) = (native.times.median_ns, Some(ratio(1.0)));
            it.counts.ecalls = Some(0.0);
            it.times.store_bypass_ratio = Some(if number % 100 == 1 {
                2.0 + number as f64 / 100.0
            } else {
                1.0
            });
        });
        (each.id, each.benchmark.name) = (
            format!("{name}/per-ecall/{SIM}"),
            format!("{name}/per-ecall"),
        );
        (each.benchmark.inside, each.times.store_bypass_ratio) = (Some(inside.id.clone()), None);
        [native, inside, each]
    });
    run_of(SIM, 200.0, benchmarks)
}

#[test]
fn the_suite_ends_in_its_questions() {
    assert_snapshot!("suite_simulated", screen(&full(SIM, 200.0)));
    assert_snapshot!("suite_on_hardware", screen(&full("hw", 2000.0)));
}

#[test]
fn advice_on_marked_functions_addresses_the_largest_part() {
    assert_snapshot!("functions_simulated", screen(&marked_functions(SIM, 200.0)));
    assert_snapshot!(
        "functions_on_hardware",
        screen(&marked_functions("hw", 2000.0))
    );
}

#[test]
fn a_criterion_target_shows_both_answers_of_those_that_sgx_slows_most() {
    assert_snapshot!("criterion_500", screen(&criterion_target(500)));
    assert_snapshot!(
        "criterion_in_full",
        after_run(&criterion_target(3), &[], Detail::Verbose)
    );
}

#[test]
fn the_full_table_and_the_estimate_give_every_note() {
    let record = marked_functions(SIM, 200.0);
    assert_snapshot!(
        "functions_in_full",
        after_run(&record, &[], Detail::Filtered)
    );
    assert_snapshot!(
        "functions_estimated",
        Estimates::new(&record, Profile::server().into()).to_string()
    );
}

#[test]
fn a_filter_that_selects_many_gets_the_screen() {
    let record = full(SIM, 200.0);
    assert_eq!(
        after_run(&record, &[TOPIC], Detail::Filtered),
        screen(&record)
    );
}

#[test]
fn the_heading_gives_the_rounds_that_the_benchmarks_had() {
    let mut record = marked_functions(SIM, 200.0);
    record
        .results
        .iter_mut()
        .for_each(|result| set_rounds(result, &[1.0; 10]));
    assert_has(&screen(&record), "Rounds: 10.");
    set_rounds(result(&mut record, "hash/sim-builtin"), &[1.0; 6]);
    assert_has(&screen(&record), "Rounds: 6 to 10.");
}

#[test]
fn failures_long_names_and_many_runtimes_stay_on_one_screen() {
    screen(&hostile());
    let mut record = criterion_target(40);
    let long = "a name of seventy characters, with spaces, that must stay on one line";
    record.results.extend(user_code(long, SIM, 1.0, 200.0));
    record
        .results
        .extend(user_code(&"x".repeat(300), SIM, 2.0, 200.0));
    for number in 0..30 {
        let reason = format!("cause {number} {}", "is long ".repeat(20));
        record.results.push(unmeasured(
            &format!("failing{number}/RT"),
            SIM,
            Status::Failed,
            &reason,
        ));
    }
    record.complete = false;
    let text = screen(&record);
    assert!(text.lines().any(|line| line == long), "{text}");
    for part in [
        "FAILED failing0/sim-builtin: cause 0",
        "Also failed or skipped: 2",
        "incomplete",
        "not hardware costs",
    ] {
        assert_has(&text, part);
    }

    let mut record = full(SIM, 200.0);
    for runtime in [
        "gramine-direct",
        "gramine-sgx",
        "occlum-hw",
        "occlum-sim",
        "wamr",
        "iwasm",
    ] {
        let others = full(runtime, 8000.0).results.into_iter();
        record
            .results
            .extend(others.filter(|result| !result.runtime.is_native()));
    }
    assert_has(
        &screen(&record),
        "operation native sim-builtin its est. gramine-direct its est.",
    );
}

#[test]
fn a_benchmark_that_needs_threads_has_a_marked_estimate_beside_its_reason() {
    let [native, inside] = user_code("pool", SIM, 1e4, 200.0);
    let times = NativeTimes {
        // The observation was disturbed, and the rounds were not.
        elapsed_ns: 30e6,
        user_ns: 1e6,
        parallelism: 1.0,
        ..NativeTimes::default()
    };
    let program = Program {
        operations: Some(100),
        times,
        store_bypass_ratio: Some(1.0),
        ..Program::default()
    };
    let refused = Measurement {
        benchmark: inside.benchmark,
        observed: Some(Box::new(program.clone())),
        ..unmeasured("pool/RT", SIM, Status::Skipped, "it starts a thread")
    };
    let text = screen(&run_of(SIM, 200.0, [native, refused]));
    assert_has(&text, "pool (est. for Gramine) 10.0 µs ~9.5–11 µs");
    assert_has(&text, "skipped pool/sim-builtin: it starts a thread");

    let whole = Record {
        program: Some(program),
        ..record(Vec::new())
    };
    assert_has(
        &export::render(&whole, Format::Markdown, &[]).unwrap(),
        "Ice Lake Xeon",
    );
    assert!(export::render(&whole, Format::Csv, &[]).is_err());
}

#[test]
fn a_ranking_of_benchmarks_that_sgx_does_not_slow_says_so() {
    let mut record = criterion_target(50);
    assert_lacks(&screen(&record), "means little");
    result(&mut record, "parse/1 keys/sim-builtin")
        .times
        .store_bypass_ratio = Some(1.0);
    assert_has(&screen(&record), "so their order means little");
}

#[test]
fn work_that_is_slower_inside_is_a_cause() {
    let text = |added_ns, name: &str| {
        let [native, mut inside] = user_code("job", SIM, 1e4, added_ns);
        inside.counts.rdrand = Some(1024.0);
        inside.counts.calls = Some(vec![Call {
            name: name.into(),
            count: 1.0,
            ..Call::default()
        }]);
        screen(&run_of(SIM, 200.0, [native, inside]))
    };
    for (name, reason) in [
        ("mremap", "lacks mremap"),
        ("munmap", "clears all memory"),
        ("getrandom", "RDRAND is slower"),
    ] {
        assert_has(&text(9e4, name), reason);
        assert!(!text(200.0, name).contains("slower inside"));
    }
}
