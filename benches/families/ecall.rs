//! What it costs to cross the boundary, and the ways round it.

use std::time::Duration;

use sgx_bench_record::SizeUnit;
use sgx_bench_workloads::Task;

use super::{KIB, MIB, sweep};
use crate::catalog::{Case, Shape, Sweeps, checks};
use crate::runtime::{Call, Heap, Needs, Place, Work};

/// Long enough to hide starting a thread, or the one ECALL that holds a block of OCALLs.
const LONG_BLOCK: Duration = Duration::from_millis(1);

pub fn cases(sweeps: &Sweeps) -> Vec<Case> {
    let mut cases = vec![
        Case {
            tails: true,
            ..call("ecall_empty", Call::Empty)
        },
        Case {
            tails: true,
            block: LONG_BLOCK,
            ..Case::new("ocall_empty", Task::new("call_out", &[]))
        },
    ];
    cases.extend(sweep(64, MIB).map(|bytes| {
        buffer(
            "in",
            bytes,
            Call::BufferIn {
                bytes: bytes as usize,
            },
        )
    }));
    cases.extend(sweep(64, MIB).map(|bytes| {
        buffer(
            "out",
            bytes,
            Call::BufferOut {
                bytes: bytes as usize,
                offset: 0,
            },
        )
    }));
    cases.push(buffer(
        "out_unaligned",
        4 * KIB,
        Call::BufferOut {
            bytes: 4096,
            offset: 1,
        },
    ));
    cases.push(switchless("ecall_switchless", Call::SwitchlessIn, sweeps));
    cases.push(switchless("ocall_switchless", Call::SwitchlessOut, sweeps));
    for threads in thread_counts(sweeps) {
        cases.push(threaded("empty", threads, Task::new("empty", &[])));
    }
    for threads in thread_counts(sweeps) {
        cases.push(Case {
            check: checks::signature,
note: (threads > 1).then_some("OpenSSL allocates as it signs, and an enclave's allocator has one lock for all threads."),
            ..threaded("sign", threads, Task::new("p256_sign/openssl", &[]))
        });
    }
    cases.push(Case {
        check: checks::random,
        ..Case::new("random_bytes", Task::new("random", &[32])).moving(32)
    });
    for case in &mut cases {
        case.only = Some(Place::InProcess);
    }
    for (workload, task) in [("syscall_null", "system_call"), ("host_call", "call_out")] {
        cases.push(Case {
            only: Some(Place::Worker),
            ..Case::new(workload, Task::new(task, &[]))
        });
    }
    cases
}

fn call(workload: &'static str, call: Call) -> Case {
    Case::of(workload, Work::Call(call))
}

fn buffer(variant: &'static str, bytes: u64, direction: Call) -> Case {
    let needs = Needs {
        heap: Heap::Holding(bytes),
        ..Needs::default()
    };
    Case {
        variant: Some(variant),
        needs,
        note: Some("The interval is of one run. Another run's ratio can differ by 30% or more."),
        ..call("ecall_buffer", direction).moving(bytes)
    }
}

fn switchless(workload: &'static str, direction: Call, sweeps: &Sweeps) -> Case {
    Case {
        block: LONG_BLOCK,
        // Each block's server thread starts on this thread's CPU.
        shares_cpu: true,
        skip: (sweeps.cpus < 2).then_some("a switchless call needs two CPUs"),
        ..call(workload, direction)
    }
}

/// One thread and all CPUs, and in a full run the steps between.
fn thread_counts(sweeps: &Sweeps) -> Vec<u64> {
    let mut counts: Vec<_> = sweep(1, if sweeps.full { sweeps.cpus } else { 1 })
        .chain([sweeps.cpus])
        .collect();
    counts.dedup();
    counts
}

fn threaded(variant: &'static str, threads: u64, task: Task) -> Case {
    Case {
        variant: Some(variant),
        size: Some((threads, SizeUnit::Threads)),
        shape: Shape::Threads,
        // OpenSSL keeps random generators for each thread.
        needs: Needs {
            threads: threads as u32,
            heap: Heap::Holding(threads * 32 * KIB),
            ..Needs::default()
        },
        block: 2 * LONG_BLOCK,
        pinned: false,
        ..Case::new("ecall_threads", task)
    }
}
