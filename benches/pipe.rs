//! Pipes to another process. The loop that writes runs inside the runtime, so each write is one OCALL.

use std::time::Duration;

use sgx_bench_harness::{KIB, Suite};
use sgx_bench_runtimes::Capabilities;
use sgx_bench_runtimes::pipe::{Piped, Placement};

/// Long enough to fill the pipe, so that what one side leaves in it costs the other little.
const BLOCK: Duration = Duration::from_millis(2);
const PAUSE: &str = "A pause between writes can make a pipe to another CPU faster, natively too, and the \
    OCALL is such a pause. The steady variant shows what the OCALL costs.";
const SIZES: [u64; 6] = [16, 32, 64, 4 * KIB, 64 * KIB, 128 * KIB];

pub fn benchmarks(suite: &mut Suite) {
    let one_cpu = suite.sweeps.cpus < 2;
    let write = |bytes, placement| Piped {
        bytes: Some(bytes),
        placement,
    };
    let round_trip = |placement| Piped {
        bytes: None,
        placement,
    };

    let mut group = suite.benchmark_group("pipe_write");
    group
        .uses(Capabilities::PIPE)
        .block_time(BLOCK)
        .shares_cpu(one_cpu);
    for bytes in SIZES {
        group
            .bench(write(bytes, Placement::OtherCpu))
            .throughput(bytes)
            .faster_because(PAUSE);
    }
    for bytes in SIZES {
        group
            .bench_function("steady", write(bytes, Placement::WritersCpu))
            .throughput(bytes)
            .shares_cpu(true);
    }

    let mut group = suite.benchmark_group("pipe_round_trip");
    group
        .uses(Capabilities::PIPE)
        .block_time(BLOCK)
        .shares_cpu(one_cpu)
        .tails();
    group.bench(round_trip(Placement::OtherCpu));
    group
        .bench_function("steady", round_trip(Placement::WritersCpu))
        .shares_cpu(true);
}
