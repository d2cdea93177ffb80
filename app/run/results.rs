//! From what was measured to the results of a record.

use sgx_bench_record::{Measurement, Status};

use sgx_bench_harness::{Benchmark, Shape};
use sgx_bench_harness::{Figures, Measured};
use sgx_bench_runtimes::{NATIVE, Place};

const CROWDED: &str = "Other work kept taking its CPU, so the time may be too high, and an interval spans every ratio seen.";

fn described(benchmark: &Benchmark) -> Measurement {
    let Benchmark {
        id, case, runtime, ..
    } = benchmark;
    let in_process = runtime.place() == Place::InProcess;
    Measurement {
        id: id.clone(),
        runtime: runtime.name().into(),
        family: Some(case.family.into()),
        size: case.size.map(|(size, _)| size),
        size_unit: case.size.map(|(_, unit)| unit),
        bytes_per_operation: case.bytes_per_operation,
        batch: if let (Shape::Calls { batch }, true) = (case.shape, in_process) {
            Some(batch)
        } else {
            None
        },
        emulated_epc_bytes: case
            .needs
            .emulated_epc_bytes
            .filter(|_| runtime.name() != NATIVE),
        ..Measurement::default()
    }
}

pub fn unmeasured(benchmark: &Benchmark, status: Status, reason: String) -> Measurement {
    Measurement {
        status,
        reason: Some(reason),
        ..described(benchmark)
    }
}

fn timed(benchmark: &Benchmark, figures: &Figures, crowded: bool) -> Measurement {
    let Benchmark { case, runtime, .. } = benchmark;
    let described = described(benchmark);
    // The host cannot count what a worker's runtime does.
    let each = |count: u64| {
        (runtime.place() == Place::InProcess).then(|| count as f64 / figures.operations as f64)
    };
    let case_note = case
        .notes
        .iter()
        .filter(|_| benchmark.baseline.is_some() || !case.paired)
        .cloned();
    Measurement {
        status: Status::Ok,
        median_ns: Some(figures.median_ns),
        ecalls: each(figures.counts.ecalls),
        ocalls: each(figures.counts.ocalls),
        faults: described
            .emulated_epc_bytes
            .and(each(figures.counts.faults)),
        notes: case_note
            .chain(runtime.note(&case.needs))
            .chain(crowded.then(|| CROWDED.into()))
            .collect(),
        ..described
    }
}

pub fn measured(benchmark: &Benchmark, measured: &Measured) -> Measurement {
    Measurement {
        twin: benchmark.baseline().map(|twin| twin.id),
        twin_median_ns: measured.baseline.map(|twin| twin.median_ns),
        ratio: measured.ratio,
        tails: measured.tails,
        ..timed(benchmark, &measured.own, measured.crowded)
    }
}

/// Records the twin, even when the filter left it out. Its time becomes that of its first pairing, so
/// that the two times and their ratio agree however the machine's speed has moved.
pub fn add_twin(results: &mut Vec<Measurement>, benchmark: &Benchmark, measured: &Measured) {
    let Some((twin, figures)) = benchmark
        .baseline()
        .zip(measured.baseline)
        .filter(|_| !benchmark.is_control())
    else {
        return;
    };
    if results
        .iter()
        .any(|result| result.twin.as_ref() == Some(&twin.id))
    {
        return;
    }
    let paired = timed(&twin, &figures, measured.crowded);
    match results.iter_mut().find(|result| result.id == twin.id) {
        Some(result) if result.status == Status::Ok => {
            result.median_ns = paired.median_ns;
            result.notes.retain(|note| note != CROWDED);
            result
                .notes
                .extend(measured.crowded.then(|| CROWDED.into()));
        }
        Some(_) => {}
        None => results.push(paired),
    }
}
