//! A user's own benchmarks, from `--crate` or `--library`.

use std::time::Duration;

use anyhow::{Result, ensure};
use sgx_bench_guest::native::Launch;
use sgx_bench_harness::{Case, Lengths, Suite};
use sgx_bench_record::{Measurement, Status};
use sgx_bench_runtimes::guest::GuestWork;
use sgx_bench_runtimes::{Call, Linked, Place, Work};
use sgx_bench_text::{plain, units};
use sgx_bench_user_code::probe::{ANY_HEAP_BYTES, Attempt, Inside, Native, Outcome};
use sgx_bench_user_code::{Benchmark, Interface, PER_ECALL};
use sgx_bench_workloads::{Answer, PAGE_BYTES};

/// Longer than usual, because each side must first win back the caches from the other.
const BLOCK: Duration = Duration::from_micros(200);
/// A heap is a multiple of this, so that benchmarks share signed images and runs agree.
const HEAP_STEP_BYTES: u64 = 8 << 20;
const HEAP_MARGIN_BYTES: u64 = 4 << 20;
/// A round runs longer than the probe, so what grows with each operation gets this many times the room.
const GROWTH: u64 = 16;
const MOST_GROWTH_BYTES: u64 = 1 << 30;
const MOST_FRAGMENTS_BYTES: u64 = 16 << 20;
/// Address space that is left unused gets no memory once there is more of it than this.
const SPARE_BYTES: u64 = 64 << 20;
const MUCH_CLEARED_BYTES: f64 = 65536.0;
/// A worker's round trip would drown the time between two set-ups that is shorter.
const LEAST_IN_A_WORKER: Duration = Duration::from_millis(1);
/// A guess for the plan of what an emulated EPC adds to an operation, divided between the two sides.
const PAGED_OPERATION: Duration = Duration::from_micros(6);
const UNSETTLED: &str = "Its operations keep touching fresh memory. So its times hold first touches, and its \
    working set and faults may be far too low. If that memory is reused in the end, write to it in the set-up.";

/// What the command line and the build set.
#[derive(Clone, Copy)]
pub struct Limits {
    pub heap_bytes: Option<u64>,
    pub stack_bytes: u64,
    pub batch: Option<u64>,
    /// Whether the enclave runtime can leave address space without memory.
    pub reserves: bool,
    pub emulated_epc_bytes: Option<u64>,
}

/// How a case crosses the boundary.
#[derive(Clone, Copy)]
struct Crossing {
    /// The operations in one ECALL. Without it, they all stay inside.
    batch: Option<u64>,
    /// Whether their requests and results are copied.
    copies: bool,
}

pub fn benchmarks(suite: &mut Suite, declared: &[Benchmark], limits: Limits) {
    for benchmark in declared {
        let mut add = |batch, copies, more: &dyn Fn(&mut Case)| {
            let case = suite.bench_function(&benchmark.name, Call::Empty);
            more(case);
            describe(case, benchmark, Crossing { batch, copies }, limits);
        };
        match benchmark.interface {
            Interface::Marked { batch } => add(limits.batch.or(Some(batch)), true, &|case| {
                _ = case.tails().store_bypass()
            }),
            Interface::Criterion => {
                add(limits.batch, false, &|case| _ = case.store_bypass());
                add(Some(1), true, &each_call_an_ecall);
            }
        }
    }
}

/// The second answer for a Criterion benchmark.
fn each_call_an_ecall(case: &mut Case) {
    let inside = case.name.clone();
    case.name.variant = Some(PER_ECALL);
    case.shares_baseline()
        .only(sgx_bench_harness::Only::InProcess);
    case.detail(move |result, one| result.benchmark.inside = Some(inside.id(one.runtime.name())));
}

