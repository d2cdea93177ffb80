//! What is compared with what, and how close it should be.

use std::hint::black_box;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result};
use sgx_bench_workloads::calls::OneCall;

use super::comparison::Limit::{AtMostNsMore, AtMostTimes, WithinEither, WithinPercent};
use super::comparison::{Bench, Limit, Round, Target};
use super::tools::{self, Absent};
use sgx_bench_harness::stats::median;
use sgx_bench_harness::{Benchmark, Case};
use sgx_bench_process::cpus::Pinned;

const fn target(
    figure: &'static str,
    against: &'static str,
    limit: Limit,
    round: fn(&Bench, bool) -> Result<Round>,
) -> Target {
    Target {
        figure,
        against,
        limit,
        round,
    }
}

pub const ALL: &[Target] = &[
    target(
        "P-256 sign",
        "openssl speed",
        WithinPercent(10.0),
        |bench, first| {
            beside(
                bench,
                first,
                "p256_sign/openssl/native",
                tools::openssl_sign,
            )
        },
    ),
    target(
        "SHA-256, 16 KiB",
        "openssl speed",
        WithinPercent(10.0),
        |bench, first| {
            beside(bench, first, "sha256/openssl/native/16384", || {
                tools::openssl_bulk("sha256", 16_384)
            })
        },
    ),
    target(
        "AES-256-GCM, 16 KiB",
        "openssl speed",
        WithinPercent(10.0),
        |bench, first| {
            beside(bench, first, "aes256gcm/openssl/native/16384", || {
                tools::openssl_bulk("aes-256-gcm", 16_384)
            })
        },
    ),
    target(
        "Pipe round trip",
        "perf bench",
        WithinPercent(10.0),
        |bench, first| beside(bench, first, "pipe_round_trip/native", tools::perf_pipe),
    ),
    target(
        "Pipe write, 64 KiB",
        "bw_pipe",
        WithinPercent(15.0),
        |bench, first| {
            beside(bench, first, "pipe_write/native/65536", || {
                tools::lmbench_pipe(65_536)
            })
        },
    ),
    target("Fork", "lat_proc", WithinPercent(15.0), |bench, first| {
        beside(bench, first, "spawn_fork/native", || {
            tools::lmbench_process("fork")
        })
    }),
    target(
        "Fork and exec",
        "lat_proc",
        WithinPercent(15.0),
        |bench, first| {
            beside(bench, first, "spawn_fork_exec/native", || {
                tools::lmbench_process("exec")
            })
        },
    ),
    target(
        "Wake-up latency",
        "cyclictest",
        WithinEither(2.0, 20.0),
        |bench, first| {
            let scratch = bench.selection.runtimes.scratch.path();
            let _pinned = Pinned::home()?;
            Round::of(
                first,
                || tools::own_latency(scratch),
                || tools::cyclictest(scratch),
            )
        },
    ),
    target(
        "Harness, an iteration",
        "empty loop",
        AtMostNsMore(2.0),
        harness,
    ),
    target(
        "Batched keygen, OpenSSL",
        "native",
        WithinPercent(5.0),
        |bench, _| paired(bench, "p256_keygen_batched/openssl/sim-builtin"),
    ),
    target(
        "Batched keygen, ring",
        "native",
        WithinPercent(5.0),
        |bench, _| paired(bench, "p256_keygen_batched/ring/sim-builtin"),
    ),
    target(
        "Batched sign, OpenSSL",
        "native",
        WithinPercent(5.0),
        |bench, _| paired(bench, "p256_sign_batched/openssl/sim-builtin"),
    ),
    target(
        "Batched sign, ring",
        "native",
        WithinPercent(5.0),
        |bench, _| paired(bench, "p256_sign_batched/ring/sim-builtin"),
    ),
    target(
        "Empty ECALL",
        "sim-intel",
        AtMostTimes(0.25),
        |bench, first| {
            let other = bench
                .intel_build
                .ok_or_else(|| Absent("it needs Intel's SDK, and --intel-build".into()))?;
            beside(bench, first, "ecall_empty/sim-builtin", || {
                tools::intel_ecall(other, bench.selection.runtimes.scratch.path())
            })
        },
    ),
    target(
        "Enclave creation, 256 MiB",
        "populating",
        AtMostTimes(1.3),
        |bench, _| paired(bench, "enclave_create/sim-builtin/268435456"),
    ),
    target(
        "Switchless ECALL",
        "bare trip",
        AtMostTimes(2.0),
        |bench, _| paired(bench, "ecall_switchless/sim-builtin"),
    ),
    target(
        "Switchless OCALL",
        "bare trip",
        AtMostTimes(2.0),
        |bench, _| paired(bench, "ocall_switchless/sim-builtin"),
    ),
];

/// Both on the same CPU, which the tool inherits.
fn beside(
    bench: &Bench,
    ours_first: bool,
    id: &str,
    tool: impl Fn() -> Result<f64>,
) -> Result<Round> {
    bench.find(id)?;
    let _pinned = Pinned::home()?;
    Round::of(ours_first, || bench.median_ns(id), tool)
}

fn paired(bench: &Bench, id: &str) -> Result<Round> {
    let measured = bench.measure(bench.find(id)?)?;
    let (baseline, ratio) = measured
        .baseline
        .zip(measured.ratio)
        .context("it has no ratio")?;
    Ok(Round {
        ours_ns: measured.own.median_ns,
        theirs_ns: baseline.median_ns,
        ratio,
    })
}

/// The empty workload in the dearest way that the loop has: a call for each operation.
fn harness(bench: &Bench, ours_first: bool) -> Result<Round> {
    const ITERATIONS: u32 = 100_000;
    let mut case = Case::new("calibration", "empty", OneCall::Empty);
    case.one_ecall_per_operation();
    let empty = Benchmark::new(Rc::new(case), bench.selection.control.runtime.clone(), None);
    let bare_loop = || {
        let start = Instant::now();
        for number in 0..ITERATIONS {
            black_box(number);
        }
        start.elapsed().as_nanos() as f64 / f64::from(ITERATIONS)
    };
    let bare = || {
        median(
            &std::iter::repeat_with(bare_loop)
                .take(1001)
                .collect::<Vec<_>>(),
        )
        .context("no loop ran")
    };
    Round::of(
        ours_first,
        || Ok(bench.measure(&empty)?.own.median_ns),
        bare,
    )
}
