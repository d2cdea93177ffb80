//! What a page of enclave memory costs. An operation is one page, but for `epc_lifecycle`.

use std::time::Duration;

use sgx_bench_boundary::STATIC_BUFFER_BYTES;
use sgx_bench_record::SizeUnit;
use sgx_bench_workloads::memory::Order;
use sgx_bench_workloads::{PAGE_BYTES, Task};

use super::{KIB, MIB, sweep};
use crate::catalog::{Case, Phases, Shape, Sweeps};
use crate::runtime::{Heap, Needs, Place};

const FIRST_TOUCH_BYTES: u64 = 16 * MIB;

pub fn cases(sweeps: &Sweeps) -> Vec<Case> {
    let mut sizes: Vec<_> = sweep(256 * KIB, 256 * MIB)
        .chain(sweeps.around_epc.iter().copied())
        .collect();
    sizes.sort_unstable();
    sizes.dedup();
    let mut cases = Vec::new();
    for (variant, order) in [("sequential", Order::Sequential), ("random", Order::Random)] {
        cases.extend(sizes.iter().map(|&bytes| Case {
            variant: Some(variant),
            note: Some("The interval is of one allocation. Where a buffer happens to lie can move the ratio by 25%."),
            ..touch("epc_touch", bytes, order)
        }));
    }
    cases.push(Case {
        shape: Shape::Fresh {
            operations: FIRST_TOUCH_BYTES / PAGE_BYTES as u64,
            timed: Phases::Running,
        },

        ..sized(
            "epc_first_touch",
            FIRST_TOUCH_BYTES,
            Task::new("first_touch", &[FIRST_TOUCH_BYTES]),
        )
    });
    cases.push(Case {
        shape: Shape::Fresh {
            operations: 1,
            timed: Phases::All,
        },
        note: Some("The runtime's own memory, or a worker's start, comes on top of the buffer that both sides have."),
needs: Needs { static_buffer: true,
            own_process: true,
            ..Needs::default()
        },
        ..Case::new(
            "epc_lifecycle",
            Task::new("overwrite", &[STATIC_BUFFER_BYTES as u64]),
        )
    });
    if let Some(epc_bytes) = sweeps.emulated_epc_bytes {
        cases.extend([1, 2, 4, 8, 16].map(|quarters| paging(epc_bytes / 4 * quarters, epc_bytes)));
    }
    cases
}

fn sized(workload: &'static str, bytes: u64, task: Task) -> Case {
    let needs = Needs {
        heap: Heap::Holding(bytes),
        ..Needs::default()
    };
    Case {
        size: Some((bytes, SizeUnit::Bytes)),
        needs,
        ..Case::new(workload, task)
    }
}

fn touch(workload: &'static str, bytes: u64, order: Order) -> Case {
    Case {
        shape: Shape::Passes {
            operations: bytes / PAGE_BYTES as u64,
        },
        block: Duration::from_millis(1),
        ..sized(workload, bytes, Task::new("touch", &[bytes, order as u64]))
    }
}

fn paging(bytes: u64, epc_bytes: u64) -> Case {
    let case = touch("epc_paging", bytes, Order::Random);
    Case {
        needs: Needs {
            emulated_epc_bytes: Some(epc_bytes),
            ..case.needs
        },
        only: Some(Place::InProcess),
        ..case
    }
}
