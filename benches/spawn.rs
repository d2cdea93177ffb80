//! Creating processes and enclaves.

use sgx_bench_harness::{MIB, Only, Phases, Shape, Suite, powers_of_four};
use sgx_bench_record::{Role, SizeUnit};
use sgx_bench_runtimes::{Capabilities, Heap};
use sgx_bench_workloads::Spawn;
use sgx_bench_workloads::calls::OneCall;

pub fn benchmarks(suite: &mut Suite) {
    for (name, how, capabilities) in [
        ("spawn_fork", Spawn::Fork, Capabilities::FORK),
        ("spawn_fork_exec", Spawn::ForkExec, Capabilities::FORK),
        ("spawn_posix", Spawn::Posix, Capabilities::empty()),
    ] {
        suite
            .bench_function(name, OneCall::Spawn(how))
            .uses(Capabilities::CHILD_PROCESS | capabilities)
            // A child would inherit the pinning.
            .unpinned()
            .shares_cpu(true)
            .tails();
    }

    // Each new instance makes one empty call, which is not timed, to show that it runs.
    let creation = |timed| Shape::Fresh {
        operations: 1,
        timed,
    };
    let case = suite.bench_function("runtime_start", OneCall::Empty);
    case.only(Only::Workers)
        .shape(creation(Phases::Opening))
        .role(Role::Creation)
        .unpinned();
    case.trial.needs.own_process = true;

    let mut group = suite.benchmark_group("enclave_create");
    group
        .only(Only::InProcess)
        .shape(creation(Phases::OpeningAndClosing))
        .role(Role::Creation)
        .unpinned();
    group.note("The enclave also loads its image and commits a stack for each CPU. The baseline commits only the heap.");
    for bytes in powers_of_four(MIB, 256 * MIB) {
        group
            .bench(OneCall::Empty)
            .size(bytes, SizeUnit::Bytes)
            .heap(Heap::Exactly(bytes))
            .costly_if(bytes >= 64 * MIB);
    }
}
