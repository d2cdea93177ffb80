//! A user's own benchmarks, from `--crate` or `--library`.

use std::time::Duration;

use anyhow::{Result, ensure};
use sgx_bench_harness::{Case, Suite};
use sgx_bench_record::{SizeUnit, Status};
use sgx_bench_runtimes::{Linked, Place};
use sgx_bench_text::{plain, units};
use sgx_bench_user_code::probe::Usage;
use sgx_bench_user_code::{Benchmark, Plan};
use sgx_bench_workloads::user_code::{Arguments, NAME};
use sgx_bench_workloads::{Answer, PAGE_BYTES, Task};

pub const FAMILY: &str = "own";

/// Longer than usual, because each side must first win back the caches from the other.
const BLOCK: Duration = Duration::from_micros(200);
const MOST_NAMED_CALLS: usize = 4;
const LIBRARIES: &str = "The ratio also compares the enclave's C library with glibc.";
const ALLOCATOR: &str = " The enclave's allocator is dlmalloc behind one lock, as in Intel's SDK. \
    Code that allocates much can be slower or faster with it than with glibc's, whatever SGX costs.";

/// `surroundings` holds the arguments that all benchmarks share.
pub fn benchmarks(suite: &mut Suite, plan: &Plan, surroundings: Arguments, epc_bytes: Option<u64>) {
    for benchmark in &plan.benchmarks {
        let Benchmark {
            index, entry, size, ..
        } = benchmark;
        let arguments = Arguments {
            index: *index,
            size: size.unwrap_or(0),
            ..surroundings
        };
        let case = suite.bench_function(&entry.name, Task::new(NAME, &arguments.words()));
        case.batch(entry.batch)
            .block_time(BLOCK)
            .tails()
            .store_bypass();
        let bytes = entry.bytes(*size);
        case.detail(move |result, _| result.benchmark.bytes_per_operation = bytes);
        let unit = if entry.sizes_are_bytes() {
            SizeUnit::Bytes
        } else {
            SizeUnit::Items
        };
        case.name.size = size.map(|size| (size, unit));
        // A crash then takes no other benchmark with it, and each starts with fresh statics.
        case.trial.needs.own_process = true;
        case.trial.needs.emulated_epc_bytes = epc_bytes;
        if epc_bytes.is_some() {
            case.never_gates();
        }
        match &benchmark.outcome {
            Some(Ok(usage)) => fit(case, usage, plan),
            Some(Err(cause)) => {
                case.stop(None, Status::Failed, cause);
            }
            None => {}
        }
    }
}

/// Sets what follows from how the benchmark ran natively.
fn fit(case: &mut Case, usage: &Usage, plan: &Plan) {
    case.trial.needs.linked = Some(Linked {
        heap_bytes: plan.heap_bytes(usage),
        stack_bytes: plan.stack_bytes,
    });
    let (working_set_bytes, note) = (usage.working_set_bytes, library_note(usage));
    case.detail(move |result, benchmark| {
        result.memory.working_set_bytes = Some(working_set_bytes);
        if benchmark.runtime.place() == Place::Enclave && result.status == Status::Ok {
            result.notes.extend(note.clone());
        }
    });
    if let Some(epc_bytes) = case
        .trial
        .needs
        .emulated_epc_bytes
        .filter(|&bytes| bytes < usage.peak_bytes)
    {
        // Until then, the EPC holds the set-up's last pages and not those that the operations use.
        case.trial.warm_up_operations = (epc_bytes / PAGE_BYTES as u64).min(usage.operations);
    }
    if let Some(native) = usage.result.clone() {
        case.check(move |answer| same_result(&native, answer));
    }
}

/// Only the first benchmark in a process gives its result, because the user's statics may change it.
fn same_result(native: &str, answer: &Answer) -> Result<()> {
    for result in &answer.evidence {
        let result = String::from_utf8_lossy(result);
        ensure!(
            result == native,
            "the first operation gave {}, and in a native run {}. If the result is meant to vary, remove `check`",
            plain(&result),
            plain(native)
        );
    }
    Ok(())
}

fn library_note(usage: &Usage) -> Option<String> {
    let frequent = usage.calls.iter().filter(|(_, count)| **count >= 0.5);
    let mut calls: Vec<_> = frequent.collect();
    calls.sort_by(|one, other| other.1.total_cmp(one.1));
    let named = calls.iter().take(MOST_NAMED_CALLS);
    let named: Vec<_> = named
        .map(|(name, count)| format!("{} {name}", units::count(count.round())))
        .collect();
    let allocates = calls.iter().any(|(name, _)| *name == "free");
    let allocator = if allocates { ALLOCATOR } else { "" };
    let named = named.join(", ");
    (!calls.is_empty()).then(|| format!("{LIBRARIES} Calls in each operation: {named}.{allocator}"))
}
