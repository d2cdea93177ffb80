//! What is compared with what, and how close it should be.

use std::hint::black_box;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sgx_bench_harness::stats::median;
use sgx_bench_harness::{Benchmark, Case, Pace, Pair, Sample, Selection};
use sgx_bench_process::cpus::Pinned;
use sgx_bench_workloads::calls::OneCall;

use super::comparison::Limit::{self, AtMostNsMore, AtMostTimes, WithinEither, WithinPercent};
use super::comparison::Round;
use super::tools::{self, Absent};
use crate::catalog::BUILT;
use Against::*;

/// Each figure's name, the id of the suite's benchmark if it has one, and what that is held against.
pub const ALL: &[(&str, &str, Against)] = &[
    ("P-256 sign", "p256_sign/openssl/native", OpensslSign),
    (
        "SHA-256, 16 KiB",
        "sha256/openssl/native/16384",
        OpensslBulk("sha256"),
    ),
    (
        "AES-256-GCM, 16 KiB",
        "aes256gcm/openssl/native/16384",
        OpensslBulk("aes-256-gcm"),
    ),
    ("Pipe round trip", "pipe_round_trip/native", PerfPipe),
    ("Pipe write, 64 KiB", "pipe_write/native/65536", BwPipe),
    ("Fork", "spawn_fork/native", LatProc("fork")),
    ("Fork and exec", "spawn_fork_exec/native", LatProc("exec")),
    ("Wake-up latency", "", Cyclictest),
    ("Harness, an iteration", "", EmptyLoop),
    (
        "Batched keygen, OpenSSL",
        "p256_keygen_batched/openssl/sim-builtin",
        Native,
    ),
    (
        "Batched keygen, ring",
        "p256_keygen_batched/ring/sim-builtin",
        Native,
    ),
    (
        "Batched sign, OpenSSL",
        "p256_sign_batched/openssl/sim-builtin",
        Native,
    ),
    (
        "Batched sign, ring",
        "p256_sign_batched/ring/sim-builtin",
        Native,
    ),
    ("Empty ECALL", "ecall_empty/sim-builtin", IntelSimulator),
    (
        "Enclave creation, 256 MiB",
        "enclave_create/sim-builtin/268435456",
        Populating,
    ),
    ("Switchless ECALL", "ecall_switchless/sim-builtin", BareTrip),
    ("Switchless OCALL", "ocall_switchless/sim-builtin", BareTrip),
];

/// The last three are the benchmark's own baseline.
#[derive(Clone, Copy)]
pub enum Against {
    OpensslSign,
    OpensslBulk(&'static str),
    PerfPipe,
    BwPipe,
    LatProc(&'static str),
    Cyclictest,
    EmptyLoop,
    IntelSimulator,
    Native,
    Populating,
    BareTrip,
}

impl Against {
    pub fn name_and_limit(self) -> (&'static str, Limit) {
        match self {
            OpensslSign | OpensslBulk(_) => ("openssl speed", WithinPercent(10.0)),
            PerfPipe => ("perf bench", WithinPercent(10.0)),
            BwPipe => ("bw_pipe", WithinPercent(15.0)),
            LatProc(_) => ("lat_proc", WithinPercent(15.0)),
            Cyclictest => ("cyclictest", WithinEither(2.0, 20.0)),
            EmptyLoop => ("empty loop", AtMostNsMore(2.0)),
            IntelSimulator => ("sim-intel", AtMostTimes(0.25)),
            Native => ("native", WithinPercent(5.0)),
            Populating => ("populating", AtMostTimes(1.3)),
            BareTrip => ("bare trip", AtMostTimes(2.0)),
        }
    }
}

/// What a comparison has to work with.
pub struct Bench {
    pub selection: Selection,
    pub quick: bool,
    /// An `sgx-bench` that was built for Intel's simulator.
    pub intel_build: Option<PathBuf>,
}

impl Bench {
    pub fn round(&self, id: &str, against: Against, ours_first: bool) -> Result<Round> {
        let scratch = self.selection.runtimes.scratch.path();
        // Both run on the same CPU, which a tool inherits.
        let beside = |tool: &dyn Fn() -> Result<f64>| {
            let (benchmark, _pinned) = (self.find(id)?, Pinned::home()?);
            Round::of(ours_first, || self.median_ns(benchmark), tool)
        };
        match against {
            OpensslSign => beside(&tools::openssl_sign),
            OpensslBulk(algorithm) => beside(&|| tools::openssl_bulk(algorithm, 16_384)),
            PerfPipe => beside(&tools::perf_pipe),
            BwPipe => beside(&|| tools::lmbench_pipe(65_536)),
            LatProc(kind) => beside(&|| tools::lmbench_process(kind)),
            IntelSimulator => beside(&|| tools::intel_ecall(self.intel_build.as_deref(), scratch)),
            Cyclictest => {
                let _pinned = Pinned::home()?;
                let ours = || tools::suite_latency(scratch);
                Round::of(ours_first, ours, || tools::cyclictest(scratch))
            }
            EmptyLoop => Round::of(ours_first, || self.empty_call_ns(), empty_loop_ns),
            Native | Populating | BareTrip => {
                let sample = self.measure(self.find(id)?)?;
                Ok(Round {
                    ours_ns: sample.own.median_ns,
                    theirs_ns: sample.baseline.context("it has no baseline")?.median_ns,
                    ratio: sample.ratio.context("it has no ratio")?,
                })
            }
        }
    }

    fn find(&self, id: &str) -> Result<&Benchmark> {
        let found = self.selection.chosen.iter().find(|one| one.id == id);
        let found = found.ok_or_else(|| Absent(format!("this build holds {BUILT}")))?;
        let refusal = found.refusal().map(Absent);
        refusal.map_or(Ok(found), |absent| Err(absent.into()))
    }

    fn measure(&self, benchmark: &Benchmark) -> Result<Sample> {
        let time = Duration::from_millis(300).max(Pace::new(self.quick).measuring);
        Pair::measure(benchmark, self.selection.runtimes.scratch.path(), time)
    }

    fn median_ns(&self, benchmark: &Benchmark) -> Result<f64> {
        Ok(self.measure(benchmark)?.own.median_ns)
    }

    /// The empty workload in the dearest way that the loop has: a call for each operation.
    fn empty_call_ns(&self) -> Result<f64> {
        let mut case = Case::new("calibration", "empty", OneCall::Empty);
        case.one_ecall_per_operation();
        let native = self.selection.control.runtime.clone();
        self.median_ns(&Benchmark::new(Rc::new(case), native, None))
    }
}

fn empty_loop_ns() -> Result<f64> {
    const ITERATIONS: u32 = 100_000;
    let times = [(); 1001].map(|()| {
        let start = Instant::now();
        for number in 0..ITERATIONS {
            black_box(number);
        }
        start.elapsed().as_nanos() as f64 / f64::from(ITERATIONS)
    });
    median(&times).context("no loop ran")
}
