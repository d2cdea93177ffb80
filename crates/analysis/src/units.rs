//! A record's figures as people read them.

use sgx_bench_record::{Measurement, Ratio};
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
