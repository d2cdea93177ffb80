//! What a histogram was measured in: its notes say so, or else its name, `RUNTIME_LOAD.ct`.

use sgx_bench_record::RuntimeKind;
use sgx_bench_series::histogram::{Histogram, Unit};

use crate::report::input::Named;

fn name_parts(file: &Named<Histogram>) -> (&str, Option<&str>) {
    let stem = file.path.file_stem().and_then(|stem| stem.to_str());
    let stem = stem.unwrap_or(&file.name);
    stem.split_once('_')
        .map_or((stem, None), |(runtime, load)| (runtime, Some(load)))
}

pub(super) fn runtime(file: &Named<Histogram>) -> &str {
    let stated = file.content.notes.runtime.as_deref();
    stated.unwrap_or(name_parts(file).0)
}

pub(super) fn load(file: &Named<Histogram>) -> Option<&str> {
    file.content.notes.load.as_deref().or(name_parts(file).1)
}

pub(super) fn is_simulated(file: &Named<Histogram>) -> bool {
    let runtime = runtime(file).split('.').next().unwrap_or_default();
    file.content.notes.simulated == Some(true)
        || RuntimeKind::from_name(runtime) == RuntimeKind::Simulated
}

/// The unit's symbol and its nanoseconds.
pub(super) fn unit(histogram: &Histogram) -> (&'static str, f64) {
    match histogram.unit {
        Unit::Microseconds => ("µs", 1000.0),
        Unit::Nanoseconds => ("ns", 1.0),
    }
}
