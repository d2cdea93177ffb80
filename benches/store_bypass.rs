//! A histogram, which is slow where speculative store bypass is disabled, as in a hardware enclave.
//! Unrolling the loop avoids most of that penalty.

use anyhow::{Result, ensure};
use sgx_bench_harness::Suite;
use sgx_bench_workloads::Answer;
use sgx_bench_workloads::histogram::{BINS, Loop, keys};

pub fn benchmarks(suite: &mut Suite) {
    let mut group = suite.benchmark_group("store_bypass");
    group.store_bypass().check(counts);
    group.note(
        "Only SGX hardware disables speculative store bypass, so a simulator's ratio shows no \
         penalty. The estimate includes it.",
    );
    group.bench_function("plain", Loop::Plain);
    group.bench_function("unrolled", Loop::Unrolled);
}

/// Each operation has counted each key once.
pub fn counts(answer: &Answer) -> Result<()> {
    let mut bins = [0_u32; BINS];
    for key in keys() {
        let bin = &mut bins[key as usize % BINS];
        *bin = bin.wrapping_add(answer.operations as u32);
    }
    ensure!(
        answer.evidence == [bins.map(u32::to_le_bytes).concat()],
        "the bins are not those of {} operations",
        answer.operations
    );
    Ok(())
}
