//! A record's figures as people read them.

use sgx_bench_record::{Measurement, Ratio, SizeUnit};
pub use sgx_bench_text::units::*;

pub fn operations_per_second(result: &Measurement) -> Option<f64> {
    result.time_ns().map(|ns| 1e9 / ns)
}

pub fn bytes_per_second(result: &Measurement) -> Option<f64> {
    Some(result.bytes_per_operation? as f64 * operations_per_second(result)?)
}

/// Bytes a second where the benchmark moves bytes, otherwise operations a second.
pub fn rate(result: &Measurement) -> String {
    match bytes_per_second(result) {
        Some(rate) => with_prefix(rate, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]),
        None => or_dash(operations_per_second(result), |rate| {
            with_prefix(rate, &["op/s", "kop/s", "Mop/s", "Gop/s"])
        }),
    }
}

/// A ratio with its interval.
pub fn ratio(ratio: Ratio) -> String {
    let [value, low, high] = [ratio.value, ratio.low, ratio.high].map(factor);
    format!("{value} [{low}, {high}]")
}

/// A rate without a prefix, so that the rates in a column can be compared at a glance.
pub fn per_second(rate: f64) -> String {
    if (100.0..1e10).contains(&rate) {
        format!("{rate:.0}")
    } else {
        significant(rate, 3)
    }
}

/// The size of a result with its unit, such as `256 MiB`.
pub fn size(result: &Measurement) -> Option<String> {
    Some(match result.sized()? {
        (size, SizeUnit::Bytes) => bytes(size),
        (size, SizeUnit::Items) => format!("size {size}"),
        (1, SizeUnit::Threads) => "1 thread".to_owned(),
        (size, SizeUnit::Threads) => format!("{size} threads"),
        (size, SizeUnit::Operations) => format!("batch of {size}"),
    })
}

/// The id of a result, with its size as people read it.
pub fn readable_id(result: &Measurement) -> String {
    let before_size = result.id_size().and(result.id.rsplit_once('/'));
    match before_size.zip(size(result)) {
        Some(((start, _), size)) => format!("{start} {size}"),
        None => result.id.clone(),
    }
}