fn describe(case: &mut Case, benchmark: &Benchmark, crossing: Crossing, limits: Limits) {
    case.name.size = benchmark.size;
    case.trial.needs.emulated_epc_bytes = limits.emulated_epc_bytes;
    // A crash in a worker then takes no other benchmark with it, and each starts with fresh statics.
    case.trial.needs.own_process = true;
    let bytes = benchmark.bytes;
    case.block_time(BLOCK)
        .detail(move |result, _| result.benchmark.bytes_per_operation = bytes);
    if limits.emulated_epc_bytes.is_some() {
        case.never_gates();
    }
    let stop = |case: &mut Case, status, reason| _ = case.stop(None, status, reason);
    let ran = match &benchmark.outcome {
        Some(Outcome::Ran(native, attempt)) => Some((&**native, &**attempt)),
        Some(Outcome::Skipped(reason)) => return stop(case, Status::Skipped, reason),
        Some(Outcome::Failed(cause)) => return stop(case, Status::Failed, cause),
        None => None,
    };
    let work = fit(case, benchmark, crossing, limits, ran);
    let Some((native, attempt)) = ran else {
        return;
    };
    if work
        .staged
        .is_some_and(|count| native.exercise.operation.mul_f64(count as f64) < LEAST_IN_A_WORKER)
    {
        let reason = "its set-up between operations takes a round trip to the worker, which would drown its time";
        case.stop(Some(Place::Worker), Status::Skipped, reason);
    }
    match attempt.clone() {
        Attempt::Ran(inside) => {
            let unsaid = benchmark.bytes.filter(|&bytes| {
                crossing.copies
                    && benchmark.input.is_none()
                    && bytes > benchmark.output.unwrap_or(0)
            });
            let page_faults = native.page_faults;
            in_enclave(case, move |result| {
                add_findings(result, &inside, &work, crossing.copies);
                result.counts.bytes_may_cross = unsaid.map(|bytes| bytes as f64);
                result.memory.native_faults = Some(page_faults);
            });
        }
        Attempt::Failed(cause) => _ = case.stop(Some(Place::Enclave), Status::Failed, &cause),
        Attempt::Refused(reason, observed) => {
            let untraced = observed
                .as_ref()
                .err()
                .map(|cause| format!(". There is no estimate: {cause}"));
            case.stop(
                Some(Place::Enclave),
                Status::Skipped,
                &(reason + &untraced.unwrap_or_default()),
            );
            // Its threads get the CPUs that they would have in the user's own program.
            case.unpinned()
                .shares_cpu(true)
                .trial
                .footprint
                .spoils_process = true;
            if case.name.variant.is_none() {
                in_enclave(case, move |result| {
                    result.observed = observed.clone().ok().map(Box::new)
                });
            }
        }
    }
    // Zeros that are only read take no memory natively.
    let least_bytes = match attempt {
        Attempt::Ran(inside) => inside.fresh_bytes,
        _ => 0,
    };
    let (working_set_bytes, touched_bytes) = (native.working_set_bytes, native.touched_bytes);
    case.detail(move |result, _| {
        result.memory.working_set_bytes = Some(working_set_bytes.max(least_bytes));
        result.memory.touched_bytes = touched_bytes.map(|bytes| bytes.max(least_bytes));
    });
    if let Some(native) = native.result.clone() {
        case.check(move |answer| same_result(&native, answer));
    }
}

fn in_enclave(case: &mut Case, edit: impl Fn(&mut Measurement) + 'static) {
    case.detail(move |result, one| {
        if one.runtime.place() == Place::Enclave {
            edit(result);
        }
    });
}

/// Sets the work and its limits, as far as the probe has shown what they must be.
fn fit(
    case: &mut Case,
    benchmark: &Benchmark,
    crossing: Crossing,
    limits: Limits,
    ran: Option<(&Native, &Attempt)>,
) -> GuestWork {
    let inside = ran.and_then(|(_, attempt)| match attempt {
        Attempt::Ran(inside) => Some(inside),
        _ => None,
    });
    // The enclave's heap was sized for its own number of set-ups.
    let exercise = inside
        .map(|inside| inside.exercise)
        .or(ran.map(|(native, _)| native.exercise));
    let staged = exercise.and_then(|exercise| exercise.staged);
    let batch = crossing
        .batch
        .map(|batch| batch.min(staged.unwrap_or(batch)));
    let unit = batch.unwrap_or(1);
    let copied = |bytes: Option<u64>| {
        bytes
            .filter(|_| crossing.copies)
            .unwrap_or(0)
            .saturating_mul(unit)
            .min(1 << 60)
    };
    let (input_bytes, output_bytes) = (copied(benchmark.input), copied(benchmark.output));
    let (needed_bytes, reserved_bytes) = inside.map_or((ANY_HEAP_BYTES / 2, 0), |inside| {
        heap_needs(inside, limits.reserves)
    });
    let fitted_bytes = (2 * needed_bytes + input_bytes + output_bytes + HEAP_MARGIN_BYTES)
        .next_multiple_of(HEAP_STEP_BYTES);
    case.trial.needs.linked = Some(Linked {
        program: benchmark.program,
        heap_bytes: limits.heap_bytes.unwrap_or(fitted_bytes),
        reserved_bytes,
        stack_bytes: limits.stack_bytes,
    });
    let launch = Launch {
        program: benchmark.program,
        choice: benchmark.choice,
        heap_bytes: fitted_bytes.min(2 * needed_bytes + HEAP_STEP_BYTES) / 2,
        stack_bytes: limits.stack_bytes,
        confined: !matches!(ran, Some((_, Attempt::Refused(..)))),
    };
    let work = GuestWork {
        launch: launch.to_words(),
        batch,
        input_bytes,
        output_bytes,
        staged: staged.map(|count| count / unit * unit),
    };
    case.trial.work = Work::Guest(work);
    if let Some(batch) = batch {
        case.batch(batch);
    }
    if let Some(exercise) = exercise {
        case.takes(Lengths {
            set_up: exercise.set_up,
            first_operation: exercise.first_operation,
            operation: exercise.operation,
        });
    }
    if let Some(inside) = inside {
        warm_up(case, inside, unit, limits.emulated_epc_bytes);
    }
    if batch < crossing.batch {
        case.note(&format!(
            "Its untimed set-up runs after {}, so an ECALL holds no more than that.",
            units::counted(unit as usize, "operation")
        ));
    }
    if reserved_bytes > 0 {
        let reserved = units::bytes(reserved_bytes / 2);
        case.note(&format!(
            "It reserves {reserved} of address space and uses little of it. Without EDMM, an enclave needs memory for all of it."
        ));
    }
    work
}

