//! Sealing data to the enclave, and the reports of local attestation. Each answer also shows that a
//! tampered blob or report is rejected.

use anyhow::{Result, anyhow, ensure};
use sgx_bench_harness::{KIB, MIB, Only, Suite};
use sgx_bench_record::Role;
use sgx_bench_runtimes::{Capabilities, Heap};
use sgx_bench_workloads::buffers::digest;
use sgx_bench_workloads::sealing::{self, Operation, PlainGcm, plaintext, report_data};
use sgx_bench_workloads::{Answer, List};

const SIZES: [u64; 3] = [64, 4 * KIB, MIB];

/// What native code runs in place of the SDK's functions.
pub const BASELINES: &List = &[
    (sealing::SEAL, |[bytes, ..], _| {
        sealing::seal(PlainGcm::new()?, bytes)
    }),
    (sealing::UNSEAL, |[bytes, ..], _| {
        sealing::unseal(PlainGcm::new()?, bytes)
    }),
];

pub fn benchmarks(suite: &mut Suite) {
    blobs(suite, "seal", Operation::Seal, sealed);
    blobs(suite, "unseal", Operation::Unseal, unsealed);
    suite
        .bench_function("report_create", Operation::CreateReport)
        .only(Only::Enclave)
        .uses(Capabilities::REPORTS)
        .check(|answer| carries(answer.operations - 1, answer));
    suite
        .bench_function("report_verify", Operation::VerifyReport)
        .only(Only::Enclave)
        .uses(Capabilities::REPORTS)
        .role(Role::VerifyReport)
        .check(|answer| carries(0, answer));
}

fn blobs(
    suite: &mut Suite,
    name: &str,
    operation: fn(u64) -> Operation,
    check: fn(u64, &Answer) -> Result<()>,
) {
    let mut group = suite.benchmark_group(name);
    group
        .only(Only::InProcess)
        .uses(Capabilities::SEALING)
        .store_bypass();
    for bytes in SIZES {
        group
            .bench(operation(bytes))
            .throughput(bytes)
            .heap(Heap::Holding(2 * bytes))
            .check(move |answer| check(bytes, answer));
    }
}

pub fn sealed(bytes: u64, answer: &Answer) -> Result<()> {
    holds_text(bytes, answer.operations - 1, answer)
}

pub fn unsealed(bytes: u64, answer: &Answer) -> Result<()> {
    holds_text(bytes, 0, answer)
}

/// Both the last text and what the last blob unseals to are the text of this number.
fn holds_text(bytes: u64, number: u64, answer: &Answer) -> Result<()> {
    let text = plaintext(bytes, number).map_err(|error| anyhow!(error.0))?;
    ensure!(
        answer.evidence == [digest(&text).to_le_bytes(); 2],
        "the blob does not unseal to its text"
    );
    Ok(())
}

/// The last report carries the data of this number.
pub fn carries(number: u64, answer: &Answer) -> Result<()> {
    ensure!(
        answer.evidence == [report_data(number)],
        "the report does not carry its data"
    );
    Ok(())
}
