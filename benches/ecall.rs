//! What it costs to cross the enclave's boundary, and the ways around it.

use std::time::Duration;

use anyhow::{Result, ensure};
use sgx_bench_harness::{KIB, MIB, Only, Suite, powers_of_four};
use sgx_bench_record::{Boundary, Role, Status};
use sgx_bench_report::labels::SWITCHLESS_BASELINE;
use sgx_bench_runtimes::{Call, Capabilities, Heap, Place};
use sgx_bench_workloads::Answer;
use sgx_bench_workloads::calls::OneCall;
use sgx_bench_workloads::crypto::tasks::{Library, Operation};

use super::crypto::{RDRAND, signature};

/// Long enough to hide the start of a thread.
const LONG_BLOCK: Duration = Duration::from_millis(1);
const RANDOM_BYTES: u64 = 32;

pub fn benchmarks(suite: &mut Suite) {
    empty_calls(suite);
    buffers(suite);
    switchless(
        suite,
        "ecall_switchless",
        Call::SwitchlessIn,
        Role::Boundary(Boundary::SwitchlessEcall),
    );
    switchless(
        suite,
        "ocall_switchless",
        Call::SwitchlessOut,
        Role::Boundary(Boundary::SwitchlessOcall),
    );
    threads(suite);
    suite
        .bench_function(
            "random_bytes",
            OneCall::Random {
                bytes: RANDOM_BYTES,
            },
        )
        .only(Only::InProcess)
        .uses(Capabilities::RANDOM_NUMBERS)
        .throughput(RANDOM_BYTES)
        .faster_because(RDRAND)
        // The SDK draws four bytes with each instruction.
        .detail(|result, benchmark| {
            let inside = benchmark.runtime.place() == Place::Enclave && result.status == Status::Ok;
            result.counts.rdrand = inside.then_some((RANDOM_BYTES / 4) as f64);
        })
        .check(two_different_draws);
    suite
        .bench_function("syscall_null", OneCall::ToKernel)
        .only(Only::Workers)
        .uses(Capabilities::SYSTEM_CALL);
    suite
        .bench_function("host_call", OneCall::ToHost)
        .only(Only::Workers)
        .uses(Capabilities::HOST_CALL);
}

pub fn empty_calls(suite: &mut Suite) {
    suite
        .bench_function("ecall_empty", Call::Empty)
        .only(Only::InProcess)
        .role(Role::Boundary(Boundary::EmptyEcall))
        .tails();
    suite
        .bench_function("ocall_empty", OneCall::ToHost)
        .only(Only::InProcess)
        .uses(Capabilities::HOST_CALL)
        .role(Role::Boundary(Boundary::EmptyOcall))
        .block_time(LONG_BLOCK)
        .tails();
}

fn buffers(suite: &mut Suite) {
    let mut group = suite.benchmark_group("ecall_buffer");
    group.only(Only::InProcess);
    let mut bench = |variant, size, call, role| {
        group
            .bench_function(variant, call)
            .throughput(size)
            .heap(Heap::Holding(size))
            .role(role);
    };
    for size in powers_of_four(64, MIB) {
        let bytes = size as usize;
        bench(
            "in",
            size,
            Call::BufferIn { bytes },
            Role::Boundary(Boundary::CopyIn),
        );
    }
    for size in powers_of_four(64, MIB) {
        let (bytes, offset) = (size as usize, 0);
        bench(
            "out",
            size,
            Call::BufferOut { bytes, offset },
            Role::Boundary(Boundary::CopyOut),
        );
    }
    let (bytes, offset) = (4096, 1);
    bench(
        "out_unaligned",
        4 * KIB,
        Call::BufferOut { bytes, offset },
        Role::Work,
    );
}

fn switchless(suite: &mut Suite, name: &str, call: Call, role: Role) {
    let one_cpu = suite.sweeps.cpus < 2;
    suite
        .bench_function(name, call)
        .only(Only::InProcess)
        .role(role)
        .block_time(LONG_BLOCK)
        // Each block's server thread starts on the measuring thread's CPU.
        .shares_cpu(true)
        .note(SWITCHLESS_BASELINE)
        .skip_if(one_cpu, "a switchless call needs two CPUs");
}

fn threads(suite: &mut Suite) {
    let counts = suite.sweeps.thread_counts();
    let mut group = suite.benchmark_group("ecall_threads");
    group.only(Only::InProcess).block_time(2 * LONG_BLOCK);
    for &threads in &counts {
        group
            .bench_function("empty", OneCall::Empty)
            .threads(threads);
    }
    for &threads in &counts {
        let case = group.bench_function("sign", Operation::Sign.with(Library::OpenSsl));
        // OpenSSL keeps random generators for each thread.
        case.threads(threads)
            .heap(Heap::Holding(threads * 32 * KIB))
            .store_bypass()
            .check(signature);
        if threads > 1 {
            case.note("OpenSSL allocates as it signs, and an enclave's allocator has one lock for all threads.");
        }
    }
}

fn two_different_draws(answer: &Answer) -> Result<()> {
    let whole = answer
        .evidence
        .iter()
        .all(|draw| draw.len() as u64 == RANDOM_BYTES);
    ensure!(
        whole && matches!(&answer.evidence[..], [one, other] if one != other),
        "two random draws are the same"
    );
    Ok(())
}