/// Brings its memory to the state that a long run would have. A call has `unit` operations.
fn warm_up(case: &mut Case, inside: &Inside, unit: u64, epc_bytes: Option<u64>) {
    let epc_pages = epc_bytes
        .filter(|bytes| *bytes < inside.used_bytes)
        .map(|bytes| bytes / PAGE_BYTES as u64);
    let trial = &mut case.trial;
    match (inside.exercise.settling, epc_pages) {
        (None, _) => _ = case.note(UNSETTLED),
        (Some(0), None) => {}
        // Until then, the EPC holds the set-up's last pages and not those that the operations use.
        (Some(0), Some(pages)) => {
            trial.warm_up_operations = pages.min(inside.exercise.operations) / unit * unit;
            trial.warm_up_faults = Some(2 * pages);
        }
        (Some(operations), _) => {
            trial.warm_up_operations = operations.next_multiple_of(unit);
            if let Some(lengths) = epc_pages.and(trial.lengths.as_mut()) {
                lengths.set_up += PAGED_OPERATION.mul_f64(operations as f64);
            }
        }
    }
}

/// The memory that the heap must hold, and more address space that needs none.
fn heap_needs(inside: &Inside, reserves: bool) -> (u64, u64) {
    let growth_bytes = (GROWTH * inside.grown_bytes).min(MOST_GROWTH_BYTES);
    // The allocator may take several operations to settle, and the probe sees only two of a slow benchmark.
    let fragments_bytes = (4 * inside.mapped_bytes).min(MOST_FRAGMENTS_BYTES);
    match reserves && inside.mapped_bytes > 2 * inside.used_bytes + SPARE_BYTES {
        true => (
            inside.used_bytes,
            2 * inside.mapped_bytes.next_multiple_of(SPARE_BYTES),
        ),
        false => (inside.mapped_bytes + growth_bytes + fragments_bytes, 0),
    }
}

fn add_findings(result: &mut Measurement, inside: &Inside, work: &GuestWork, copies: bool) {
    let system_calls: f64 = inside.calls.iter().map(|call| call.count).sum();
    let entering_ns = work
        .batch
        .map_or(0.0, |batch| inside.entry_ns / batch as f64);
    let copies_ns = if copies { inside.copies_ns } else { 0.0 };
    result.times.loader_ns = Some(entering_ns + system_calls * inside.system_call_ns + copies_ns);
    if inside.cleared_bytes >= MUCH_CLEARED_BYTES {
        result.notes.push(format!(
            "Each operation gives {} of memory back, which the enclave must clear. Keep and reuse large buffers.",
            units::bytes(inside.cleared_bytes as u64)
        ));
    }
    result.counts.calls = Some(inside.calls.clone());
    result.counts.absent_paths = inside.absent_paths.clone();
    (result.counts.rdtsc, result.counts.rdrand) = (Some(inside.rdtsc), Some(inside.rdrand));
}

/// Only a fresh guest gives its result, because the user's statics may change it.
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
