//! What a whole program, or a benchmark that was observed natively, would cost under `gramine-sgx`.

mod advice;
mod files;
mod forecast;
mod json;
mod rows;
mod screen;
mod suite;

use sgx_bench_estimate::{Estimate, Profile};
use sgx_bench_record::program::{NativeTimes, Program};
use sgx_bench_record::{Host, Machine, Measurement, Record, Status};

use forecast::Forecast;
pub use json::json;
pub use screen::blocks;
pub(crate) use suite::add_measured_prices;

/// One operation under `gramine-sgx`, for a benchmark that was observed or ran under `gramine-direct`.
pub(crate) fn estimate(
    record: &Record,
    result: &Measurement,
    profile: &Profile,
) -> Option<Estimate> {
    let Some(program) = &result.observed else {
        let is_direct = result.runtime.host == Host::Gramine
            && result.runtime.is_simulated()
            && result.status == Status::Ok;
        return is_direct.then(|| suite::under_gramine_direct(record, result, profile))?;
    };
    let (mut program, operations) = (program.clone(), program.operations.unwrap_or(1) as f64);
    if let Some(native_ns) = record.baseline_ns(result) {
        program.times = lasting(program.times, native_ns * operations);
    }
    let (forecast, share) = (
        Forecast::of(&program, &record.machine, profile),
        operations.recip(),
    );
    let mut estimate = forecast.run.clone();
    for time_ns in estimate.parts_ns.values_mut() {
        *time_ns = *time_ns * share;
    }
    estimate.notes = [vec![forecast.origin()], forecast.notes()].concat();
    Some(estimate)
}

/// The times of a short observation, fitted to what the rounds measured. Waiting is the first to give way,
/// since a busy machine adds to it.
fn lasting(times: NativeTimes, elapsed_ns: f64) -> NativeTimes {
    let cpu_ns = (times.user_ns + times.kernel_ns) / times.parallelism;
    let factor = (elapsed_ns / times.elapsed_ns).max((elapsed_ns / cpu_ns).min(1.0));
    NativeTimes {
        elapsed_ns,
        user_ns: times.user_ns * factor,
        kernel_ns: times.kernel_ns * factor,
        ..times
    }
}

/// The parts of a whole run, without start-up and without a server's idle time.
pub(crate) fn parts(program: &Program, machine: &Machine, profile: &Profile) -> Estimate {
    Forecast::of(program, machine, profile).run
}
