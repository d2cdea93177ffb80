//! The time of the work itself: a simulated time with the simulator's own costs taken out.

use sgx_bench_record::{Measurement, Record, Role};

use super::counts::{Counts, baseline_ns};
use super::range::Range;

/// What a simulator adds to a call, as its empty calls show.
#[derive(Clone, Copy, Debug)]
pub(super) struct SimulatedCalls {
    ecall_ns: Option<f64>,
    ocall_ns: Option<f64>,
}

impl SimulatedCalls {
    pub fn of(record: &Record, runtime: &str) -> Self {
        let added_ns = |role| {
            let is_it = |result: &&Measurement| result.runtime == runtime && result.role() == role;
            let empty = record.measured().find(is_it)?;
            Some((empty.time_ns()? - baseline_ns(record, empty).unwrap_or(0.0)).max(0.0))
        };
        Self {
            ecall_ns: added_ns(Role::EmptyEcall),
            ocall_ns: added_ns(Role::EmptyOcall),
        }
    }

    /// `None` if the record lacks an empty call that the operation makes.
    fn cost_ns(self, result: &Measurement, counts: Counts) -> Option<f64> {
        let cost = |calls: f64, price: Option<f64>| match calls {
            0.0 => Some(0.0),
            _ => Some(calls * price?),
        };
        // The harness's ECALL is too rare to matter where its price is not known.
        let enclosing = result.harness_ecalls().unwrap_or(0.0) * self.ecall_ns.unwrap_or(0.0);
        let own = cost(counts.ecalls, self.ecall_ns)? + cost(counts.ocalls, self.ocall_ns)?;
        Some((own + enclosing) / counts.threads)
    }
}

pub(super) struct Work {
    pub time_ns: Range,
    pub note: Option<&'static str>,
}

/// `hardware_calls_ns` is the least that its calls cost on hardware. `None` if the simulator's costs
/// cannot be told from the work.
pub(super) fn of(
    record: &Record,
    result: &Measurement,
    counts: Counts,
    calls: SimulatedCalls,
    hardware_calls_ns: f64,
) -> Option<Work> {
    let simulated_ns = result.time_ns()?;
    let native_ns = || baseline_ns(record, result).map(|native| native.min(simulated_ns));
    let exactly = |time_ns, note| Work {
        time_ns: Range::exactly(time_ns),
        note,
    };
    match result.role() {
        Role::Creation => return Some(exactly(0.0, None)),
        // Nothing times the simulator's creation alone, but native code does the same work without it.
        Role::Lifecycle => return Some(exactly(native_ns().unwrap_or(0.0), None)),
        _ => {}
    }
    let may_have_faulted = result.faults.map_or(result.is_emulated(), |n| n > 0.0);
    if may_have_faulted {
        let note = "The work is the native time, which has none of the simulator's faults.";
        return Some(exactly(native_ns()?, Some(note)));
    }
    Some(match calls.cost_ns(result, counts) {
        Some(calls_ns) if calls_ns <= simulated_ns / 2.0 => exactly(simulated_ns - calls_ns, None),
        // The empty calls were timed at another moment, so a small remainder would be mostly noise.
        Some(calls_ns) => exactly(
            native_ns().unwrap_or((simulated_ns - calls_ns).max(0.0)),
            None,
        ),
        None => match native_ns() {
            Some(native_ns) => exactly(
                native_ns,
                Some(
                    "The record lacks the simulator's empty calls, so the work is the native time. \
                     That misses any slowdown from the enclave's own allocator and C library.",
                ),
            ),
            None => Work {
                time_ns: Range::new((simulated_ns - hardware_calls_ns).max(0.0), simulated_ns),
                note: Some(
                    "The record has neither the simulator's empty calls nor a native time, so a \
                     simulated call is taken to cost between nothing and a call on hardware.",
                ),
            },
        },
    })
}
