//! What a page of enclave memory costs. An operation touches one page, except in `epc_lifecycle`.

use std::time::Duration;

use sgx_bench_boundary::STATIC_BUFFER_BYTES;
use sgx_bench_harness::{KIB, MIB, Only, Phases, Shape, Suite, powers_of_four};
use sgx_bench_record::{Access, Role};
use sgx_bench_runtimes::Capabilities;
use sgx_bench_workloads::PAGE_BYTES;
use sgx_bench_workloads::memory::{Order, Touch};

const BLOCK: Duration = Duration::from_millis(1);
const LARGEST_PASS_BYTES: u64 = 512 * MIB;
const FIRST_TOUCH_BYTES: u64 = 16 * MIB;

pub fn benchmarks(suite: &mut Suite) {
    touch(suite);
    first_touch(suite);
    lifecycle(suite);
    paging(suite);
}

fn pages(bytes: u64) -> u64 {
    bytes / PAGE_BYTES as u64
}

fn touch(suite: &mut Suite) {
    let sweeps = suite.sweeps.clone();
    let mut sizes: Vec<_> = powers_of_four(256 * KIB, 256 * MIB)
        .chain(sweeps.around_epc)
        .collect();
    sizes.sort_unstable();
    sizes.dedup();

    if let Some(shortfall) = &sweeps.shortfall {
        suite.warn(shortfall);
    }
    let mut group = suite.benchmark_group("epc_touch");
    group.block_time(BLOCK).store_bypass().never_gates();
    for (variant, order, role) in [
        (
            "sequential",
            Order::Sequential,
            Role::Access(Access::Sequential),
        ),
        ("random", Order::Random, Role::Access(Access::Random)),
    ] {
        for &bytes in &sizes {
            // Far beyond every cache, a part of a pass costs the same for each page as a whole one.
            let shape = match pages(bytes) {
                _ if bytes > LARGEST_PASS_BYTES => Shape::Loop,
                operations => Shape::Passes { operations },
            };
            group
                .bench_function(variant, Touch::Again(bytes, order))
                .working_set(bytes)
                .shape(shape)
                .costly_if(bytes >= 64 * MIB)
                .role(role);
        }
    }
}

fn first_touch(suite: &mut Suite) {
    let (operations, timed) = (pages(FIRST_TOUCH_BYTES), Phases::Running);
    suite
        .bench_function("epc_first_touch", Touch::First(FIRST_TOUCH_BYTES))
        .working_set(FIRST_TOUCH_BYTES)
        .shape(Shape::Fresh { operations, timed })
        .uses(Capabilities::UNTOUCHED_PAGES)
        .role(Role::Access(Access::FirstTouch))
        .never_gates();
}

fn lifecycle(suite: &mut Suite) {
    let (bytes, operations, timed) = (STATIC_BUFFER_BYTES as u64, 1, Phases::All);
    let case = suite.bench_function("epc_lifecycle", Touch::Overwrite(bytes));
    case.shape(Shape::Fresh { operations, timed })
        .role(Role::Lifecycle)
        .costly_if(true);
    case.note("The runtime's own memory, or a worker's start, comes on top of the buffer that both sides have.");
    case.detail(move |result, _| result.memory.working_set_bytes = Some(bytes));
    case.trial.needs.static_buffer = true;
    case.trial.needs.own_process = true;
}

fn paging(suite: &mut Suite) {
    let Some(epc_bytes) = suite.sweeps.emulated_epc_bytes else {
        return;
    };
    let brief = suite.sweeps.brief;
    let mut group = suite.benchmark_group("epc_paging");
    group
        .only(Only::InProcess)
        .role(Role::Access(Access::Random))
        .block_time(BLOCK)
        .never_gates();
    group.trial.needs.emulated_epc_bytes = Some(epc_bytes);
    for bytes in [1, 2, 4, 8, 16].map(|quarters| epc_bytes / 4 * quarters) {
        let case = group
            .bench(Touch::Again(bytes, Order::Random))
            .working_set(bytes);
        if bytes <= epc_bytes {
            case.shape(Shape::Passes {
                operations: pages(bytes),
            });
        } else {
            // Once the pages that the set-up left in the EPC have been touched, every touch faults. So a
            // part of a pass costs the same for each page as a whole one, which would take seconds.
            case.trial.warm_up_operations = pages(epc_bytes);
            let slow = bytes > (2 * epc_bytes).max(64 * MIB);
            case.costly_if(true)
                .skip_if(brief && slow, "it takes too long for --quick");
        }
    }
}
