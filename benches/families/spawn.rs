//! Creating processes and enclaves.

use sgx_bench_record::SizeUnit;
use sgx_bench_workloads::{Spawn, Task};

use super::{MIB, sweep};
use crate::catalog::{Case, Phases, Shape};
use crate::runtime::{Heap, Needs, Place};

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        process("spawn_fork", Spawn::Fork),
        process("spawn_fork_exec", Spawn::ForkExec),
        process("spawn_posix", Spawn::Posix),
        creation(
            "runtime_start",
            Place::Worker,
            Phases::Opening,
            Needs {
                own_process: true,
                ..Needs::default()
            },
        ),
    ];
    cases.extend(sweep(MIB, 256 * MIB).map(|bytes| Case {
        size: Some((bytes, SizeUnit::Bytes)),
note: Some("The enclave also loads its image and commits a stack for each CPU. The twin has only the heap."),
        ..creation(
            "enclave_create",
            Place::InProcess,
            Phases::OpeningAndClosing,
            Needs {
                heap: Heap::Exactly(bytes),
                ..Needs::default()
            },
        )
    }));
    cases
}

/// Not pinned, because a child would inherit that.
fn process(workload: &'static str, how: Spawn) -> Case {
    Case {
        tails: true,
        shares_cpu: true,
        pinned: false,
        ..Case::new(workload, Task::new("spawn", &[how as u64]))
    }
}

/// Each new instance shows, untimed, that it runs.
fn creation(workload: &'static str, place: Place, timed: Phases, needs: Needs) -> Case {
    let shape = Shape::Fresh {
        operations: 1,
        timed,
    };
    Case {
        shape,
        needs,
        only: Some(place),
        pinned: false,
        ..Case::new(workload, Task::new("empty", &[]))
    }
}
