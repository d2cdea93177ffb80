//! Threads that contend for one lock: the SDK's mutex, which sleeps by an OCALL, beside a spin lock.

use std::sync::Mutex;
use std::time::Duration;

use sgx_bench_harness::{Only, Shape, Suite};
use sgx_bench_record::Role;
use sgx_bench_runtimes::Capabilities;
use sgx_bench_workloads::locks::{Contend, Guarded, Lock, Waiting};
use sgx_bench_workloads::{List, Result};

/// Long enough to hide the start of the threads.
const BLOCK: Duration = Duration::from_millis(2);

/// The mutex of Rust's standard library, which spins briefly before it sleeps.
struct StandardMutex(Mutex<()>);

impl Lock for StandardMutex {
    fn hold<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let _guard = self.0.lock().map_err(|_| "the mutex is poisoned")?;
        Ok(work())
    }
}

static SHARED: Guarded<StandardMutex> = Guarded::new(StandardMutex(Mutex::new(())));

/// What native code runs in place of the SDK's mutex.
pub const BASELINES: &List = &[(Waiting::Sleeping.workload(), |[threads, ..], _| {
    SHARED.contend(threads)
})];

pub fn benchmarks(suite: &mut Suite) {
    let counts = suite.sweeps.thread_counts();
    let mut group = suite.benchmark_group("mutex_contended");
    group.only(Only::InProcess).block_time(BLOCK);
    group.store_bypass().never_gates();
    for (variant, waiting, uses) in [
        ("sleeping", Waiting::Sleeping, Capabilities::SLEEPING_MUTEX),
        ("spinning", Waiting::Spinning, Capabilities::empty()),
    ] {
        for &threads in &counts {
            let case = group.bench_function(variant, Contend { waiting, threads });
            case.threads(threads).shape(Shape::ThreadLoops).uses(uses);
            if threads > 1 {
                // The fastest round is only the one in which the threads met least.
                case.role(Role::RandomTime);
            }
        }
    }
}
